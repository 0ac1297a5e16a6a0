"""L2 logistic regression for many words at once.

All words share one feature matrix, so two matrix products an iteration serve them all. The features
are rotated onto their principal axes, which changes nothing under L2 and makes each word's Hessian
nearly diagonal. Every word then runs its own L-BFGS, in lockstep, and leaves when it has converged.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from wordsight.transforms.devices import inner
from wordsight.transforms.solver.descent import Basis, descend

# Words are solved in blocks of about this many (word, row) pairs, which bounds memory.
BLOCK = {"cpu": 4_000_000, "cuda": 200_000_000}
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
        self._spread = float(torch.linalg.vector_norm(features - self.mean)) ** 2 / len(features)
        self._bases: dict[torch.dtype, Basis] = {}

    def solve(self, targets: Tensor, weights: Tensor, tol: float = 1e-4, max_iter: int = 5000) -> Solution:
        """Minimise `sum(weights * log_loss) + |coef|^2 / 2` for each word, to within `tol` of the optimum.

        `targets` and `weights` are (words, rows); C belongs in the weights.
        """
        count, device = len(targets), self.features.device
        coef, centred = self.features.new_zeros(count, len(self.mean)), self.features.new_zeros(count)
        iterations = torch.zeros(count, dtype=torch.long, device=device)
        converged = torch.zeros(count, dtype=torch.bool, device=device)
        attempts = [(torch.float32, min(max_iter, FLOAT32_ITERATIONS)), (torch.float64, max_iter)]
        if count and float(weights.sum(1).max()) * self._spread > FLOAT32_CONDITION:
            del attempts[0]
        for dtype, limit in attempts:
            if not len(left := (~converged).nonzero()[:, 0]):
                break
            if dtype not in self._bases:
                self._bases[dtype] = Basis((self.features - self.mean).to(dtype))
            basis, step = self._bases[dtype], max(32, BLOCK[device.type] // len(self.features))
            for words in left.tensor_split(-(-len(left) // step)):
                y, w = (part.index_select(0, words.to(part.device)).to(basis.variance) for part in (targets, weights))
                theta, iterations[words], converged[words] = descend(basis, y, w, tol, limit)
                coef[words] = inner(theta[:, :-1].contiguous(), basis.axes).to(coef)
                centred[words] = theta[:, -1].to(coef)
        return Solution(coef, centred - coef @ self.mean, iterations, converged)
