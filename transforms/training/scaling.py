"""Centring and scaling the blocks of a vector for a fit, and folding that back into the fitted weights."""

from dataclasses import dataclass

import numpy as np

from wordsight.transforms.images.vector import VectorLayout

# A block that varies less than this holds only rounding, which scaling would blow up.
LEAST_SPREAD = 1e-4


@dataclass(frozen=True)
class Scaled:
    """Some frames' features: colour alone, or colour and depth.

    Each block is scaled to a set total variance. The depth blocks are centred on the frames that have depth and
    are zero elsewhere, so that no weight can learn whether a frame has it.
    """

    features: np.ndarray  # (rows, the columns that are used)
    mean: np.ndarray
    scale: np.ndarray
    layout: VectorLayout

    @classmethod
    def of(
        cls,
        vectors: np.ndarray,
        rows: np.ndarray,
        has_depth: np.ndarray | None,
        layout: VectorLayout,
        row_weights: np.ndarray,
        statistics_weight: float | None,
        depth_weight: float = 1,
    ) -> "Scaled":
        """`has_depth` is for `rows`, or None for colour alone. Without a `statistics_weight`, nothing is scaled."""
        has_depth = np.zeros(len(rows), bool) if has_depth is None else has_depth
        width = layout.width if has_depth.any() else layout.colour_width
        features = vectors[rows, :width]
        mean, scale = np.zeros(width, np.float32), np.ones(width, np.float32)
        for block, columns in layout.columns().items():
            present = has_depth if block.from_depth else np.ones(len(rows), bool)
            if not present.any():
                continue
            values = features[:, columns]
            shares = (row_weights * present / (row_weights @ present)).astype(np.float32)
            mean[columns] = shares @ values
            values -= mean[columns]
            values[~present] = 0
            if statistics_weight is not None:
                spread = float(shares @ np.einsum("ij,ij->i", values, values)) ** 0.5
                wanted_spread = statistics_weight if block.is_statistic else 1
                wanted_spread *= depth_weight if block.from_depth else 1
                scale[columns] = wanted_spread / spread if spread > LEAST_SPREAD else 0
        features *= scale
        return cls(features, mean, scale, layout)

    def unscaled(self, coef: np.ndarray, intercept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights (words, the layout's width) and biases that give the same logits from whole, unscaled vectors."""
        weights = (coef * self.scale).astype(np.float32)
        bias = (intercept - weights @ self.mean).astype(np.float32)
        return np.pad(weights, ((0, 0), (0, self.layout.width - len(self.scale)))), bias
