"""The peer for training: scikit-learn on every core."""

import time
import warnings
from itertools import combinations, groupby

import numpy as np
from joblib import Parallel, delayed


def _path(x: np.ndarray, y: np.ndarray, w: np.ndarray, Cs: list[float]) -> None:
    """One word along the values of C, warm-started. A soft target is one row of each class."""
    from sklearn.linear_model import LogisticRegression

    rows = np.concatenate([np.flatnonzero(y > 0), np.flatnonzero(y < 1)])
    labels = np.arange(len(rows)) < np.count_nonzero(y)
    x, w = x[rows], w[rows] * np.where(labels, y[rows], 1 - y[rows])
    # On these features, lbfgs at this tolerance is its quickest way to bring 9 words in 10 within 1e-4 of the optimum.
    model = LogisticRegression(warm_start=True, tol=1e-6, max_iter=1000)
    with warnings.catch_warnings(action="ignore"):
        for C in Cs:
            model.set_params(alpha=1 / C).fit(x, labels, w)


def train_seconds(data, chosen, sample: int = 16) -> float:
    """The same splits, rows, features and grid as the train stage, timed on a sample of each split's words."""
    from wordsight.transforms.training.fitting import Problem, fold_problem
    from wordsight.transforms.training.recipes import recipe_for
    from wordsight.transforms.training.sampling import assign_folds
    from wordsight.transforms.training.tuning import grid

    folds, seconds = assign_folds(data, 0), 0.0
    with Parallel(-1) as pool:

        def fit(problem: Problem, Cs: list[float], heads: list) -> float:
            targets, weights = problem.labels(problem.stems[np.linspace(0, len(problem.stems) - 1, sample).astype(int)])
            matrices = [problem.head(has_depth).features.numpy() for has_depth in heads]
            start = time.perf_counter()
            pool(delayed(_path)(x, y, weights[0], Cs) for x in matrices for y in targets)
            return (time.perf_counter() - start) * len(problem.stems) / sample

        finals = [fold_problem(data, folds != fold, chosen) for fold in range(4)]
        fit(finals[0], [1], [None])  # start the processes
        for problem in [*finals, Problem(data, recipe_for(data).frames, chosen)]:
            seconds += fit(problem, [chosen.C], [data.has_depth[problem.rows], None])
        for _, group in groupby(
            grid(data.config.train), lambda setting: (setting.statistics_weight, setting.own_weight)
        ):
            settings = list(group)
            for held in [*combinations(range(4), 1), *combinations(range(4), 2)]:
                problem = fold_problem(data, ~np.isin(folds, held), settings[0])
                seconds += fit(problem, [setting.C for setting in settings], [data.has_depth[problem.rows]])
    return seconds
