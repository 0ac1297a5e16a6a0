"""Telling the objects on the table from specks, ripples and the things around it."""

import cv2
import numpy as np

from wordsight.transforms.scenes.grids import dilated
from wordsight.transforms.scenes.patch import CLEARLY, HIGHEST, Patch, lowest
from wordsight.transforms.scenes.surface import tolerance
from wordsight.transforms.scenes.table import Table

# Square metres that the smallest object shows to the camera.
SMALLEST = 0.0004
# Metres across the largest object, seen from above. Anything larger is furniture or a wall.
WIDEST = 0.8
# What reaches this share of the greatest height that is looked at goes on above it, as a wall does.
TOWERING = 0.97
# An object's top is this percentile of its heights.
TOP = 90
# Pixels of table around an object that it is compared with.
SURROUNDINGS = 4
# An object at the table's edge is mostly inside the outline, and clearly so at this percentile of its points.
INNERMOST = 90
# Metres by which a pile of objects may hide the table's near edge.
HIDDEN_EDGE = 0.1


def standing(labels: np.ndarray, patch: Patch, table: Table) -> np.ndarray:
    """The labels, with 0 in place of everything that is not an object on the table."""
    inside, beside = [], []
    for label in np.unique(labels[labels > 0]):
        mask = labels == label
        if not _is_object(mask, patch, table):
            continue
        points = patch.points[mask]
        margin = np.median(tolerance(points[:, 2]))  # a wall stands on the outline itself, give or take its noise
        insets = table.inset(points)
        if np.median(insets) > 0 and np.percentile(insets, INNERMOST) > margin:
            inside.append(label)
        elif np.median(table.inset(_pushed_back(points, table))) > margin:
            beside.append(label)
    if beside:
        touched = labels[dilated(np.isin(labels, inside), SURROUNDINGS)]
        inside.extend(np.intersect1d(beside, touched))
    return np.where(np.isin(labels, inside), labels, 0)


def _is_object(mask: np.ndarray, patch: Patch, table: Table) -> bool:
    if np.count_nonzero(mask) * patch.pixel**2 < SMALLEST:
        return False
    heights = patch.heights[mask]
    _, radius = cv2.minEnclosingCircle(table.surface.plan(patch.points[mask]))
    if 2 * radius > WIDEST or heights.max() > TOWERING * HIGHEST:
        return False
    # Lenses and tables warp, so a ripple can rise above the plane, but not above the table beside it.
    around = dilated(mask, SURROUNDINGS) & ~patch.raised & (patch.points[..., 2] > 0)
    ground = np.clip(np.median(patch.heights[around]), 0, lowest(patch.noise)) if around.any() else 0
    return bool(np.percentile(heights, TOP) - ground > CLEARLY * lowest(patch.noise))


def _pushed_back(points: np.ndarray, table: Table) -> np.ndarray:
    """The points, moved along the table and away from the camera."""
    centre, up = points.mean(axis=0), table.surface.normal
    away = centre - (centre @ up) * up
    return points + HIDDEN_EDGE * away / max(np.linalg.norm(away), 1e-6)
