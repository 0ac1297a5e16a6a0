"""Choosing the main supporting surface among a frame's planes, and telling what stands on it."""

from dataclasses import dataclass

import cv2
import numpy as np

from wordsight.transforms.scenes.surface import FEWEST_POINTS, Surface, fit_plane, largest_plane, tolerance, upness

# Enough for a table, the floor, two walls and a piece of furniture.
MOST_PLANES = 5
# A table covers at least this share of the frame.
SMALLEST_SHARE = 0.02
# Pixels count for less away from the centre, by a Gaussian of this share of the frame's sides.
ATTENTION = 0.3
# A plane is furniture on a floor if it is parallel to it (a cosine), this many metres up, and of these square metres.
PARALLEL = 0.97
FURNITURE_HEIGHT = 0.2
FURNITURE_AREA = 0.15
# It is then preferred to the floor, unless the floor scores this many times as much.
FLOOR_HANDICAP = 6
# A stretch of a plane apart from the largest belongs to the same table if it is this many pixels wide.
WIDE = 6
# Metres by which a table's outline is simplified.
OUTLINE_ERROR = 0.003
# Points within this many tolerances of a plane are left out of later ones, so that its noise makes no second plane.
CLEARANCE = 1.5


@dataclass(frozen=True)
class Table:
    """A supporting surface, which may be a floor. `outline` is its convex hull, in the surface's plan."""

    surface: Surface
    outline: np.ndarray
    score: float

    def inset(self, points: np.ndarray) -> np.ndarray:
        """How many metres inside the outline each of (n, 3) points is, seen from above. Negative outside."""
        sides = np.roll(self.outline, -1, axis=0) - self.outline
        inward = np.stack([-sides[:, 1], sides[:, 0]]) / np.linalg.norm(sides, axis=1)
        across, along = self.surface.plan(points).T.copy()
        insets = np.full(len(points), np.inf, np.float32)
        for (x, y), corner in zip(inward.T, self.outline, strict=True):
            np.minimum(insets, x * (across - corner[0]) + y * (along - corner[1]), out=insets)
        return insets


def find_table(points: np.ndarray) -> Table | None:
    """The large, level, central plane of a coarse (height, width, 3) grid of points. A table beats its floor."""
    left = points[..., 2] > 0
    tables = []
    for _ in range(MOST_PLANES):
        plane = largest_plane(points[left])
        if plane is None:
            break
        if table := _table_on(plane, points, left):
            tables.append(table)
        left &= np.abs(plane.heights(points)) > CLEARANCE * tolerance(points[..., 2])
    if not tables:
        return None
    best = max(tables, key=lambda table: table.score)
    furniture = [table for table in tables if _is_furniture_on(table, best)]
    return max(furniture, key=lambda table: table.score, default=best)


def _table_on(plane: Surface, points: np.ndarray, left: np.ndarray) -> Table | None:
    """The stretch of the plane that is solid, rather than the lines along which it cuts other things."""
    held = (plane.holds(points) & left).astype(np.uint8)
    solid = cv2.morphologyEx(held, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    _, stretches = cv2.connectedComponents(solid, connectivity=4)
    areas = np.bincount(stretches.ravel())
    areas[0] = 0
    if areas.max() < max(SMALLEST_SHARE * held.size, FEWEST_POINTS):
        return None
    wide = np.zeros(len(areas), bool)
    wide[stretches[cv2.erode(solid, np.ones((WIDE, WIDE), np.uint8), borderValue=0) > 0]] = True
    wide[areas.argmax()] = True
    on = wide[stretches]
    surface = fit_plane(points[on])
    hull = cv2.convexHull(surface.plan(points[on]))
    outline = cv2.approxPolyDP(hull, OUTLINE_ERROR, closed=True)[:, 0]
    if len(outline) < 3:
        return None
    down, across = (np.exp(-0.5 * (np.linspace(-0.5, 0.5, side) / ATTENTION) ** 2) for side in on.shape)
    return Table(surface, outline, float(down @ on @ across) * upness(surface))


def _is_furniture_on(table: Table, floor: Table) -> bool:
    return bool(
        table.surface.normal @ floor.surface.normal > PARALLEL
        and floor.surface.offset - table.surface.offset > FURNITURE_HEIGHT
        and cv2.contourArea(table.outline) > FURNITURE_AREA
        and table.score * FLOOR_HANDICAP > floor.score
    )
