"""Choosing objects and frames: folds by object, and a few views of each object."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from wordsight.transforms.training.dataset import Dataset

# Three folds of two objects: the fewest that can choose settings inside the folds and still offer a choice of object.
FEWEST_OBJECTS = 6
NO_FOLD = -1


def fold_count(data: Dataset) -> int:
    """0 if too few objects are described to hold any out."""
    described = len(_foldable(data))
    return min(data.config.train.folds, described // 2) if described >= FEWEST_OBJECTS else 0


def assign_folds(data: Dataset, repeat: int) -> np.ndarray:
    """Each object's fold, stratified by category, or NO_FOLD for an object that cannot be tested."""
    folds = np.full(len(data.object_ids), NO_FOLD)
    if count := fold_count(data):
        described = _foldable(data)
        names, category = np.unique(data.categories[described], return_inverse=True)
        rng = np.random.default_rng([data.config.seed, repeat])
        place_in_category = rng.random(len(described))
        place_of_category = rng.permutation(len(names))[category]
        # Objects are lined up category by category, and dealt out like cards.
        lined_up = described[np.lexsort((place_in_category, place_of_category))]
        folds[lined_up] = np.arange(len(described)) % count
    return folds


def _foldable(data: Dataset) -> np.ndarray:
    return np.intersect1d(data.corpus.objects, data.objects[data.is_trainable])


def among(names: np.ndarray, wanted: Iterable[str]) -> np.ndarray:
    """`np.isin` for strings, where NumPy would compare every pair."""
    known = set(wanted)
    return np.array([name in known for name in names], bool)


def lots(names: Iterable[str], seed: Sequence[int]) -> np.ndarray:
    """A random number for each name. It depends on no other name, so a sample changes little as the data grows."""
    digests = b"".join(hashlib.blake2b(f"{list(seed)}{name}".encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(digests, "<u8")


def some_objects(data: Dataset, objects: np.ndarray, most: int) -> np.ndarray:
    """The mask `objects`, or a random `most` of them if there are more."""
    members = np.flatnonzero(objects)
    if len(members) <= most:
        return objects
    drawn = members[np.argsort(lots(data.object_ids[members], [data.config.seed]))[:most]]
    return np.isin(np.arange(len(objects)), drawn)


def places_in_groups(groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each item's place in its group, from 0, when the group is sorted by `order`."""
    lined_up = np.lexsort((order, groups))
    places = np.empty(len(groups), int)
    places[lined_up] = np.arange(len(groups)) - np.searchsorted(groups[lined_up], groups[lined_up])
    return places


def fair_sample(groups: np.ndarray, order: np.ndarray, total: int) -> np.ndarray:
    """A mask of the first few of every group by `order`: as many each as `total` allows, and at least one."""
    places = places_in_groups(groups, order)
    each = np.searchsorted(np.bincount(places).cumsum(), total, side="right")
    return places < max(each, 1)


def evenly_spaced(groups: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` positions in each group, evenly spaced through it, in order. `groups` has each item's group."""
    by_group = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[by_group], return_index=True, return_counts=True)
    fractions = (np.arange(count) + 0.5) / count
    offsets = (fractions * sizes[:, None]).astype(int)  # (groups, count)
    return np.unique(by_group[starts[:, None] + offsets])


def overview(objects: np.ndarray, total: int) -> np.ndarray:
    """At most `total` frames, shared evenly among the objects. `objects` has each frame's."""
    each = max(1, total // len(np.unique(objects)))
    rows = evenly_spaced(objects, each)
    one_group = np.zeros(len(rows), int)
    return rows[evenly_spaced(one_group, total)]


def stratified(members: list[list[str]], count: int, seed: int) -> list[str]:
    """One random member from each of `count` equal runs of every list."""
    rng = np.random.default_rng(seed)
    runs = (run for group in members for run in np.array_split(np.array(group), count))
    return [str(rng.choice(run)) for run in runs if len(run)]
