"""Fitting words on scaled features, and folding the scaling back into their weights."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor

from wordsight.transforms.devices import best_device, inner
from wordsight.transforms.solver.batched import Solver
from wordsight.transforms.training.scaling import Scaled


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
    """The scaled features of some frames, ready for the solver."""

    def __init__(self, scaled: Scaled) -> None:
        self.scaled = scaled
        self.features = torch.from_numpy(scaled.features).to(best_device())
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

        coef, bias = self.scaled.unscaled(_array(solution.coef), _array(solution.intercept))
        depth = slice(self.scaled.layout.colour_width, len(self.scaled.mean))
        return HeadFit(
            weights=coef,
            bias=bias,
            depthless_bias=bias + coef[:, depth] @ self.scaled.mean[depth],
            converged=solution.converged.cpu().numpy(),
            base=_array(uses.sum(1) / weight.sum(1)),
            typical=_array(probability.mul_(uses).sum(1) / uses.sum(1)),
        )

    def _scaled(self, weights: np.ndarray) -> Tensor:
        """Weights for the first columns of unscaled vectors, as weights for `features`."""
        scale = self.scaled.scale
        padded = np.pad(weights, ((0, 0), (0, len(scale) - weights.shape[1])))
        return torch.from_numpy(padded / np.where(scale > 0, scale, np.inf)).to(self.features)

    def _parameters(self, fit: HeadFit) -> Tensor:
        """Each word's weights for `features`, then its intercept."""
        weights = fit.weights[:, : len(self.scaled.mean)]
        intercept = torch.from_numpy(fit.bias + weights @ self.scaled.mean).to(self.features)
        return torch.column_stack([self._scaled(weights), intercept])


def _array(values: Tensor) -> np.ndarray:
    return values.float().cpu().numpy()
