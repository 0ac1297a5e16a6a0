"""Choosing objects and frames: folds by object, and a few views of each object."""

import numpy as np

from wordsight.transforms.training.dataset import Dataset

# Three folds of two objects: the fewest that can choose settings inside the folds and still offer a choice of object.
FEWEST_OBJECTS = 6


def assign_folds(data: Dataset, repeat: int) -> np.ndarray:
    """Each object's fold, stratified by category. It is -1 for an object that cannot be tested."""
    testable = np.unique(data.objects[data.described])
    folds = np.full(len(data.object_ids), -1)
    if len(testable) >= FEWEST_OBJECTS:
        rng = np.random.default_rng([data.config.seed, repeat])
        names, category = np.unique(data.categories[testable], return_inverse=True)
        order = np.lexsort((rng.random(len(testable)), rng.permutation(len(names))[category]))
        folds[testable[order]] = np.arange(len(testable)) % min(data.config.train.folds, len(testable) // 2)
    return folds


def spread(groups: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` positions in each group, evenly spaced through it, in order."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    steps = (np.arange(count) + 0.5) / count
    return np.unique(order[(starts[:, None] + (steps * sizes[:, None]).astype(int)).ravel()])


def some_views(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """`train.views` of each object's frames among `rows`, and any frame with descriptions of its own."""
    own = rows[data.by_frame.sum(1)[rows] > 0]
    return rows if data.paper else np.union1d(rows[spread(data.objects[rows], data.config.train.views)], own)


def overview(objects: np.ndarray, total: int) -> np.ndarray:
    """At most `total` frames, shared evenly among the objects."""
    rows = spread(objects, max(1, total // len(np.unique(objects))))
    return rows[spread(np.zeros(len(rows), int), total)]


def stratified(members: list[list[str]], count: int, seed: int) -> list[str]:
    """One random member from each of `count` equal runs of every list."""
    rng = np.random.default_rng(seed)
    return [str(rng.choice(run)) for group in members for run in np.array_split(np.array(group), count) if len(run)]
