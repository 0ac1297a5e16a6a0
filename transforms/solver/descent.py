"""The solver's iteration, for one block of words."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

from wordsight.transforms.solver.basis import Basis, dot
from wordsight.transforms.solver.directions import Guess, History, newton_direction
from wordsight.transforms.solver.rows import Rows, line_search

# A word whose targets are all 0 or all 1 has its optimum at infinity; its intercept stops here.
CERTAIN = 30.0
# Finished words ride along until no more than this share is left, when dropping them repays the copying.
WORTH_DROPPING = 0.9
# The rows that carry a word's curvature vary less than all rows do. This share of their variance converges soonest.
VARIANCE_SHARE = 0.3


class Descended(NamedTuple):
    parameters: Tensor  # (words, parameters), on the basis
    iterations: Tensor
    converged: Tensor


def descend(
    basis: Basis,
    targets: Tensor,
    weights: Tensor,
    offsets: Tensor | None,
    start: Tensor | None,
    tol: float,
    max_iter: int,
) -> Descended:
    """`targets`, `weights` and any `offsets`, which are added to the logits, are (words, rows).

    Each word begins at its parameters in `start`, or else at its best intercept with no weights.
    """
    state = _Descent(basis, targets, weights, offsets, start)
    result = Descended(state.parameters.clone(), torch.zeros_like(state.words), state.is_constant)
    for iteration in range(max_iter + 1):
        state.measure()
        was_running = ~result.converged[state.words]
        result.converged[state.words] |= state.is_within(tol, was_running)
        stops_now = was_running & (result.converged[state.words] | (iteration == max_iter))
        result.parameters[state.words[stops_now]] = state.parameters[stops_now]
        result.iterations[state.words[stops_now]] = iteration

        running = (was_running & ~stops_now).nonzero().flatten()
        if not len(running):
            break
        if len(running) <= WORTH_DROPPING * len(state.words):
            state.keep(running)
        state.step()
    return result


class _Descent:
    """The words that are still in hand."""

    gradient: Tensor
    total_curvature: Tensor

    def __init__(
        self, basis: Basis, targets: Tensor, weights: Tensor, offsets: Tensor | None, start: Tensor | None
    ) -> None:
        self.basis = basis
        self.words = torch.arange(len(targets), device=targets.device)
        positive, negative = dot(weights, targets), dot(weights, 1 - targets)
        self.is_constant = (positive == 0) | (negative == 0)
        intercept = (positive.log() - negative.log()).nan_to_num(nan=0, posinf=CERTAIN, neginf=-CERTAIN)
        self.parameters = targets.new_zeros(len(targets), len(basis.variance))
        self.parameters[:, -1] = intercept
        if start is None:
            logits = intercept[:, None].expand_as(targets).clone(memory_format=torch.contiguous_format)
        else:
            self.parameters = torch.where(self.is_constant[:, None], self.parameters, start)
            logits = basis.logits_of(self.parameters)
        if offsets is not None:
            logits += offsets
        self.rows = Rows(targets, weights, logits, torch.empty_like(logits), torch.empty_like(logits))
        self.rows.differentiate()
        # This is refreshed only when it matters, so it is an upper bound.
        if start is None and offsets is None:
            self.objective = positive * softplus(-intercept) + negative * softplus(intercept)
        else:
            self.objective = self._objective_of(self.words)
        self.history = History(8 if targets.dtype == torch.float32 else 30)
        self.last_move: Tensor | None = None

    def measure(self) -> None:
        """Find the gradient where the last step ended, and learn from that step."""
        gradient = self.basis.gradient_of(self.rows.residual).addcmul_(self.parameters, self.basis.penalty)
        if self.last_move is not None:
            self.history.add(self.last_move, gradient - self.gradient)
        self.gradient = gradient
        self.total_curvature = self.rows.curvature.sum(1).clamp_min_(1e-20)

    def is_within(self, tol: float, running: Tensor) -> Tensor:
        """Whether each objective is provably within `tol` of its optimum, relatively."""
        # The penalty makes the objective 1-strongly convex, so the gradient bounds the distance to the optimum.
        # The intercept has no penalty, and adds a term of its own.
        intercept_term = self.gradient[:, -1].square() * (1 / self.total_curvature + self.basis.variance.sum())
        gap = 0.5 * dot(self.gradient, self.gradient) + intercept_term
        near = ((gap <= tol * self.objective) & running).nonzero().flatten()
        if len(near):
            self.objective[near] = self._objective_of(near)
        return gap <= tol * self.objective

    def _objective_of(self, positions: Tensor) -> Tensor:
        penalty = 0.5 * self.parameters.index_select(0, positions).square() @ self.basis.penalty
        return self.rows.loss(positions) + penalty

    def keep(self, positions: Tensor) -> None:
        self.words, self.objective = self.words[positions], self.objective[positions]
        self.parameters = self.parameters.index_select(0, positions)
        self.gradient = self.gradient.index_select(0, positions)
        self.total_curvature = self.total_curvature[positions]
        self.rows = self.rows.select(positions)
        self.history.keep(positions)

    def step(self) -> None:
        basis = self.basis
        if basis.newton_design is not None:
            direction = newton_direction(basis.newton_design, basis.penalty, self.gradient, self.rows.curvature)
        else:
            diagonal = torch.addr(basis.penalty, self.total_curvature, basis.variance, alpha=VARIANCE_SHARE)
            centre = basis.leading_sums_of(self.rows.curvature) / self.total_curvature[:, None]
            direction = self.history.direction(self.gradient, Guess(diagonal, centre))
        slope = dot(self.gradient, direction)
        length = line_search(self.rows, basis.logits_of(direction), slope, self.parameters[:, :-1], direction[:, :-1])
        self.last_move = direction.mul_(length[:, None])
        self.parameters += self.last_move
