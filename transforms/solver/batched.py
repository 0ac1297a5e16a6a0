"""L2 logistic regression for many words at once.

All words share one feature matrix, so two matrix products an iteration serve them all. The features
are rotated onto their principal axes, which changes nothing under L2 and makes each word's Hessian
nearly diagonal. Every word then runs its own L-BFGS, in lockstep, and leaves when it has converged.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from wordsight.transforms.devices import inner
from wordsight.transforms.solver.basis import ROWS_AT_ONCE, Basis
from wordsight.transforms.solver.descent import descend

# Words are solved in blocks of about this many (word, row) pairs, which bounds memory.
BLOCK = {"cpu": 8_000_000, "cuda": 200_000_000}
# Beyond this bound on the Hessian's condition number, float32 cannot prove convergence.
FLOAT32_CONDITION = 3e7
# A word that float32 has not settled by now has met its rounding, and starts again in float64.
FLOAT32_ITERATIONS = 300


@dataclass
class Solution:
    coef: Tensor  # (words, features)
    intercept: Tensor  # (words,)
    iterations: Tensor  # (words,)
    converged: Tensor  # (words,)


class Solver:
    """Fits any number of words on one (rows, features) matrix, and keeps what they can share."""

    def __init__(self, features: Tensor) -> None:
        self.features, self.mean = features, features.mean(0)
        self._spread = sum(float((block - self.mean).square_().sum()) for block in features.split(ROWS_AT_ONCE)) / len(
            features
        )
        self._bases: dict[torch.dtype, Basis] = {}

    def solve(
        self,
        targets: Tensor,
        weights: Tensor,
        tol: float = 1e-4,
        max_iter: int = 5000,
        prior: Tensor | None = None,
        start: Tensor | None = None,
    ) -> Solution:
        """Minimise `sum(weights * log_loss) + |coef - prior|^2 / 2` for each word, to within `tol`.

        `targets` and `weights` are (words, rows); C belongs in the weights. `prior` is (words, features), or 0.
        `start` is where to begin, which changes only how soon it ends: each word's `coef`, then its intercept.
        """
        count, device = len(targets), self.features.device
        coef, centred_intercept = self.features.new_zeros(count, len(self.mean)), self.features.new_zeros(count)
        iterations = torch.zeros(count, dtype=torch.long, device=device)
        converged = torch.zeros(count, dtype=torch.bool, device=device)
        words_at_once = max(32, BLOCK[device.type] // len(self.features))
        for dtype, limit in self._attempts(weights, max_iter):
            unsolved = (~converged).nonzero().flatten()
            if not len(unsolved):
                break
            if dtype == torch.float64:  # the last attempt must not be misled by a poor start
                start = None
            basis = self._basis(dtype)
            for words in unsolved.tensor_split(math.ceil(len(unsolved) / words_at_once)):
                block_targets = targets.index_select(0, words.to(targets.device)).to(device, dtype)
                block_weights = weights.index_select(0, words.to(weights.device)).to(device, dtype)
                block_prior = None if prior is None else prior[words]
                offsets = None if block_prior is None else self._centred_logits(block_prior).to(dtype)
                first = None if start is None else self._on_basis(basis, start[words], block_prior)
                result = descend(basis, block_targets, block_weights, offsets, first, tol, limit)
                coef[words] = inner(result.parameters[:, :-1].contiguous(), basis.axes).to(coef)
                centred_intercept[words] = result.parameters[:, -1].to(coef)
                iterations[words], converged[words] = result.iterations, result.converged
        if prior is not None:
            coef += prior
        return Solution(coef, centred_intercept - coef @ self.mean, iterations, converged)

    def _on_basis(self, basis: Basis, start: Tensor, prior: Tensor | None) -> Tensor:
        coef, intercept = start[:, :-1], start[:, -1]
        learnt = coef if prior is None else coef - prior
        on_axes = inner(learnt.to(basis.axes), basis.axes.T.contiguous())
        return torch.column_stack([on_axes, (intercept + coef @ self.mean).to(on_axes)])

    def _centred_logits(self, coef: Tensor) -> Tensor:
        return inner(coef, self.features).sub_((coef @ self.mean)[:, None])

    def _attempts(self, weights: Tensor, max_iter: int) -> list[tuple[torch.dtype, int]]:
        """The precisions to try in turn, each with its most iterations."""
        condition = float(weights.sum(1).max()) * self._spread if len(weights) else 0
        if condition > FLOAT32_CONDITION:
            return [(torch.float64, max_iter)]
        return [(torch.float32, min(max_iter, FLOAT32_ITERATIONS)), (torch.float64, max_iter)]

    def _basis(self, dtype: torch.dtype) -> Basis:
        if dtype not in self._bases:
            self._bases[dtype] = Basis(self.features, self.mean, dtype)
        return self._bases[dtype]
