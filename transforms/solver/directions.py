"""Which way each word's parameters should move. Every array has a row for each word."""

from collections import deque
from typing import NamedTuple

import torch
from torch import Tensor

from wordsight.transforms.solver.basis import dot


class Step(NamedTuple):
    """An earlier step, and how it changed the gradient. Both are scaled so that their inner product is 1."""

    moved: Tensor
    gradient_change: Tensor


class Guess(NamedTuple):
    """A Hessian that is diagonal once each word's features are centred where its curvature lies.

    A rare word's curvature lies on a few objects far from the mean, which ties its intercept to its weights.
    """

    diagonal: Tensor  # (words, parameters)
    centre: Tensor  # (words, leading axes)

    def solve(self, gradient: Tensor) -> Tensor:
        """The inverse Hessian times `gradient`."""
        leading = slice(self.centre.shape[1])
        step = gradient / self.diagonal
        step[:, leading] -= self.centre * gradient[:, -1:] / self.diagonal[:, leading]
        step[:, -1] -= (self.centre * step[:, leading]).sum(1)
        return step


class History:
    """The last few steps, from which L-BFGS estimates the curvature."""

    def __init__(self, length: int) -> None:
        self._steps: deque[Step] = deque(maxlen=length)

    def add(self, moved: Tensor, gradient_change: Tensor) -> None:
        """Scales both in place. A step that shows no curvature is zeroed, and so has no effect."""
        scale = dot(moved, gradient_change).rsqrt().nan_to_num_(nan=0, posinf=0)[:, None]
        self._steps.append(Step(moved.mul_(scale), gradient_change.mul_(scale)))

    def keep(self, words: Tensor) -> None:
        kept = (Step(moved.index_select(0, words), change.index_select(0, words)) for moved, change in self._steps)
        self._steps = deque(kept, self._steps.maxlen)

    def direction(self, gradient: Tensor, guess: Guess) -> Tensor:
        """The two-loop recursion."""
        direction, alphas = -gradient, []
        for moved, gradient_change in reversed(self._steps):
            alphas.append(dot(moved, direction)[:, None])
            direction.addcmul_(gradient_change, alphas[-1], value=-1)
        direction = guess.solve(direction)
        if self._steps:  # the guess is rescaled to agree with the latest step
            latest = self._steps[-1].gradient_change
            overestimate = dot(latest, guess.solve(latest))
            direction *= overestimate.reciprocal_().nan_to_num_(nan=1, posinf=1)[:, None]
        for (moved, gradient_change), alpha in zip(self._steps, reversed(alphas), strict=True):
            direction.addcmul_(moved, alpha - dot(gradient_change, direction)[:, None])
        return direction


def newton_direction(design: Tensor, penalty: Tensor, gradient: Tensor, curvature: Tensor) -> Tensor:
    """`design` is (parameters, rows), and `curvature` is (words, rows)."""
    hessians = torch.stack([(design * of_word) @ design.T for of_word in curvature])
    # The tiny terms keep a Hessian invertible where every row is already certain.
    hessians.diagonal(dim1=1, dim2=2).mul_(1 + 1e-13).add_(penalty + 1e-20)
    return -torch.linalg.solve_ex(hessians, gradient).result.nan_to_num_(nan=0, posinf=0, neginf=0)
