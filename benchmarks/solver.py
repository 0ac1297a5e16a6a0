"""The batched solver beside scikit-learn's fastest solver on every core, at an equal objective.

Labels are the real UW ones, by the paper's rule, with balanced weights. Features are generated: a sum of category,
object, word and view terms, with variance falling as 1/k, rotated and standardised.
"""

import time
import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression

from benchmarks import harness
from benchmarks.objective import objective
from benchmarks.published import documents
from wordsight import BatchedLogisticRegression
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.recipes.paper import PaperRecipe

WIDTH = 768


def workload(data: Dataset, rows: int, words: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Words are those with the most positives. Past the 418 that have any, one use in a document counts."""
    rng = np.random.default_rng(0)
    frames = np.resize(rng.permutation(len(data.frame_ids)), rows)
    counts = PaperRecipe(data).documents.mentions(frames, data.corpus.occurrences)
    counts = counts[:, np.lexsort((-counts.sum(0), -(counts >= 2).sum(0)))[:words]]
    positive, negative = counts >= np.minimum(counts.max(0), 2), counts == 0
    weights = rows / 2 * (positive / positive.sum(0) + negative / negative.sum(0))
    objects, categories = data.objects[frames], np.unique(data.categories, return_inverse=True)[1]
    x = rng.normal(size=(51, WIDTH))[categories[objects]] + 0.7 * rng.normal(size=(300, WIDTH))[objects]
    x += 0.3 * positive @ rng.normal(size=(words, WIDTH)) + rng.normal(size=x.shape)
    x = x / np.sqrt(np.arange(1, WIDTH + 1)) @ np.linalg.qr(rng.normal(size=(WIDTH, WIDTH)))[0]
    return tuple(a.astype(np.float32) for a in ((x - x.mean(0)) / x.std(0), positive, weights))


def _fit(x: np.ndarray, y: np.ndarray, w: np.ndarray, options: dict) -> list[np.ndarray]:
    with warnings.catch_warnings(action="ignore"):
        fits = [LogisticRegression(max_iter=5000, **options).fit(x, *word) for word in zip(y.T, w.T, strict=True)]
    return [np.append(fit.coef_, fit.intercept_) for fit in fits]


def peer(x: np.ndarray, y: np.ndarray, w: np.ndarray, C: float, best: np.ndarray) -> tuple[float, str]:
    """The quickest time of any solver, at the loosest tolerance that brings 9 words in 10 within 1e-4 of `best`."""
    times, parts = {}, np.array_split(np.arange(y.shape[1]), 8)
    with Parallel(-1) as pool:
        pool(delayed(_fit)(x, y[:, :1], w[:, :1], {"alpha": 1 / C, "tol": 1}) for _ in parts)  # start the processes
        for solver in ("lbfgs", "newton-cg"):
            for tol in (1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 1e-7):
                start = time.perf_counter()
                fits = pool(
                    delayed(_fit)(x, y[:, i], w[:, i], {"alpha": 1 / C, "solver": solver, "tol": tol}) for i in parts
                )
                seconds, found = time.perf_counter() - start, np.concatenate(fits)
                if np.quantile(objective(x, y, w, C, found[:, :-1], found[:, -1]) / best - 1, 0.9) <= 1e-4:
                    times[f"{solver}, tol {tol:g}"] = seconds
                    break
    return min((seconds, name) for name, seconds in times.items())


def case(name: str, x: np.ndarray, y: np.ndarray, w: np.ndarray, C: float, sample: int) -> None:
    with harness.measured() as usage:
        fit = BatchedLogisticRegression(C).fit(x, y, w)
    usage.seconds = harness.best_of(3, lambda: BatchedLogisticRegression(C).fit(x, y, w))
    some = np.linspace(0, y.shape[1] - 1, min(sample, y.shape[1])).astype(int)
    exact = BatchedLogisticRegression(C, tol=1e-6).fit(x, y[:, some], w[:, some])
    best = objective(x, y[:, some], w[:, some], C, exact.coef_, exact.intercept_)
    excess = objective(x, y[:, some], w[:, some], C, fit.coef_[some], fit.intercept_[some]) / best - 1
    seconds, solver = peer(x, y[:, some], w[:, some], C, best)
    floor = 4 * x.size * (fit.n_iter_.sum() + min(x.shape)) / harness.matrix_rate()
    harness.compare(
        f"{name}: {len(x):,} rows x {y.shape[1]} words, C={C:g}. Peer: {solver}, on {len(some)} words",
        usage,
        seconds * y.shape[1] / len(some),
        f"Its matrix products alone need {floor:.2f} s; "
        f"{fit.n_iter_.mean():.0f} iterations; excess {excess.max():.0e}.",
    )


def run(bench: harness.Bench) -> None:
    data = documents(bench.data)
    case("Small", *workload(data, 1119, 377), 0.01, 377)
    case("Small, weakly regularised", *workload(data, 1119, 377), 1, 96)
    case("Large", *workload(data, 31_500, 734), 0.001, 32)
