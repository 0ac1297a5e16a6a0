"""The parts of stochastic gradient descent that fine-tuning and the fusion layers share."""

import math

import numpy as np
import torch
from torch import nn

from wordsight.schemas.errors import WordsightError

MOMENTUM = 0.9
LONGEST_GRADIENT = 5.0


def split_evenly(rows: np.ndarray, most: int) -> list[np.ndarray]:
    """The rows in order, in the fewest parts of at most `most`. The parts' lengths differ by one at most."""
    return np.array_split(rows, math.ceil(len(rows) / most))


def take_step(optimiser: torch.optim.Optimizer, rate: float, progress: float) -> None:
    """Apply the gradients and clear them. `progress` runs from 0 to 1; the rate falls tenfold for its last third."""
    [group] = optimiser.param_groups
    group["lr"] = rate if progress < 2 / 3 else rate / 10
    gradient_length = nn.utils.clip_grad_norm_(group["params"], LONGEST_GRADIENT)
    if not gradient_length.isfinite():
        raise WordsightError("training the network diverged; lower fusion.rate")
    optimiser.step()
    optimiser.zero_grad()
