"""L2 logistic regression for many words at once.

All words share one feature matrix, so two matrix products an iteration serve them all. The features
are rotated onto their principal axes, which changes nothing under L2 and makes each word's Hessian
nearly diagonal. Every word then runs its own L-BFGS, in lockstep, and leaves when it has converged.
"""

from collections import deque
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.linalg import vecdot
from torch.nn.functional import softplus

from wordsight.transforms.devices import inner

# Words are solved in blocks of at most this many (word, row) pairs, which bounds memory.
BLOCK = {"cpu": 3_000_000, "cuda": 200_000_000}
# Beyond this bound on the Hessian's condition number, float32 cannot prove convergence.
FLOAT32_CONDITION = 3e7
# Ill-conditioned problems up to this wide take exact Newton steps, which L-BFGS would need thousands to match.
NEWTON_WIDTH = 128
# A word whose targets are all 0 or all 1 has its optimum at infinity; its intercept stops here.
CERTAIN = 30.0


@dataclass
class Solution:
    coef: Tensor  # (words, features)
    intercept: Tensor  # (words,)
    iterations: Tensor  # (words,)
    converged: Tensor  # (words,)


def precision_for(features: Tensor, strength: float) -> torch.dtype:
    """Float32 where it is enough. `strength` is C times the largest sum of one word's weights."""
    mean_square = float(torch.linalg.vector_norm(features - features.mean(0))) ** 2 / len(features)
    return torch.float32 if strength * mean_square < FLOAT32_CONDITION else torch.float64


class Basis:
    """A feature matrix on its principal axes, with a last column of ones for the intercept."""

    def __init__(self, features: Tensor, dtype: torch.dtype) -> None:
        n, width = features.shape
        self.mean = features.mean(0)
        centred = (features - self.mean).to(dtype)
        if n < width:  # the optimum lies in the span of the rows
            across = torch.linalg.eigh(inner(centred, centred))[1].flip(1)
            self.axes = torch.linalg.qr(centred.T @ across)[0]
        else:
            columns = centred.T.contiguous()
            self.axes = torch.linalg.eigh(inner(columns, columns))[1]
        self.axes = self.axes.contiguous()  # (features, axes)
        self.rows = torch.cat([inner(centred, self.axes.T.contiguous()), centred.new_ones(n, 1)], dim=1)
        self.columns = self.rows.T.contiguous()
        self.variance = torch.linalg.vector_norm(self.columns, dim=1).square() / n
        self.penalty = torch.ones_like(self.variance)
        self.penalty[-1] = 0


