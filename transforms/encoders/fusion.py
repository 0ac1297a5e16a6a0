"""The fusion layers of Eitel et al., fitted on the outputs of frozen streams."""

from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from wordsight.schemas.config import FusionConfig
from wordsight.schemas.errors import WordsightError
from wordsight.transforms.devices import best_device, inner
from wordsight.transforms.encoders.sgd import MOMENTUM, split_evenly, take_step
from wordsight.transforms.images.vector import VectorLayout


class Scaling(NamedTuple):
    """How the streams' outputs are standardised. Each is (width,), and is saved with the layers under its name."""

    mean: Tensor
    scale: Tensor  # the same for every column of a block
    is_depth: Tensor

    @classmethod
    def fit(cls, outputs: np.ndarray, has_depth: np.ndarray, layout: VectorLayout) -> "Scaling":
        width = outputs.shape[1]
        mean, scale = torch.zeros(width), torch.zeros(width)
        for block, columns in layout.columns().items():
            values = outputs[has_depth, columns] if block.from_depth else outputs[:, columns]
            if values.size:
                spread = float(values.var(axis=0).mean()) ** 0.5
                mean[columns] = torch.tensor(values.mean(axis=0))
                scale[columns] = 1 / (spread + 1e-6)
        return cls(mean, scale, is_depth=torch.arange(width) >= layout.colour_width)

    def apply(self, outputs: np.ndarray, has_depth: np.ndarray) -> Tensor:
        """(frames, width). Missing depth takes the mean, which is zero."""
        standardised = (torch.tensor(outputs) - self.mean) * self.scale
        is_missing = self.is_depth & torch.tensor(~has_depth)[:, None]
        return standardised.masked_fill_(is_missing, 0)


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
            inputs = scaling.apply(outputs[rows], shows_depth).to(device)
            loss = cross_entropy(layers(inputs), torch.tensor(labels[rows], device=device))
            loss.backward()
            take_step(optimiser, settings.rate, progress=epoch / settings.epochs)
    return safetensors.torch.save(layers.cpu().state_dict() | scaling._asdict())


class Fusion:
    """Fitted fusion layers: the streams' outputs in, the paper's features out.

    `output` names the layer that gives the features: "hidden", or "categories" for the last.
    """

    def __init__(self, weights: bytes, output: str) -> None:
        saved = safetensors.torch.load(weights)
        self.output = output
        self.scaling = Scaling(saved["mean"], saved["scale"], saved["is_depth"])
        # A layer is saved under its position in the network that `fit_fusion` builds.
        self.hidden_weight, self.hidden_bias = saved["0.weight"], saved["0.bias"]
        self.category_weight, self.category_bias = saved["2.weight"], saved["2.bias"]

    def __call__(self, outputs: np.ndarray, has_depth: np.ndarray) -> np.ndarray:
        """(frames, the layer's width), from (frames, the streams' width)."""
        inputs = self.scaling.apply(outputs, has_depth)
        hidden = inner(inputs, self.hidden_weight).add_(self.hidden_bias).relu_()
        if self.output == "hidden":
            return hidden.numpy()
        return (inner(hidden, self.category_weight) + self.category_bias).numpy()
