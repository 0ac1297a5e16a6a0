"""Fitting words on scaled features, and folding the scaling back into their weights."""

from dataclasses import astuple

import numpy as np
import torch

from wordsight.transforms.devices import best_device, inner
from wordsight.transforms.images.prepare import Blocks
from wordsight.transforms.solver.batched import Solver


class Head:
    """The features of some frames, ready for the solver: colour alone, or colour and depth.

    Each block is scaled to a set total variance. The depth blocks are centred on the frames that have depth and
    are zero elsewhere, so that no weight can learn whether a frame has it.
    """

    def __init__(
        self,
        vectors: np.ndarray,
        rows: np.ndarray,
        has_depth: np.ndarray | None,
        blocks: Blocks,
        row_weights: np.ndarray,
        statistics_weight: float | None,
    ) -> None:
        """`has_depth` is for `rows`, or None for colour alone. Without a `statistics_weight`, nothing is scaled."""
        self.width = vectors.shape[1]
        self.has_depth = np.zeros(len(rows), bool) if has_depth is None else has_depth
        x = torch.from_numpy(vectors[rows, : self.width if self.has_depth.any() else blocks.depth.start])
        self.mean, self.scale = torch.zeros(x.shape[1]), torch.ones(x.shape[1])
        self.depth = slice(blocks.depth.start, None)
        for i, block in enumerate(astuple(blocks)):
            present = self.has_depth if i >= 2 else np.ones(len(rows), bool)
            if not (values := x[:, block]).numel():
                continue
            share = torch.tensor(row_weights * present / (row_weights @ present), dtype=torch.float32)
            self.mean[block] = share @ values
            values.sub_(self.mean[block]).mul_(torch.tensor(present)[:, None])
            if statistics_weight is not None:
                spread = float(share @ torch.linalg.vector_norm(values, dim=1).square()) ** 0.5
                self.scale[block] = (statistics_weight if i % 2 else 1) / spread if spread > 1e-4 else 0
        self.features = x.mul_(self.scale).to(best_device())
        self._solver = Solver(self.features)

    def fit(self, targets: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
        """`targets` is (words, rows), and `weights` broadcasts to it and includes C.

        Gives `weights` and `bias` for unscaled vectors, `depthless_bias` for vectors whose depth is missing,
        `converged`, and `typical`: the mean probability on the frames that the word is used for.
        """
        y, w = (torch.from_numpy(a).to(self.features) for a in (targets, weights))
        solution = self._solver.solve(y, w.expand_as(y))
        used = w * y
        fitted = inner(solution.coef, self.features).add_(solution.intercept[:, None]).sigmoid_()
        coef, intercept = solution.coef.cpu() * self.scale, solution.intercept.cpu()
        bias = intercept - coef @ self.mean
        columns = {
            "weights": torch.nn.functional.pad(coef, (0, self.width - coef.shape[1])),
            "bias": bias,
            "depthless_bias": bias + coef[:, self.depth] @ self.mean[self.depth],
            "converged": solution.converged,
            "typical": fitted.mul_(used).sum(1) / used.sum(1),
            "base": used.sum(1) / w.sum(1),
        }
        return {name: column.float().cpu().numpy() for name, column in columns.items()}