def solve(basis: Basis, targets: Tensor, weights: Tensor, tol: float = 1e-4, max_iter: int = 5000) -> Solution:
    """Minimise `sum(weights * log_loss) + |coef|^2 / 2` for each word, to within `tol` of the optimum.

    `targets` and `weights` are (words, rows); C belongs in the weights.
    """
    step = max(32, BLOCK[basis.rows.device.type] // len(basis.rows))
    count = max(1, -(-len(targets) // step))
    blocks = [
        _solve_block(basis, y.to(basis.rows).contiguous(), w.to(basis.rows).contiguous(), tol, max_iter)
        for y, w in zip(targets.tensor_split(count), weights.tensor_split(count), strict=True)
    ]
    theta, iterations, converged = (torch.cat(part) for part in zip(*blocks, strict=True))
    coef = inner(theta[:, :-1].contiguous(), basis.axes).to(basis.mean)
    return Solution(coef, theta[:, -1] - coef @ basis.mean, iterations, converged)


def _solve_block(basis: Basis, y: Tensor, w: Tensor, tol: float, max_iter: int) -> tuple[Tensor, Tensor, Tensor]:
    wy = w * y
    positive, negative = wy.sum(1), (w - wy).sum(1)
    result = y.new_zeros(len(y), len(basis.columns))
    result[:, -1] = (positive.log() - negative.log()).nan_to_num(0, CERTAIN, -CERTAIN)
    iterations = torch.zeros(len(y), dtype=torch.long, device=y.device)
    converged = (positive == 0) | (negative == 0)

    words = torch.arange(len(y), device=y.device)
    theta = result.clone()
    z = theta[:, -1:].expand_as(y).contiguous()
    residual, curvature = _derivatives(z, w, wy)
    objective = _objective(basis, theta, z, w, wy)
    history: deque[tuple[Tensor, Tensor]] = deque(maxlen=6 if y.dtype == torch.float32 else 30)
    moved = previous = theta
    for iteration in range(max_iter + 1):
        gradient = inner(residual, basis.columns).addcmul_(theta, basis.penalty)
        total = curvature.sum(1).clamp_min_(1e-20)
        if iteration:
            change = gradient - previous
            scale = vecdot(moved, change).rsqrt().nan_to_num_(0, 0)[:, None]
            history.append((moved.mul_(scale), change.mul_(scale)))

        # The penalty makes the objective 1-strongly convex, so the gradient bounds the distance to the optimum.
        gap = 0.5 * vecdot(gradient, gradient) + gradient[:, -1].square() * (1 / total + basis.variance.sum())
        near = (gap <= tol * objective) & ~converged[words]
        if near.any():  # the objective only falls, so it is worth refreshing only for these
            objective[near] = _objective(basis, theta[near], z[near], w[near], wy[near])
        done = near & (gap <= tol * objective) if iteration < max_iter else ~converged[words]
        result[words[done]], iterations[words[done]] = theta[done], iteration
        converged[words[near & (gap <= tol * objective)]] = True
        left = (~converged[words]).nonzero()[:, 0]
        if not len(left) or iteration == max_iter:
            break
        if len(left) <= 0.8 * len(words):  # finished words ride along until dropping them repays the copying
            state = (words, theta, gradient, total, objective, z, residual, curvature, w, wy)
            words, theta, gradient, total, objective, z, residual, curvature, w, wy = (
                part.index_select(0, left) for part in state
            )
            history = deque(((s.index_select(0, left), c.index_select(0, left)) for s, c in history), history.maxlen)

        if y.dtype == torch.float64 and len(basis.columns) <= NEWTON_WIDTH:
            direction = _newton(basis, gradient, curvature)
        else:
            direction = _direction(gradient, torch.addr(basis.penalty, total, basis.variance), history)
        dz = inner(direction, basis.rows)
        length, z, residual, curvature = _line_search(basis, theta, direction, gradient, z, dz, curvature, w, wy)
        moved, previous = direction.mul_(length[:, None]), gradient
        theta = theta + moved
    return result, iterations, converged


def _derivatives(z: Tensor, w: Tensor, wy: Tensor) -> tuple[Tensor, Tensor]:
    """The weighted loss's first and second derivatives with respect to each logit."""
    p = z.sigmoid()
    wp = w * p
    return wp - wy, torch.addcmul(wp, wp, p, value=-1, out=p)


def _objective(basis: Basis, theta: Tensor, z: Tensor, w: Tensor, wy: Tensor) -> Tensor:
    return softplus(z, threshold=40).mul_(w).addcmul_(wy, z, value=-1).sum(1) + 0.5 * theta.square() @ basis.penalty


def _newton(basis: Basis, gradient: Tensor, curvature: Tensor) -> Tensor:
    hessians = torch.stack([(basis.columns * word) @ basis.rows for word in curvature])
    hessians.diagonal(dim1=1, dim2=2).mul_(1 + 1e-13).add_(basis.penalty + 1e-20)
    return -torch.linalg.solve_ex(hessians, gradient)[0].nan_to_num_(0, 0, 0)


def _direction(gradient: Tensor, diagonal: Tensor, history: deque[tuple[Tensor, Tensor]]) -> Tensor:
    """The L-BFGS two-loop recursion, on pairs scaled so that their inner product is 1."""
    q = -gradient
    alphas = []
    for moved, change in reversed(history):
        alphas.append(vecdot(moved, q)[:, None])
        q.addcmul_(change, alphas[-1], value=-1)
    q /= diagonal
    if history:
        change = history[-1][1]
        q *= vecdot(change, change / diagonal).reciprocal_().nan_to_num_(1, 1)[:, None]
    for (moved, change), alpha in zip(history, reversed(alphas), strict=True):
        q.addcmul_(moved, alpha - vecdot(change, q)[:, None])
    return q


def _line_search(
    basis: Basis,
    theta: Tensor,
    direction: Tensor,
    gradient: Tensor,
    z: Tensor,
    dz: Tensor,
    curvature: Tensor,
    w: Tensor,
    wy: Tensor,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Newton's method on each word's step length, kept inside a bracket. It costs no matrix product."""
    start = vecdot(gradient, direction)
    along, squared = vecdot(theta[:, :-1], direction[:, :-1]), vecdot(direction[:, :-1], direction[:, :-1])
    length = (-start / (curvature.mul_(dz).mul_(dz).sum(1) + squared)).nan_to_num_(0, 0, 0).clamp_min_(0)

    def visit(z: Tensor, dz: Tensor, w: Tensor, wy: Tensor, at: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        moved = torch.addcmul(z, dz, at[:, None])
        residual, curvature = _derivatives(moved, w, wy)
        return moved, residual, curvature, vecdot(residual, dz)

    new_z, residual, curvature, slope = visit(z, dz, w, wy, length)
    low, high = torch.zeros_like(length), torch.full_like(length, torch.inf)
    for _ in range(40):
        total = slope + along + length * squared
        poor = (((total < 0.5 * start) | (total > -0.2 * start)) & (start < 0)).nonzero()[:, 0]
        if not len(poor):
            break
        low, high = torch.where(total < 0, length, low), torch.where(total > 0, length, high)
        part = dz[poor]
        newton = length[poor] - total[poor] / (curvature[poor].mul_(part).mul_(part).sum(1) + squared[poor])
        inside = (newton > low[poor]) & (newton < high[poor])
        length[poor] = torch.where(inside, newton, (low + high.minimum(4 * length))[poor] / 2)
        new_z[poor], residual[poor], curvature[poor], slope[poor] = visit(
            z[poor], part, w[poor], wy[poor], length[poor]
        )
    return length, new_z, residual, curvature
