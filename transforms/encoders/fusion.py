"""The fusion layers of Eitel et al., fitted on the outputs of frozen streams."""

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from wordsight.schemas.config import FusionConfig
from wordsight.schemas.errors import WordsightError
from wordsight.transforms.devices import best_device, inner
from wordsight.transforms.images.vector import VectorLayout


def take_step(optimiser: torch.optim.Optimizer, rate: float, progress: float) -> None:
    """One step. The rate falls tenfold for the last third of training."""
    group = optimiser.param_groups[0]
    group["lr"] = rate if progress < 2 / 3 else rate / 10
    if not nn.utils.clip_grad_norm_(group["params"], 5.0).isfinite():
        raise WordsightError("training the network diverged; lower fusion.rate")
    optimiser.step()
    optimiser.zero_grad()


def fit_fusion(
    outputs: np.ndarray,
    has_depth: np.ndarray,
    classes: np.ndarray,
    layout: VectorLayout,
    settings: FusionConfig,
    seed: int,
) -> bytes:
    """Train the two layers to tell the classes apart, and return their weights."""
    names, labels = np.unique(classes, return_inverse=True)
    if len(names) < 2:
        raise WordsightError("fusion layers need at least two categories to learn from; set fusion.streams=none")
    torch.manual_seed(seed)
    layers = nn.Sequential(
        nn.Linear(outputs.shape[1], settings.width), nn.ReLU(), nn.Linear(settings.width, len(names))
    )
    scaling = {"mean": torch.zeros(outputs.shape[1]), "scale": torch.zeros(outputs.shape[1])}
    scaling["is_depth"] = torch.arange(outputs.shape[1]) >= layout.colour_width
    for block, columns in layout.columns().items():
        values = outputs[has_depth, columns] if block.from_depth else outputs[:, columns]
        if values.size:
            scaling["mean"][columns] = torch.tensor(values.mean(0))
            scaling["scale"][columns] = 1 / (float(values.var(0).mean()) ** 0.5 + 1e-6)

    device, rng = best_device(), np.random.default_rng(seed)
    optimiser = torch.optim.SGD(layers.to(device).parameters(), momentum=0.9, fused=True)
    # Where only some frames have depth, hiding it at random keeps its presence from naming the class.
    hidden = 0.0 if has_depth.all() else 0.5
    for epoch in range(settings.epochs):
        for rows in np.array_split(rng.permutation(len(labels)), -(-len(labels) // settings.batch)):
            x = _standardise(outputs[rows], has_depth[rows] & (rng.random(len(rows)) >= hidden), scaling)
            cross_entropy(layers(x.to(device)), torch.tensor(labels[rows], device=device)).backward()
            take_step(optimiser, settings.rate, epoch / settings.epochs)
    return safetensors.torch.save(layers.cpu().state_dict() | scaling)


class Fusion:
    """Fitted fusion layers: the streams' outputs in, the paper's features out."""

    def __init__(self, weights: bytes, output: str) -> None:
        self.state = safetensors.torch.load(weights)
        self.output = output

    def __call__(self, outputs: np.ndarray, has_depth: np.ndarray) -> np.ndarray:
        x = _standardise(outputs, has_depth, self.state)
        x = inner(x, self.state["0.weight"]).add_(self.state["0.bias"]).relu_()
        return (x if self.output == "hidden" else inner(x, self.state["2.weight"]) + self.state["2.bias"]).numpy()


def _standardise(outputs: np.ndarray, has_depth: np.ndarray, scaling: dict[str, Tensor]) -> Tensor:
    """Missing depth takes the mean, which is zero."""
    absent = scaling["is_depth"] & torch.tensor(~has_depth)[:, None]
    return ((torch.tensor(outputs) - scaling["mean"]) * scaling["scale"]).masked_fill_(absent, 0)
