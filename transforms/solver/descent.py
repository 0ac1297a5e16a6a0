"""The solver's iteration, for one block of words. Arrays of (words, rows) are updated in place."""

from collections import deque

import torch
from torch import Tensor
from torch.nn.functional import softplus

from wordsight.transforms.devices import Product, inner

# Float64 problems up to this wide take exact Newton steps, which L-BFGS would need thousands to match.
NEWTON_WIDTH = 128
# A word whose targets are all 0 or all 1 has its optimum at infinity; its intercept stops here.
CERTAIN = 30.0

History = deque[tuple[Tensor, Tensor]]  # steps and changes of gradient, scaled so that their inner product is 1


class Basis:
    """Centred features on their principal axes, with a last column of ones for the intercept."""

    def __init__(self, centred: Tensor) -> None:
        count, width = centred.shape
        columns = centred.T.contiguous()
        if count < width:  # the optimum lies in the span of the rows
            across = torch.linalg.eigh(inner(centred, centred))[1].flip(1)
            self.axes = torch.linalg.qr(inner(columns, across.T.contiguous()))[0].contiguous()
        else:
            self.axes = torch.linalg.eigh(inner(columns, columns))[1].contiguous()  # (features, axes)
        del columns
        columns = centred.new_ones(self.axes.shape[1] + 1, count)
        columns[:-1] = inner(self.axes.T.contiguous(), centred)
        del centred
        self.variance = dot(columns, columns) / count
        self.penalty = torch.ones_like(self.variance)
        self.penalty[-1] = 0
        self.narrow = columns if columns.dtype == torch.float64 and len(columns) <= NEWTON_WIDTH else None
        self.logits_of, self.gradient_of = Product(columns.T), Product(columns)


def dot(a: Tensor, b: Tensor) -> Tensor:
    """Row by row, with no temporary array."""
    return torch.bmm(a[:, None], b[:, None].mT)[:, 0, 0]


