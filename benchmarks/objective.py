"""Scikit-learn's objective for each word, in float64."""

import numpy as np


def objective(x: np.ndarray, y: np.ndarray, w: np.ndarray, C: float, coef: np.ndarray, bias: np.ndarray) -> np.ndarray:
    z = x @ coef.T.astype(float) + bias
    return C * (w * (np.logaddexp(0, z) - y * z)).sum(0) + 0.5 * (coef.astype(float) ** 2).sum(1)
