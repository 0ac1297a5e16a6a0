"""The batched solver as a scikit-learn estimator."""

import warnings
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from wordsight.transforms.devices import best_device
from wordsight.transforms.solver.batched import Solver

FLOATS = [np.float32, np.float64]


class BatchedLogisticRegression(BaseEstimator):
    """One logistic regression for each column of `Y`, all fitted together.

    Each has the objective of scikit-learn's `LogisticRegression`: L2 with the same `C`, and no penalty
    on the intercept. `tol` bounds the objective's relative distance from its optimum. `device` is a
    torch device; by default, a GPU if there is one.

    After `fit`: `coef_` (words, features), and `intercept_`, `n_iter_` and `converged_` (words,).
    """

    def __init__(self, C: float = 1.0, *, tol: float = 1e-4, max_iter: int = 5000, device: str | None = None) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter
        self.device = device

    def fit(self, X: ArrayLike, Y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """`Y` is (rows, words) in [0, 1]. `sample_weight` is (rows, words) or (rows,); 0 leaves a row out."""
        if not 0 < self.C < np.inf:
            raise ValueError(f"C is {self.C}; expected a positive, finite number")
        x = validate_data(self, X, dtype=FLOATS)
        y = check_array(Y, dtype=FLOATS, input_name="Y")
        if len(y) != len(x):
            raise ValueError(f"X has {len(x)} rows and Y has {len(y)}; give one row of Y for each row of X")
        if y.min() < 0 or y.max() > 1:
            raise ValueError(f"Y runs from {y.min()} to {y.max()}; expected values in [0, 1]")
        w = np.ones(len(x)) if sample_weight is None else sample_weight
        w = check_array(w, dtype=FLOATS, ensure_2d=False, ensure_non_negative=True, input_name="sample_weight")
        if w.shape not in (y.shape, y.shape[:1]):
            raise ValueError(f"sample_weight has shape {w.shape}; expected {y.shape} or {y.shape[:1]}")

        by_word = (x, y.T, w.reshape(len(x), -1).T)
        features, targets, weights = (torch.from_numpy(np.require(a, requirements=("C", "W"))) for a in by_word)
        solver = Solver(features.to(self.device or best_device()))
        solution = solver.solve(targets, (weights * self.C).expand_as(targets), self.tol, self.max_iter)

        self.coef_, self.intercept_ = solution.coef.cpu().numpy(), solution.intercept.cpu().numpy()
        self.n_iter_, self.converged_ = solution.iterations.cpu().numpy(), solution.converged.cpu().numpy()
        if len(failed := np.flatnonzero(~self.converged_)):
            warnings.warn(
                f"{len(failed)} of {y.shape[1]} words did not converge in {self.max_iter} iterations "
                f"(columns {failed[:10].tolist()}; see converged_). Raise max_iter, lower C or scale the features.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, reset=False) @ self.coef_.T + self.intercept_

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each word for each row: (rows, words)."""
        return expit(self.decision_function(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.decision_function(X) > 0
