"""Joining the pieces that are parts of one object."""

import numpy as np

from wordsight.transforms.scenes.grids import differences, neighbours
from wordsight.transforms.scenes.patch import Patch
from wordsight.transforms.scenes.pieces import Pieces

SEAM = 0.6
SMALL = 0.0008
PRIOR = 3
HUE = 25
HUE_W = 0.0
FAR = 0.012
COLOUR_W = 0.0


def join_seams(pieces: Pieces, patch: Patch) -> np.ndarray:
    labels = pieces.labels
    count = labels.max() + 1
    first, second = neighbours(labels > 0)
    apart = labels.ravel()[first] != labels.ravel()[second]
    first, second = first[apart], second[apart]
    bends = np.clip(np.maximum(pieces.bends.ravel()[first], pieces.bends.ravel()[second]), 0, 1)
    bends[differences(pieces.points, first, second) > FAR * patch.pixel / 0.002] = 1
    bends += COLOUR_W * np.minimum(differences(patch.colour, first, second), 20)
    pairs = labels.ravel()[first] * count + labels.ravel()[second]
    length = np.bincount(pairs, minlength=count**2).reshape(count, count).astype(float)
    strength = np.bincount(pairs, bends, minlength=count**2).reshape(count, count).astype(float)
    length, strength = length + length.T, strength + strength.T
    areas = np.bincount(labels.ravel()) * patch.pixel**2
    owners = np.arange(count)
    sums_ = (
        np.stack([np.bincount(labels.ravel(), patch.colour[..., k].ravel()) for k in range(3)], 1)
        * (0.4, 1, 1)
        * patch.pixel**2
    )
    while True:
        smaller = np.minimum.outer(areas, areas)
        mean = (strength + PRIOR) / (length + PRIOR)
        cols = sums_ / np.maximum(areas, 1e-9)[:, None]
        mean = mean + HUE_W * (np.minimum(np.linalg.norm(cols[:, None] - cols, axis=2) / HUE, 1) - 0.5)
        mean = mean * np.minimum(1, np.sqrt(smaller / SMALL))
        mean[length == 0] = np.inf
        kept, gone = np.unravel_index(mean.argmin(), mean.shape)
        if mean[kept, gone] > SEAM:
            return owners[labels]
        for sums in (length, strength):
            sums[kept] += sums[gone]
            sums[:, kept] += sums[:, gone]
            sums[gone] = sums[:, gone] = sums[kept, kept] = 0
        sums_[kept] += sums_[gone]
        areas[kept] += areas[gone]
        owners[owners == gone] = kept