def descend(basis: Basis, y: Tensor, w: Tensor, tol: float, max_iter: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each word's parameters on the basis, its iterations, and whether it converged."""
    positive, negative = dot(w, y), dot(w, 1 - y)
    result = y.new_zeros(len(y), len(basis.variance))
    result[:, -1] = (positive.log() - negative.log()).nan_to_num(0, CERTAIN, -CERTAIN)
    iterations = torch.zeros(len(y), dtype=torch.long, device=y.device)
    converged = (positive == 0) | (negative == 0)

    words, theta = torch.arange(len(y), device=y.device), result.clone()
    z = theta[:, -1:].expand_as(y).clone(memory_format=torch.contiguous_format)
    residual, curvature = _derivatives(z, y, w, torch.empty_like(z), torch.empty_like(z))
    objective = positive * softplus(-theta[:, -1]) + negative * softplus(theta[:, -1])
    history: History = deque(maxlen=5 if y.dtype == torch.float32 else 30)
    moved = previous = theta
    for iteration in range(max_iter + 1):
        gradient = basis.gradient_of(residual).addcmul_(theta, basis.penalty)
        total = curvature.sum(1).clamp_min_(1e-20)
        if iteration:
            change = gradient - previous
            scale = dot(moved, change).rsqrt().nan_to_num_(0, 0)[:, None]
            history.append((moved.mul_(scale), change.mul_(scale)))

        # The penalty makes the objective 1-strongly convex, so the gradient bounds the distance to the optimum.
        gap = 0.5 * dot(gradient, gradient) + gradient[:, -1].square() * (1 / total + basis.variance.sum())
        unsettled = ~converged[words]
        if len(near := ((gap <= tol * objective) & unsettled).nonzero()[:, 0]):
            # The objective only falls, so it is worth refreshing only for these.
            objective[near] = _objective(basis, *(part.index_select(0, near) for part in (theta, z, y, w)))
        converged[words] |= gap <= tol * objective
        done = unsettled & (converged[words] | (iteration == max_iter))
        result[words[done]], iterations[words[done]] = theta[done], iteration
        if not len(left := (unsettled & ~done).nonzero()[:, 0]):
            break
        if len(left) <= 0.8 * len(words):  # finished words ride along until dropping them repays the copying
            state = (words, theta, gradient, total, objective, z, curvature, y, w)
            words, theta, gradient, total, objective, z, curvature, y, w = (
                part.index_select(0, left) for part in state
            )
            residual = residual[: len(left)]
            history = deque(((s.index_select(0, left), c.index_select(0, left)) for s, c in history), history.maxlen)

        if basis.narrow is not None:
            direction = _newton(basis.narrow, basis.penalty, gradient, curvature)
        else:
            direction = _quasi_newton(gradient, torch.addr(basis.penalty, total, basis.variance), history)
        length = _line_search(basis, theta, direction, gradient, z, y, w, residual, curvature)
        moved, previous = direction.mul_(length[:, None]), gradient
        theta += moved
    return result, iterations, converged


def _derivatives(z: Tensor, y: Tensor, w: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Fills in the weighted loss's derivatives with respect to each logit."""
    p = torch.sigmoid(z, out=second)
    return torch.sub(p, y, out=first).mul_(w), p.addcmul_(p, p, value=-1).mul_(w)


def _objective(basis: Basis, theta: Tensor, z: Tensor, y: Tensor, w: Tensor) -> Tensor:
    return dot(softplus(z, threshold=40).addcmul_(y, z, value=-1), w) + 0.5 * theta.square() @ basis.penalty


def _newton(columns: Tensor, penalty: Tensor, gradient: Tensor, curvature: Tensor) -> Tensor:
    hessians = torch.stack([(columns * word) @ columns.T for word in curvature])
    hessians.diagonal(dim1=1, dim2=2).mul_(1 + 1e-13).add_(penalty + 1e-20)
    return -torch.linalg.solve_ex(hessians, gradient)[0].nan_to_num_(0, 0, 0)


def _quasi_newton(gradient: Tensor, diagonal: Tensor, history: History) -> Tensor:
    """The L-BFGS two-loop recursion."""
    q, alphas = -gradient, []
    for moved, change in reversed(history):
        alphas.append(dot(moved, q)[:, None])
        q.addcmul_(change, alphas[-1], value=-1)
    q /= diagonal
    if history:
        change = history[-1][1]
        q *= dot(change, torch.div(change, diagonal, out=diagonal)).reciprocal_().nan_to_num_(1, 1)[:, None]
    for (moved, change), alpha in zip(history, reversed(alphas), strict=True):
        q.addcmul_(moved, alpha - dot(change, q)[:, None])
    return q


def _line_search(
    basis: Basis,
    theta: Tensor,
    direction: Tensor,
    gradient: Tensor,
    z: Tensor,
    y: Tensor,
    w: Tensor,
    residual: Tensor,
    curvature: Tensor,
) -> Tensor:
    """Newton's method on each word's step length, kept inside a bracket. It moves `z` and its derivatives there."""
    dz, start = basis.logits_of(direction), dot(gradient, direction)
    along, squared = dot(theta[:, :-1], direction[:, :-1]), dot(direction[:, :-1], direction[:, :-1])
    length = (-start / (dot(curvature.mul_(dz), dz) + squared)).nan_to_num_(0, 0, 0).clamp_min_(0)
    _derivatives(z.addcmul_(dz, length[:, None]), y, w, residual, curvature)
    slope = dot(residual, dz)
    low, high = torch.zeros_like(length), torch.full_like(length, torch.inf)
    for _ in range(40):
        total = slope + along + length * squared
        if not len(poor := (((total < 0.5 * start) | (total > -0.2 * start)) & (start < 0)).nonzero()[:, 0]):
            break
        low, high = torch.where(total < 0, length, low), torch.where(total > 0, length, high)
        their_z, their_dz, their_y, their_w, second = (part.index_select(0, poor) for part in (z, dz, y, w, curvature))
        newton = length[poor] - total[poor] / (dot(second.mul_(their_dz), their_dz) + squared[poor])
        inside = (newton > low[poor]) & (newton < high[poor])
        better = torch.where(inside, newton, (low + high.minimum(4 * length))[poor] / 2)
        their_z.addcmul_(their_dz, (better - length[poor])[:, None])
        first, second = _derivatives(their_z, their_y, their_w, torch.empty_like(second), second)
        for whole, part in ((z, their_z), (residual, first), (curvature, second)):
            whole.index_copy_(0, poor, part)
        length[poor], slope[poor] = better, dot(first, their_dz)
    return length
