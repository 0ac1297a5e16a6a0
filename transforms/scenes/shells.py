"""Joining thin shells to the objects whose colour they continue: a stretch of a mug's wall, or a cap's brim.

A shell has no level top. It also has no sides to stand on, or no ground of its own, so it cannot be an object itself.
"""

import cv2
import numpy as np

from wordsight.transforms.scenes.bodies import fit_round
from wordsight.transforms.scenes.grids import dilated, eroded, lengths
from wordsight.transforms.scenes.part import CHANNEL_WEIGHTS, Part, joined_to_owners, near_pairs, parts_of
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
# A shell, and a vessel, are level on less than these shares of what they show. More would be a lid.
SHELL_LEVEL = 0.3
VESSEL_LEVEL = 0.15
# A brim has less than this share of side, and is lower than this share of its object.
BRIM_SIDE = 0.1
BRIM_HEIGHT = 0.5
# A vessel's radius is at most this many times its half-width. Anything flatter has no axis to speak of.
FLATTEST = 1.5
# A stretch of wall is within this many radii of the axis, and has less than this share of top, unlike a ball in a bowl.
WALL_RADII = 1.2
WALL_TOP = 0.25
# More than this share of its height is beside its vessel, unlike that of a thing stacked on it.
WALL_BESIDE = 0.5
# A stretch of rim, with any handle, is between these radii from the axis. A like vessel that touches is beyond two.
RIM_RADII = (1, 1.8)
# It is level with its vessel's top, to within this share of the vessel's height.
RIM_SLACK = 0.15
# It hangs clear of the table by this share of that height, unlike a cup that stands before a pot.
RIM_CLEARANCE = 0.22


def join_shells(labels: np.ndarray, smoothed: np.ndarray, patch: Patch, surface: Surface) -> np.ndarray:
    """`smoothed` is the patch's points with less noise, from which slopes can be read."""
    links = []
    for owner, part, _ in near_pairs(parts_of(labels, patch, surface), HIDDEN_GAP):
        gap = HIDDEN_GAP if part.area < SCRAP_SHARE * owner.area else GAP
        if part.contrast(owner) > CONTRAST:
            continue
        mask, owner_mask = labels == part.label, labels == owner.label
        if not _continues(mask, owner_mask, patch.colour) or owner.distance(part) > gap:
            continue
        if _is_shell(part, owner, _slopes(mask, smoothed, surface), _slopes(owner_mask, smoothed, surface)):
            links.append((part, owner))
    return joined_to_owners(labels, links)


def _continues(mask: np.ndarray, owner_mask: np.ndarray, colour: np.ndarray) -> bool:
    """Whether the two share a long seam, which their colours do not show."""
    seam, outline = mask & dilated(owner_mask, REACH), mask & ~eroded(mask, 1)
    if np.count_nonzero(seam & outline) <= SEAM_SHARE * np.count_nonzero(outline):
        return False
    step = colour[seam].mean(axis=0) - colour[owner_mask & dilated(mask, REACH)].mean(axis=0)
    return bool(lengths(step * CHANNEL_WEIGHTS) < SEAM_CONTRAST)


def _is_shell(part: Part, owner: Part, slopes: np.ndarray, owner_slopes: np.ndarray) -> bool:
    if np.mean(slopes < LEVEL_SLOPE) > SHELL_LEVEL:
        return False
    if _is_brim(part, owner, slopes):
        return True
    if np.mean(owner_slopes < LEVEL_SLOPE) > VESSEL_LEVEL:
        return False
    radii = _radii_from_axis(part, owner)
    return _is_wall(part, owner, slopes, radii) or _is_rim(part, owner, radii)


def _is_brim(part: Part, owner: Part, slopes: np.ndarray) -> bool:
    return bool(part.top < BRIM_HEIGHT * owner.top and np.mean(slopes > SIDE_SLOPE) < BRIM_SIDE)


def _is_wall(part: Part, owner: Part, slopes: np.ndarray, radii: float) -> bool:
    beside = (part.heights > owner.bottom) & (part.heights < owner.top)
    return bool(radii < WALL_RADII and np.mean(slopes < TOP_SLOPE) < WALL_TOP and beside.mean() > WALL_BESIDE)


def _is_rim(part: Part, owner: Part, radii: float) -> bool:
    return (
        RIM_RADII[0] < radii < RIM_RADII[1]
        and abs(part.top - owner.top) < RIM_SLACK * owner.top
        and part.bottom > RIM_CLEARANCE * owner.top
    )


def _radii_from_axis(part: Part, owner: Part) -> float:
    """The part's median distance from the owner's upright axis, over the owner's own. Infinite if it has no axis."""
    axis, _ = fit_round(owner.plan.astype(float), owner.heights)
    radius = np.median(lengths(owner.plan - axis))
    _, half_width = cv2.minEnclosingCircle(owner.plan)
    if not 0 < radius < FLATTEST * half_width:
        return np.inf
    return float(np.median(lengths(part.plan - axis)) / radius)


def _slopes(mask: np.ndarray, points: np.ndarray, surface: Surface) -> np.ndarray:
    """Degrees between the table and what the mask shows, away from its outline unless it is too thin for that."""
    inner = eroded(mask, REACH)
    rows, columns = np.nonzero(inner if inner.any() else mask)
    padded = np.pad(points, ((REACH, REACH), (REACH, REACH), (0, 0)), mode="edge")
    down = padded[rows + 2 * REACH, columns + REACH] - padded[rows, columns + REACH]
    across = padded[rows + REACH, columns + 2 * REACH] - padded[rows + REACH, columns]
    normals = np.cross(down, across)
    cosines = np.abs(normals @ surface.normal) / np.maximum(lengths(normals), 1e-12)
    return np.degrees(np.arccos(np.minimum(cosines, 1)))
