"""Applying fitted fusion layers, which needs only NumPy."""

from typing import NamedTuple

import numpy as np
import safetensors.numpy

from wordsight.transforms.images.vector import VectorLayout


class Scaling(NamedTuple):
    """How the streams' outputs are standardised. Each is (width,), and is saved with the layers under its name."""

    mean: np.ndarray
    scale: np.ndarray  # the same for every column of a block
    is_depth: np.ndarray

    @classmethod
    def fit(cls, outputs: np.ndarray, has_depth: np.ndarray, layout: VectorLayout) -> "Scaling":
        width = outputs.shape[1]
        mean, scale = np.zeros(width, np.float32), np.zeros(width, np.float32)
        for block, columns in layout.columns().items():
            values = outputs[has_depth, columns] if block.from_depth else outputs[:, columns]
            if values.size:
                spread = float(values.var(axis=0).mean()) ** 0.5
                mean[columns] = values.mean(axis=0)
                scale[columns] = 1 / (spread + 1e-6)
        return cls(mean, scale, is_depth=np.arange(width) >= layout.colour_width)

    def apply(self, outputs: np.ndarray, has_depth: np.ndarray) -> np.ndarray:
        """(frames, width). Missing depth takes the mean, which is zero."""
        standardised = (outputs - self.mean) * self.scale
        standardised[self.is_depth & ~has_depth[:, None]] = 0
        return standardised


class Fusion:
    """Fitted fusion layers: the streams' outputs in, the paper's features out.

    `output` names the layer that gives the features: "hidden", or "categories" for the last.
    """

    def __init__(self, weights: bytes, output: str) -> None:
        saved = safetensors.numpy.load(weights)
        self.output = output
        self.scaling = Scaling(saved["mean"], saved["scale"], saved["is_depth"])
        # A layer is saved under its position in the network that `fit_fusion` builds.
        self.hidden_weight, self.hidden_bias = saved["0.weight"], saved["0.bias"]
        self.category_weight, self.category_bias = saved["2.weight"], saved["2.bias"]

    def __call__(self, outputs: np.ndarray, has_depth: np.ndarray) -> np.ndarray:
        """(frames, the layer's width), from (frames, the streams' width)."""
        hidden = np.maximum(self.scaling.apply(outputs, has_depth) @ self.hidden_weight.T + self.hidden_bias, 0)
        return hidden if self.output == "hidden" else hidden @ self.category_weight.T + self.category_bias
