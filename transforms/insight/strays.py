"""Views that look like another object's, as a file in the wrong folder does."""

from typing import NamedTuple

import numpy as np

from wordsight.transforms.training.corpus import membership

# How much higher the cosine to another object must be than that to the view's own object.
MARGIN = 0.25
# With fewer, a stray view would make the others look as wrong as itself.
FEWEST_VIEWS = 3
VIEWS_AT_ONCE = 2048


class Stray(NamedTuple):
    row: int
    resembles: int  # an object


def strays(looks: np.ndarray, objects: np.ndarray, kinds: np.ndarray) -> list[Stray]:
    """The clearest first. `looks` is (views, width), `objects` has each view's, and `kinds` each object's.

    Objects of one kind are expected to look alike, so only those of other kinds count.
    """
    views = np.bincount(objects, minlength=len(kinds))
    looks = _unit(looks - np.average(looks, axis=0, weights=1 / views[objects]).astype(np.float32))
    sums = membership(objects, len(kinds)) @ looks
    typical = _unit(sums)
    found = []
    checked = np.flatnonzero(views[objects] >= FEWEST_VIEWS)
    for rows in np.array_split(checked, 1 + len(checked) // VIEWS_AT_ONCE):
        own = objects[rows]
        to_own = (looks[rows] * _unit(sums[own] - looks[rows])).sum(1)  # a view must not vouch for itself
        to_others = np.where(kinds[own][:, None] == kinds, -1, looks[rows] @ typical.T)
        leads = to_others.max(1) - to_own
        found += [(leads[i], Stray(int(rows[i]), int(to_others[i].argmax()))) for i in np.flatnonzero(leads > MARGIN)]
    return [stray for _, stray in sorted(found, reverse=True)]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
