"""Telling the objects on the table from specks, ripples and the things around it."""

import numpy as np

from wordsight.transforms.scenes.patch import Patch, lowest
from wordsight.transforms.scenes.table import Table

SMALLEST = 0.0005
RISE = 1.5
INSET = 0.0


def standing(labels: np.ndarray, patch: Patch, table: Table) -> np.ndarray:
    kept = np.zeros(labels.max() + 1, labels.dtype)
    for label in np.unique(labels[labels > 0]):
        own = labels == label
        large = own.sum() * patch.pixel**2 >= SMALLEST
        tall = np.percentile(patch.heights[own], 90) > RISE * lowest(patch.noise)
        if large and tall and np.median(table.inset(patch.points[own])) > INSET:
            kept[label] = label
    return kept[labels]
