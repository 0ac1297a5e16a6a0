"""The fusion layers of Eitel et al., fitted on the outputs of frozen streams."""

import numpy as np
import safetensors.torch
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from wordsight.schemas.config import FusionConfig
from wordsight.schemas.errors import WordsightError
from wordsight.transforms.devices import best_device
from wordsight.transforms.encoders.fused import Scaling
from wordsight.transforms.encoders.sgd import MOMENTUM, split_evenly, take_step
from wordsight.transforms.images.vector import VectorLayout


def fit_fusion(
    outputs: np.ndarray,
    has_depth: np.ndarray,
    classes: np.ndarray,
    layout: VectorLayout,
    settings: FusionConfig,
    seed: int,
) -> bytes:
    """Train the two layers to tell the classes apart, and return their weights as a safetensors file.

    `outputs` is (frames, width). `has_depth` and `classes` have one value for each frame.
    """
    names, labels = np.unique(classes, return_inverse=True)
    if len(names) < 2:
        raise WordsightError("fusion layers need at least two categories to learn from; set fusion.streams=none")
    torch.manual_seed(seed)
    layers = nn.Sequential(
        nn.Linear(outputs.shape[1], settings.width), nn.ReLU(), nn.Linear(settings.width, len(names))
    )
    scaling = Scaling.fit(outputs, has_depth, layout)

    device = best_device()
    rng = np.random.default_rng(seed)
    optimiser = torch.optim.SGD(layers.to(device).parameters(), momentum=MOMENTUM, fused=True)
    # Where only some frames have depth, hiding it at random keeps its presence from naming the class.
    chance_of_hiding = 0.0 if has_depth.all() else 0.5
    for epoch in range(settings.epochs):
        for rows in split_evenly(rng.permutation(len(labels)), settings.batch):
            shows_depth = has_depth[rows] & (rng.random(len(rows)) >= chance_of_hiding)
            inputs = torch.from_numpy(scaling.apply(outputs[rows], shows_depth)).to(device)
            loss = cross_entropy(layers(inputs), torch.tensor(labels[rows], device=device))
            loss.backward()
            take_step(optimiser, settings.rate, progress=epoch / settings.epochs)
    return safetensors.torch.save(
        layers.cpu().state_dict() | {name: torch.from_numpy(each) for name, each in scaling._asdict().items()}
    )
