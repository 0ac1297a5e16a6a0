"""Joining thin shells to the objects whose colour they continue: a stretch of a mug's wall, or a cap's brim.

A solid thing shows a level top, or both a top and sides. A shell shows only one of them, so it is no object of its own.
"""

import cv2
import numpy as np

from wordsight.transforms.scenes.grids import dilated, eroded, joined, lengths
from wordsight.transforms.scenes.part import CHANNEL_WEIGHTS, Part, near_pairs, parts_of
from wordsight.transforms.scenes.patch import Patch
from wordsight.transforms.scenes.surface import Surface

# Pixels to either side of a seam whose colours are compared, and of a point whose slope is measured.
REACH = 2
# A shell borders its object along this share of its outline, since one that merely touches does so along less.
SEAM_SHARE = 0.25
# Levels of contrast across the seam, and between the whole parts, which shading sets further apart.
SEAM_CONTRAST = 13
CONTRAST = 35
# Metres between a shell and its object. The rim between them is often too thin to give readings.
GAP = 0.03
# A scrap has less than this share of its object's area. What links them may be behind the object, up to these metres.
SCRAP_SHARE = 0.12
HIDDEN_GAP = 0.09

# Degrees of slope: a surface is level below the first, a top below the second, and a side above the third.
LEVEL_SLOPE = 20
TOP_SLOPE = 41
SIDE_SLOPE = 63
# A wall has less than this share of top, and its vessel less than this share that is level.
WALL_TOP = 0.25
VESSEL_LEVEL = 0.15
# It reaches the vessel's rim, to within this share of its height.
RIM_SLACK = 0.15
# Seen from above, its median point is within this many radii of the vessel's centre. A neighbour's is about two.
VESSEL_RADII = 1.3
# A brim has less than these shares of side and of level top, and is lower than this share of its object.
BRIM_SIDE = 0.1
BRIM_LEVEL = 0.3
BRIM_HEIGHT = 0.5


def join_shells(labels: np.ndarray, smoothed: np.ndarray, patch: Patch, surface: Surface) -> np.ndarray:
    """A shell joins only the owner that is most like it, so it never bridges two objects. `smoothed` holds points."""
    slopes = _slopes(smoothed, surface)
    owners: dict[int, list[tuple[float, int]]] = {}
    for owner, part, _ in near_pairs(parts_of(labels, patch, surface), HIDDEN_GAP):
        if part.contrast(owner) > CONTRAST:
            continue
        mask, owner_mask = labels == part.label, labels == owner.label
        if not _continues(mask, owner_mask, patch.colour):
            continue
        own, owners_slopes = slopes[_inner(mask)], slopes[_inner(owner_mask)]
        is_shell = _is_brim(part, owner, own) or _is_wall(part, owner, own, owners_slopes)
        if is_shell and owner.distance(part) < (HIDDEN_GAP if _is_scrap(part, owner) else GAP):
            owners.setdefault(part.label, []).append((part.contrast(owner), owner.label))
    return joined(labels, [(label, min(candidates)[1]) for label, candidates in owners.items()])


def _continues(mask: np.ndarray, owner_mask: np.ndarray, colour: np.ndarray) -> bool:
    """Whether the two share a long seam, which their colours do not show."""
    seam, outline = mask & dilated(owner_mask, REACH), mask & ~eroded(mask, 1)
    if np.count_nonzero(seam & outline) <= SEAM_SHARE * np.count_nonzero(outline):
        return False
    step = colour[seam].mean(axis=0) - colour[owner_mask & dilated(mask, REACH)].mean(axis=0)
    return bool(lengths(step * CHANNEL_WEIGHTS) < SEAM_CONTRAST)


def _is_scrap(part: Part, owner: Part) -> bool:
    return part.area < SCRAP_SHARE * owner.area


def _is_brim(part: Part, owner: Part, slopes: np.ndarray) -> bool:
    """Whether it is a low, sloping sheet, with no sides to stand on."""
    return bool(
        part.top < BRIM_HEIGHT * owner.top
        and np.mean(slopes > SIDE_SLOPE) < BRIM_SIDE
        and np.mean(slopes < LEVEL_SLOPE) < BRIM_LEVEL
    )


def _is_wall(part: Part, owner: Part, slopes: np.ndarray, owners_slopes: np.ndarray) -> bool:
    """Whether it is a sheet with no top, which takes up the same ground as an owner with no lid."""
    centre, radius = cv2.minEnclosingCircle(owner.plan)
    return bool(
        np.mean(slopes < TOP_SLOPE) < WALL_TOP
        and np.mean(owners_slopes < LEVEL_SLOPE) < VESSEL_LEVEL
        and (abs(part.top - owner.top) < RIM_SLACK * owner.top or _is_scrap(part, owner))
        and np.median(lengths(part.plan - centre)) < VESSEL_RADII * radius
    )


def _slopes(points: np.ndarray, surface: Surface) -> np.ndarray:
    """(height, width) degrees between the table and what each pixel shows."""
    down, across = (np.roll(points, REACH, axis) - np.roll(points, -REACH, axis) for axis in (0, 1))
    normals = np.cross(down, across)
    cosines = np.abs(normals @ surface.normal) / np.maximum(lengths(normals), 1e-12)
    return np.degrees(np.arccos(np.minimum(cosines, 1)))


def _inner(mask: np.ndarray) -> np.ndarray:
    """The pixels whose slope owes nothing to what is beside the mask, or all of them if it is too thin to have any."""
    inner = eroded(mask, REACH)
    return inner if inner.any() else mask
