"""How well found objects agree with labelled ones, pixel by pixel or box by box."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

# An object is found if its own F, or the IoU of its box, reaches these.
FOUND_F = 0.75
FOUND_IOU = 0.5


@dataclass(frozen=True)
class Overlap:
    """One scene's overlap F, how many of its labelled objects were found, and how many it has."""

    f: float
    found: int
    objects: int


def masks_of(labels: np.ndarray) -> np.ndarray:
    """(n, height, width) bool, one mask for each label but 0, in the labels' order."""
    return labels == np.unique(labels[labels != 0])[:, None, None]


def shared_pixels(predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """(len(predicted), len(true)): how many pixels each two masks share."""
    shared = np.zeros((len(predicted), len(true)), int)
    for column, mask in enumerate(true):
        shared[:, column] = predicted[:, mask].sum(axis=1)
    return shared


def overlap(
    predicted: np.ndarray, true: np.ndarray, *, labelled: np.ndarray | None = None, ignore_unlabelled: bool = False
) -> Overlap:
    """Twice the pixels that one-to-one matched masks share, over all predicted and true object pixels.

    Both sets of masks are (n, height, width) bool, and are matched so that they share the most pixels. Only the pixels
    in `labelled` count, if it is given. `ignore_unlabelled` leaves out the predictions that touch no true object.
    A scene with no object scores 1 if none is predicted.
    """
    if labelled is not None:
        predicted, true = predicted & labelled, true & labelled
    shared = shared_pixels(predicted, true)
    predicted_areas, true_areas = predicted.sum(axis=(1, 2)), true.sum(axis=(1, 2))
    if ignore_unlabelled:
        touching = shared.any(axis=1)
        shared, predicted_areas = shared[touching], predicted_areas[touching]

    rows, columns = linear_sum_assignment(shared, maximize=True)
    matched = shared[rows, columns]
    own_f = 2 * matched / np.maximum(predicted_areas[rows] + true_areas[columns], 1)
    total = predicted_areas.sum() + true_areas.sum()
    scene_f = 2 * matched.sum() / total if total else 1.0
    return Overlap(float(scene_f), int(np.sum(own_f >= FOUND_F)), int(np.count_nonzero(true_areas)))


def box_ious(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(len(first), len(second)): the area that two boxes share, over the area that they cover."""
    starts = np.maximum(first[:, None, :2], second[None, :, :2])
    ends = np.minimum(first[:, None, 2:], second[None, :, 2:])
    shared = np.maximum(ends - starts, 0).prod(axis=2)
    first_areas, second_areas = ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (first, second))
    covered = first_areas[:, None] + second_areas - shared
    return shared / np.where(covered > 0, covered, 1)


def match_boxes(predicted: np.ndarray, true: np.ndarray) -> dict[int, int]:
    """The index of the true box for each predicted box that has one: as many one-to-one pairs as reach FOUND_IOU."""
    ious = box_ious(predicted, true)
    close = ious >= FOUND_IOU
    worth = close * (len(true) + ious)  # one more pair is worth more than any gain in IoU
    pairs = zip(*linear_sum_assignment(worth, maximize=True), strict=True)
    return {int(row): int(column) for row, column in pairs if close[row, column]}
