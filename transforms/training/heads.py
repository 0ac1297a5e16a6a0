"""Fitting words on scaled features, and folding the scaling back into their weights."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor

from wordsight.transforms.devices import best_device, inner
from wordsight.transforms.images.vector import VectorLayout
from wordsight.transforms.solver.batched import Solver

# A block that varies less than this holds only rounding, which scaling would blow up.
LEAST_SPREAD = 1e-4


@dataclass(frozen=True)
class HeadFit:
    """One entry for each word. The weights are for unscaled vectors."""

    weights: np.ndarray  # (words, width)
    bias: np.ndarray
    depthless_bias: np.ndarray  # for the colour columns of `weights` alone, where a frame has no depth
    converged: np.ndarray
    base: np.ndarray  # the word's mean target
    typical: np.ndarray  # its mean probability on the frames that it is used for

    @classmethod
    def join(cls, parts: list["HeadFit"]) -> "HeadFit":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def take(self, words: np.ndarray) -> "HeadFit":
        return HeadFit(*(getattr(self, field.name)[words] for field in fields(self)))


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
        layout: VectorLayout,
        row_weights: np.ndarray,
        statistics_weight: float | None,
        depth_weight: float = 1,
    ) -> None:
        """`has_depth` is for `rows`, or None for colour alone. Without a `statistics_weight`, nothing is scaled."""
        self.layout = layout
        has_depth = np.zeros(len(rows), bool) if has_depth is None else has_depth
        width = layout.width if has_depth.any() else layout.colour_width
        features = torch.from_numpy(vectors[rows, :width])
        self.mean, self.scale = torch.zeros(width), torch.ones(width)

        for block, columns in layout.columns().items():
            present = has_depth if block.from_depth else np.ones(len(rows), bool)
            if not present.any():
                continue
            values = features[:, columns]
            shares = torch.tensor(row_weights * present / (row_weights @ present), dtype=torch.float32)
            self.mean[columns] = shares @ values
            values.sub_(self.mean[columns]).mul_(torch.tensor(present)[:, None])
            if statistics_weight is not None:
                spread = float(shares @ torch.linalg.vector_norm(values, dim=1).square()) ** 0.5
                wanted_spread = statistics_weight if block.is_statistic else 1
                wanted_spread *= depth_weight if block.from_depth else 1
                self.scale[columns] = wanted_spread / spread if spread > LEAST_SPREAD else 0

        self.features = features.mul_(self.scale).to(best_device())
        self._solver = Solver(self.features)

    def fit(
        self, targets: np.ndarray, weights: np.ndarray, prior: np.ndarray | None = None, start: HeadFit | None = None
    ) -> HeadFit:
        """`targets` is (words, rows), and `weights` broadcasts to it and includes C.

        `prior` has the weights of the first columns that each word is drawn to. `start` is a like fit of the same words
        on the same rows, from which the solver gets to the same optimum sooner.
        """
        target, weight = torch.from_numpy(targets).to(self.features), torch.from_numpy(weights).to(self.features)
        drawn_to = None if prior is None else self._scaled(prior)
        first = None if start is None else self._parameters(start)
        solution = self._solver.solve(target, weight.expand_as(target), prior=drawn_to, start=first)
        probability = inner(solution.coef, self.features).add_(solution.intercept[:, None]).sigmoid_()
        uses = weight * target

        coef = solution.coef.cpu() * self.scale
        bias = solution.intercept.cpu() - coef @ self.mean
        depth = slice(self.layout.colour_width, None)
        unused_columns = self.layout.width - coef.shape[1]
        return HeadFit(
            weights=_array(torch.nn.functional.pad(coef, (0, unused_columns))),
            bias=_array(bias),
            depthless_bias=_array(bias + coef[:, depth] @ self.mean[depth]),
            converged=solution.converged.cpu().numpy(),
            base=_array(uses.sum(1) / weight.sum(1)),
            typical=_array(probability.mul_(uses).sum(1) / uses.sum(1)),
        )

    def logits(self, fit: HeadFit) -> np.ndarray:
        """(words, rows), as the solver saw them: a frame with no depth has the mean in its place."""
        parameters = self._parameters(fit)
        return _array(parameters[:, :-1] @ self.features.T + parameters[:, -1:])

    def _scaled(self, weights: np.ndarray) -> Tensor:
        """Weights for the first columns of unscaled vectors, as weights for `features`."""
        padded = torch.nn.functional.pad(torch.from_numpy(weights), (0, len(self.scale) - weights.shape[1]))
        return torch.where(self.scale > 0, padded / self.scale, 0).to(self.features)

    def _parameters(self, fit: HeadFit) -> Tensor:
        """Each word's weights for `features`, then its intercept."""
        weights = fit.weights[:, : len(self.scale)]
        intercept = torch.from_numpy(fit.bias) + torch.from_numpy(weights) @ self.mean
        return torch.column_stack([self._scaled(weights), intercept.to(self.features)])


def _array(values: Tensor) -> np.ndarray:
    return values.float().cpu().numpy()
