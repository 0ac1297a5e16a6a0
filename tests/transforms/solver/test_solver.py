import warnings

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from wordsight import BatchedLogisticRegression
from wordsight.transforms.solver.batched import Solver


def objective(X, y, w, C, coef, intercept):
    z = X.astype(float) @ coef.astype(float) + intercept
    return C * w @ (y * np.logaddexp(0, -z) + (1 - y) * np.logaddexp(0, z)) + 0.5 * coef.astype(float) @ coef


def peer_objective(X, y, w, C):
    """Scikit-learn takes a soft target as one row of each class."""
    X = X - X.mean(0, dtype=float)  # the intercept takes up the mean, and the peer converges better without it
    peer = LogisticRegression(alpha=1 / C, solver="newton-cholesky", tol=1e-12, max_iter=500)
    with warnings.catch_warnings(action="ignore"):
        peer.fit(np.vstack([X, X]).astype(float), np.repeat([1, 0], len(X)), np.concatenate([w * y, w * (1 - y)]))
    return objective(X, y, w, C, peer.coef_[0], peer.intercept_[0])


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(8, 2), (60, 5), (12, 40), (200, 30), (30, 200), (300, 140)]),
    C=st.sampled_from([1e-3, 0.1, 1, 100, 1e5]),
    targets=st.sampled_from(["soft", "noisy", "separable", "rare"]),
    columns=st.sampled_from(["plain", "constant", "repeated", "uneven", "offset"]),
    zero_weights=st.booleans(),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_objective_agrees_with_scikit_learn(seed, shape, C, targets, columns, zero_weights, dtype):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=shape)
    z = X @ rng.normal(size=(shape[1], 3))
    Y = {
        "soft": 1 / (1 + np.exp(-z)),
        "noisy": z + rng.normal(0, z.std(), z.shape) > 0,
        "separable": z > 0,
        "rare": 0 * z,
    }[targets]
    Y, W = Y.astype(float), rng.uniform(0.1, 3, z.shape) * (rng.random(z.shape) > 0.4 * zero_weights)
    Y[0], Y[1], W[:2] = 0, 1, 1
    X[:, 0] = {"constant": 7, "repeated": X[:, 1]}.get(columns, X[:, 0])
    X = (X * 10 ** rng.uniform(-2, 2, shape[1]) if columns == "uneven" else X + 30 * (columns == "offset")).astype(
        dtype
    )

    fit = BatchedLogisticRegression(C=C).fit(X, Y, sample_weight=W)

    assert fit.converged_.all()
    for y, w, coef, intercept in zip(Y.T, W.T, fit.coef_, fit.intercept_, strict=True):
        assert objective(X, y, w, C, coef, intercept) == pytest.approx(peer_objective(X, y, w, C), rel=1e-4)


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 6))
    return X, (X @ rng.normal(size=(6, 4)) + rng.normal(size=(80, 4)) > 0).astype(float)


def test_probabilities_match_scikit_learn(problem):
    X, Y = problem
    fit = clone(BatchedLogisticRegression(C=2, tol=1e-9)).fit(X, Y)
    expected = [LogisticRegression(alpha=1 / 2, tol=1e-10).fit(X, y).predict_proba(X)[:, 1] for y in Y.T]
    np.testing.assert_allclose(fit.predict_proba(X), np.transpose(expected), atol=1e-4)


def test_a_word_that_does_not_converge_is_reported(problem):
    with pytest.warns(ConvergenceWarning, match="4 of 4 words did not converge"):
        fit = BatchedLogisticRegression(max_iter=1).fit(*problem)
    assert not fit.converged_.any() and fit.coef_.any()


def test_words_with_one_class_or_no_rows_leave_the_others_alone(problem):
    X, Y = problem
    alone = BatchedLogisticRegression().fit(X, Y[:, 3:])
    W = np.ones_like(Y)
    Y[:, 0], Y[:, 1], W[:, 2] = 0, 1, 0
    probability = BatchedLogisticRegression().fit(X, Y, W).predict_proba(X)
    np.testing.assert_allclose(probability[:, :3], [[0, 1, 0.5]] * len(X), atol=1e-9)
    np.testing.assert_allclose(probability[:, 3:], alone.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, Y: (X, 2 * Y), r"in \[0, 1\]"),
        (lambda X, Y: (X[1:], Y), "79 rows"),
        (lambda X, Y: (X * np.nan, Y), "NaN"),
        (lambda X, Y: (X, Y, -Y), "Negative"),
        (lambda X, Y: (X, Y, Y[:, :2]), "sample_weight has shape"),
    ],
)
def test_bad_input_is_refused(problem, change, message):
    with pytest.raises(ValueError, match=message):
        BatchedLogisticRegression().fit(*change(*problem))


def test_a_start_changes_how_soon_the_solver_ends_and_not_where(problem):
    features, targets = torch.tensor(problem[0] + 3).float(), torch.tensor(problem[1].T).float()
    targets[0] = 0
    solver, weights, prior = Solver(features), torch.ones_like(targets), torch.ones(4, 6)
    cold = solver.solve(targets, weights, prior=prior)
    optimum = torch.column_stack([cold.coef, cold.intercept])
    near, far = (solver.solve(targets, weights, prior=prior, start=start) for start in (optimum, 5 - optimum))
    assert near.iterations.sum() < cold.iterations.sum() / 4 and far.converged.all()
    for warm in (near, far):
        np.testing.assert_allclose(warm.coef, cold.coef, atol=0.05)


@settings(max_examples=20)
@given(seed=st.integers(0, 10**6), shape=st.sampled_from([(40, 4), (6, 12)]), C=st.sampled_from([0.1, 10, 1e4]))
def test_a_word_that_starts_from_a_prior_agrees_with_scipy(seed, shape, C):
    rng = np.random.default_rng(seed)
    X, y, prior = rng.normal(1, size=shape), rng.random(shape[0]), rng.normal(size=shape[1])

    def value(parameters):
        z = X @ parameters[:-1] + parameters[-1]
        return C * np.sum(np.logaddexp(0, z) - y * z) + np.sum((parameters[:-1] - prior) ** 2) / 2

    features, targets, start = (torch.tensor(each, dtype=torch.float32) for each in (X, y[None], prior[None]))
    fit = Solver(features).solve(targets, torch.full_like(targets, C), prior=start)
    ours = np.append(fit.coef[0], fit.intercept[0]).astype(float)
    assert value(ours) == pytest.approx(minimize(value, np.zeros(shape[1] + 1)).fun, rel=2e-4)
