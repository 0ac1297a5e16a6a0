"""The plane that objects stand on, and fitting planes to points."""

from dataclasses import dataclass

import cv2
import numpy as np

# A point lies on a plane within this many metres, plus this many for each square metre of its depth.
TOLERANCE = 0.003
TOLERANCE_GROWTH = 0.003
# RANSAC tries this many planes, on at most this many points, and needs this many.
TRIES = 200
MOST_POINTS = 1500
FEWEST_POINTS = 30
# The surface is sought this share of an object's size around it, and must hold this share of what is there.
SURROUNDINGS = 0.4
CONVINCING_SHARE = 0.2
# Metres: an object may seem to sink this far into its surface, and the lowest one may seem to float this far above.
SINKING = 0.02
FLOATING = 0.05
MOST_PLANES = 4


@dataclass(frozen=True)
class Surface:
    """A plane in the camera's frame. Its unit normal points up, toward the camera's side."""

    normal: np.ndarray
    offset: float

    def heights(self, points: np.ndarray) -> np.ndarray:
        """Metres above the plane, for points of shape (..., 3)."""
        return points @ self.normal + self.offset

    def holds(self, points: np.ndarray) -> np.ndarray:
        """True for the points that lie on the plane, as far as a depth camera can tell."""
        return np.abs(self.heights(points)) < tolerance(points[..., 2])

    def plan(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) float32: where the points are when seen from straight above, in metres."""
        first = np.cross(self.normal, np.eye(3)[np.abs(self.normal).argmin()])
        first /= np.linalg.norm(first)
        return points @ np.stack([first, np.cross(self.normal, first)], axis=1).astype(np.float32)


def tolerance(depth: np.ndarray) -> np.ndarray:
    return TOLERANCE + TOLERANCE_GROWTH * depth**2


def fit_plane(points: np.ndarray) -> Surface:
    """The least-squares plane through (n, 3) points."""
    centre = points.mean(axis=0, dtype=np.float64)
    centred = points - centre
    normal = np.linalg.eigh(centred.T @ centred)[1][:, 0]
    if normal @ centre > 0:
        normal = -normal
    return Surface(normal.astype(np.float32), float(-normal @ centre))


def largest_plane(points: np.ndarray) -> Surface | None:
    """The plane that holds the most of (n, 3) points, by seeded RANSAC."""
    if len(points) < FEWEST_POINTS:
        return None
    random = np.random.default_rng(0)
    sample = points[random.permutation(len(points))[:MOST_POINTS]]
    first, second, third = sample[random.integers(len(sample), size=(3, TRIES))]
    normals = np.cross(second - first, third - first)
    lengths = np.linalg.norm(normals, axis=1)
    if not lengths.any():
        return None
    normals, first = normals[lengths > 0] / lengths[lengths > 0, None], first[lengths > 0]
    # Unlike `@`, einsum wakes no threads, which would spin for longer than so small a product takes.
    distances = np.abs(
        np.einsum("ij,jk->ik", normals, sample.T.copy()) - np.sum(normals * first, axis=1, keepdims=True)
    )
    closeness = np.maximum(1 - distances / tolerance(sample[:, 2]), 0)
    held = sample[closeness[closeness.sum(axis=1).argmax()] > 0]
    for _ in range(3):
        if len(held) < FEWEST_POINTS:
            return None
        plane = fit_plane(held)
        held = sample[plane.holds(sample)]
    return plane


def surface_under(points: np.ndarray, masks: np.ndarray) -> Surface | None:
    """The plane that the masked objects stand on, or None if no plane around them is convincing.

    `points` is (height, width, 3), as `Camera.points` gives it, and `masks` is (n, height, width) bool.
    """
    read = np.isfinite(points[..., 2]) & (points[..., 2] > 0)
    masks = masks & read
    masks = masks[masks.any(axis=(1, 2))]
    if not len(masks):
        return None
    objects = [points[mask] for mask in masks]
    around = points[_surroundings(masks) & read]
    fewest = CONVINCING_SHARE * len(around)
    supports = []
    for _ in range(MOST_PLANES):
        plane = largest_plane(around)
        if plane is None:
            break
        held = plane.holds(around)
        if held.sum() >= fewest and _supports(plane, objects):
            supports.append((held.sum() * upness(plane), plane))
        around = around[~held]
    return max(supports, key=lambda support: support[0])[1] if supports else None


def upness(plane: Surface) -> float:
    """From 0.1 to 1: how like a level surface the plane is, for a camera that is upright and looks ahead or down.

    A plane that faces the camera squarely is a wall or a table seen from above, so it falls in between.
    """
    sideways, upward = abs(plane.normal[0]), -plane.normal[1]
    return float(np.clip(0.35 + 1.5 * upward - 0.5 * sideways, 0.1, 1))


def _surroundings(masks: np.ndarray) -> np.ndarray:
    near = np.zeros(masks.shape[1:], bool)
    for mask in masks:
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        reach = int(SURROUNDINGS * max(width, height)) + 2
        near[max(top - reach, 0) : top + height + reach, max(left - reach, 0) : left + width + reach] = True
    return near & ~masks.any(axis=0)


def _supports(plane: Surface, objects: list[np.ndarray]) -> bool:
    """Whether most of the objects are above the plane, and one at least reaches down to it."""
    heights = [plane.heights(points) for points in objects]
    bottoms = np.array([np.percentile(own, 10) for own in heights])
    above = bottoms > -SINKING
    if above.mean() <= 0.5:
        return False
    # Seen from above, an object shows only its top, which may be as high as the object is wide.
    widths = np.array([np.ptp(np.percentile(plane.plan(points), [5, 95], axis=0), axis=0).max() for points in objects])
    return bool(np.any(above & (bottoms < FLOATING + widths)))
