"""The features as the solver sees them."""

import torch
from torch import Tensor

from wordsight.transforms.devices import Product, inner

# Float64 problems up to this wide take exact Newton steps, which L-BFGS would need thousands to match.
NEWTON_WIDTH = 128
# The solver follows how the intercept trades against this many of the first axes.
LEADING_AXES = 128
# Any rotation leaves the optimum as it is, so the axes are estimated from about this many rows for each feature.
ROWS_FOR_EACH_FEATURE = 8
# Features are centred this many rows at a time, which saves a copy of them all.
ROWS_AT_ONCE = 2048


def dot(a: Tensor, b: Tensor) -> Tensor:
    """Row by row, with no temporary array."""
    return torch.bmm(a[:, None], b[:, None].mT)[:, 0, 0]


class Basis:
    """Centred features on their principal axes. A word's parameters are a weight for each axis, then its intercept."""

    def __init__(self, features: Tensor, mean: Tensor, dtype: torch.dtype) -> None:
        rows, width = features.shape
        some_rows = features[:: max(1, rows // (ROWS_FOR_EACH_FEATURE * width))]
        self.axes = _principal_axes((some_rows - mean).to(dtype))  # (features, axes)
        rotated = Product(self.axes.T)
        design = self.axes.new_ones(rows, self.axes.shape[1] + 1)  # (rows, parameters); the intercept's column stays 1
        for block, target in zip(features.split(ROWS_AT_ONCE), design.split(ROWS_AT_ONCE), strict=True):
            target[:, :-1] = rotated((block - mean).to(dtype))
        self.logits_of = Product(design)  # (words, parameters) to (words, rows)
        design = design.T.contiguous()

        self.variance = dot(design, design) / rows
        self.penalty = torch.ones_like(self.variance)
        self.penalty[-1] = 0  # the intercept is free
        is_narrow = design.dtype == torch.float64 and len(design) <= NEWTON_WIDTH
        self.newton_design = design if is_narrow else None
        self.gradient_of = Product(design)  # (words, rows) to (words, parameters)
        self.leading_sums_of = Product(design[:-1][:LEADING_AXES])  # (words, rows) to (words, leading axes)


def _principal_axes(centred: Tensor) -> Tensor:
    """(features, axes), the widest first."""
    rows, features = centred.shape
    columns = centred.T.contiguous()
    if rows >= features:
        return torch.linalg.eigh(inner(columns, columns)).eigenvectors.flip(1).contiguous()
    # The optimum lies in the span of the rows, so as many axes as rows are enough.
    row_axes = torch.linalg.eigh(inner(centred, centred)).eigenvectors.flip(1)
    return torch.linalg.qr(inner(columns, row_axes.T.contiguous())).Q.contiguous()
