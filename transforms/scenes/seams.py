"""Joining neighbouring pieces whose seam is too shallow, along its whole length, to part two objects."""

import numpy as np

from wordsight.transforms.scenes.grids import differences, neighbours
from wordsight.transforms.scenes.patch import Patch
from wordsight.transforms.scenes.pieces import Pieces

# A seam's strength at a pixel is its bend, from 0 to 1 radian. It is 1 at a step of this many pixels' widths.
STEP = 8
# Pieces are joined if the mean strength of their seam is below this.
WEAK = 0.6
# Every seam is given this many more pixels at full strength, because a short one proves little.
DOUBT = 8
# A piece of fewer square metres than this is unlikely to be an object, so its seams count for less.
SMALL = 0.0008


def join_seams(pieces: Pieces, patch: Patch) -> np.ndarray:
    """Labels after joining, weakest seams first. Each join pools the two pieces' seams with their other neighbours."""
    labels = pieces.labels
    first, second = neighbours(labels > 0)
    on_seam = labels.take(first) != labels.take(second)
    first, second = first[on_seam], second[on_seam]
    strengths = np.clip(np.maximum(pieces.bends.take(first), pieces.bends.take(second)), 0, 1)
    strengths[differences(pieces.points, first, second) > STEP * patch.pixel] = 1

    sides = np.stack([labels.take(first), labels.take(second)])
    areas = np.bincount(labels.ravel()) * patch.pixel**2
    owners = np.arange(len(areas))
    while True:
        kept, joined = _weakest_seams(owners[sides], strengths, np.bincount(owners, areas, minlength=len(areas)))
        if not len(kept):
            return owners[labels]
        renamed = np.arange(len(areas))
        renamed[joined] = kept
        owners = renamed[owners]


def _weakest_seams(sides: np.ndarray, strengths: np.ndarray, areas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of pieces whose seam is weak, and is the weakest of both. `sides` is (2, pixels on seams)."""
    apart = sides[0] != sides[1]
    pairs, seams = np.unique((sides.min(axis=0) * len(areas) + sides.max(axis=0))[apart], return_inverse=True)
    one, other = np.divmod(pairs, len(areas))
    means = (np.bincount(seams, strengths[apart]) + DOUBT) / (np.bincount(seams) + DOUBT)
    means *= np.sqrt(np.minimum(np.minimum(areas[one], areas[other]) / SMALL, 1))

    ranks = means.argsort(kind="stable").argsort()  # ranks have no ties
    weakest = np.full(len(areas), len(pairs))
    np.minimum.at(weakest, one, ranks)
    np.minimum.at(weakest, other, ranks)
    chosen = (means < WEAK) & (weakest[one] == ranks) & (weakest[other] == ranks)
    return one[chosen], other[chosen]
