"""Joining the parts of one body that share no smooth seam: a bowl's inside and outside, or a half-hidden box's ends."""

import numpy as np

from wordsight.transforms.scenes.grids import joined, lengths
from wordsight.transforms.scenes.part import Part, near_pairs, parts_of
from wordsight.transforms.scenes.patch import Patch
from wordsight.transforms.scenes.surface import Surface, fit_plane

# Metres between the tops of two parts that are level.
LEVEL = 0.015

# Metres: the gap between a vessel's parts, its greatest radius, and how far its points may be from round.
VESSEL_GAP = 0.03
VESSEL_RADIUS = 0.2
ROUNDNESS = 0.006
# This percentile of each part's points must be so round.
ROUND_PERCENTILE = 70
# Levels of contrast between a vessel's parts, if they are not level.
VESSEL_CONTRAST = 12
# The share of one part that must lie beyond the axis. Only a hollow thing shows its far side.
FAR_SIDE = 0.4

# The metres of a face that may be hidden, and the levels of contrast between its ends.
HIDDEN_LENGTH = 0.2
FACE_CONTRAST = 30
# This share of each part, and this many points, must be within this many metres of the face.
FACE_SHARE = 0.35
FACE_POINTS = 10
FLATNESS = 0.004
# Of the lines between the parts, at least this share is hidden, and at most this share shows what is behind.
HIDDEN_SHARE = 0.1
OPEN_SHARE = 0.05
STEPS_ALONG = 20


def join_bodies(labels: np.ndarray, patch: Patch, surface: Surface) -> np.ndarray:
    links = [
        (large.label, small.label)
        for large, small, gap in near_pairs(parts_of(labels, patch, surface), HIDDEN_LENGTH)
        if (gap < VESSEL_GAP and _one_vessel(large, small)) or _one_face(large, small, labels, patch)
    ]
    return joined(labels, links)


def _one_vessel(one: Part, other: Part) -> bool:
    """Whether both lie on one hollow shape that is round about an upright axis."""
    if abs(one.top - other.top) > LEVEL and one.contrast(other) > VESSEL_CONTRAST:
        return False
    plan, heights = np.vstack([one.plan, other.plan]).astype(float), np.concatenate([one.heights, other.heights])
    centre, errors = fit_round(plan, heights)
    beyond = (plan - centre) @ centre > 0  # the camera is above the plan's origin
    split = [len(one.plan)]
    return bool(
        lengths(plan - centre).max() < VESSEL_RADIUS
        and max(own.mean() for own in np.split(beyond, split)) > FAR_SIDE
        and max(np.percentile(own, ROUND_PERCENTILE) for own in np.split(errors, split)) < ROUNDNESS
    )


def fit_round(plan: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The axis of the best shape whose squared radius is a quadratic in height, and each point's metres from it."""
    middle = plan.mean(axis=0)
    plan, heights = plan - middle, heights - heights.mean()
    terms = np.column_stack([2 * plan, np.ones(len(plan)), heights, heights**2])
    squares = lengths(plan) ** 2
    solution = np.linalg.lstsq(terms, squares)[0]
    centre, (linear, quadratic) = solution[:2], solution[3:]
    gradients = np.hypot(2 * lengths(plan - centre), linear + 2 * quadratic * heights)
    return middle + centre, np.abs(squares - terms @ solution) / np.maximum(gradients, 1e-6)


def _one_face(large: Part, small: Part, labels: np.ndarray, patch: Patch) -> bool:
    """Whether both lie on one flat face, which passes behind something else."""
    if abs(large.top - small.top) > LEVEL or large.contrast(small) > FACE_CONTRAST:
        return False
    face = _shared_face(large, small)
    if face is None:
        return False
    held = [np.abs(face.heights(part.points)) < FLATNESS for part in (large, small)]
    if min(own.mean() for own in held) < FACE_SHARE:
        return False

    count = min(own.sum() for own in held)
    lines = np.linspace(large.pixels[held[0]][:count], small.pixels[held[1]][:count], STEPS_ALONG)
    rows, columns = np.rint(lines).astype(int).reshape(-1, 2).T
    points, crossed = patch.points[rows, columns], labels[rows, columns]
    others = (crossed != large.label) & (crossed != small.label) & (points[:, 2] > 0)
    heights = face.heights(points)
    hidden, open_ = others & (heights > FLATNESS), others & (heights < -2 * FLATNESS)
    return bool(hidden.mean() > HIDDEN_SHARE and open_.mean() < OPEN_SHARE)


def _shared_face(large: Part, small: Part) -> Surface | None:
    """The larger part's main plane, fitted again to both, because its tilt is uncertain from one part alone."""
    if large.face is None:
        return None
    near = []
    for part in (large, small):
        near.append(part.points[np.abs(large.face.heights(part.points)) < 2 * FLATNESS])
        if len(near[-1]) < max(FACE_SHARE * len(part.points), FACE_POINTS):
            return None
    return fit_plane(np.vstack(near))
