"""The loss on each row for each word, and the search along a direction. These large arrays change in place."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

from wordsight.transforms.solver.basis import dot

# A step is long enough once the slope has lost this share of its steepness, and too long once it rises by this share.
ENOUGH, OVERSHOOT = 0.5, 0.2
MOST_CORRECTIONS = 40


@dataclass
class Rows:
    """Each is (words, rows)."""

    targets: Tensor
    weights: Tensor
    logits: Tensor
    residual: Tensor  # the weighted loss's first derivative with respect to the logit
    curvature: Tensor  # its second

    def select(self, words: Tensor) -> "Rows":
        """A copy for some of the words. Its `residual` is left empty, since the next move fills it."""
        targets, weights, logits, curvature = (
            array.index_select(0, words) for array in (self.targets, self.weights, self.logits, self.curvature)
        )
        return Rows(targets, weights, logits, torch.empty_like(logits), curvature)

    def differentiate(self) -> None:
        probability = torch.sigmoid(self.logits, out=self.curvature)
        torch.sub(probability, self.targets, out=self.residual).mul_(self.weights)
        probability.addcmul_(probability, probability, value=-1).mul_(self.weights)

    def move(self, change: Tensor, length: Tensor) -> None:
        self.logits.addcmul_(change, length[:, None])
        self.differentiate()

    def loss(self, words: Tensor) -> Tensor:
        logits, targets, weights = (array.index_select(0, words) for array in (self.logits, self.targets, self.weights))
        return dot(softplus(logits, threshold=40).addcmul_(targets, logits, value=-1), weights)

    def bend_along(self, change: Tensor) -> Tensor:
        """The loss's second derivative along a change of the logits. It spoils `curvature` until the next move."""
        return dot(self.curvature.mul_(change), change)


def line_search(rows: Rows, change: Tensor, first_slope: Tensor, coef: Tensor, coef_direction: Tensor) -> Tensor:
    """Each word's step length, by Newton's method kept inside a bracket. It moves `rows` there.

    A step of length 1 adds `change` to the logits and `coef_direction` to the penalised parameters `coef`.
    `first_slope` is the objective's slope at length 0.
    """
    penalty_slope, penalty_bend = dot(coef, coef_direction), dot(coef_direction, coef_direction)
    length = -first_slope / (rows.bend_along(change) + penalty_bend)
    length.nan_to_num_(nan=0, posinf=0, neginf=0).clamp_min_(0)
    rows.move(change, length)
    loss_slope = dot(rows.residual, change)

    too_short, too_long = torch.zeros_like(length), torch.full_like(length, torch.inf)
    for _ in range(MOST_CORRECTIONS):
        slope = loss_slope + penalty_slope + length * penalty_bend
        is_poor = (first_slope < 0) & ((slope < ENOUGH * first_slope) | (slope > -OVERSHOOT * first_slope))
        poor = is_poor.nonzero().flatten()
        if not len(poor):
            break
        too_short, too_long = torch.where(slope < 0, length, too_short), torch.where(slope > 0, length, too_long)

        poor_rows, poor_change = rows.select(poor), change.index_select(0, poor)
        newton = length[poor] - slope[poor] / (poor_rows.bend_along(poor_change) + penalty_bend[poor])
        halfway = (too_short + too_long.minimum(4 * length))[poor] / 2
        better = torch.where((newton > too_short[poor]) & (newton < too_long[poor]), newton, halfway)
        poor_rows.move(poor_change, better - length[poor])

        rows.logits.index_copy_(0, poor, poor_rows.logits)
        rows.residual.index_copy_(0, poor, poor_rows.residual)
        rows.curvature.index_copy_(0, poor, poor_rows.curvature)
        length[poor], loss_slope[poor] = better, dot(poor_rows.residual, poor_change)
    return length
