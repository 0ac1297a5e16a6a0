"""Joining parts of an object that share no smooth seam."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import cv2
import numpy as np
from scipy.spatial import KDTree

from wordsight.transforms.scenes.grids import groups, lengths
from wordsight.transforms.scenes.patch import Patch
from wordsight.transforms.scenes.surface import Surface, largest_plane

SAMPLE = 300
NEAR = 0.03
SAME_TOP = 0.015
ROUND = 0.006
THIN = 0.03
TALIKE = 15
TAREA = 0.004
ALIKE = 12
FLAT = 0.004
SHARED = 0.35
SEEN = 0.05
HIDDEN = 0.2
HUE = 30
FRAGMENT = 0.0012
RATIO = 0.2
TOUCH = 0.015
LOG = None


@dataclass(frozen=True)
class Part:
    label: int
    area: float
    pixels: np.ndarray
    points: np.ndarray
    heights: np.ndarray
    plan: np.ndarray
    colour: np.ndarray
    top: float

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    @cached_property
    def face(self) -> Surface | None:
        return largest_plane(self.points)


def join_parts(labels: np.ndarray, patch: Patch, surface: Surface) -> np.ndarray:
    parts = _parts(labels, patch, surface)
    links = [(0, 0)]
    for one, other in combinations(parts, 2):
        if _gap(one, other) > HIDDEN:
            continue
        if _one_vessel(one, other, surface) or _one_face(one, other, patch, labels):
            links.append((one.label, other.label))
    labels = groups(labels.max() + 1, *np.transpose(links))[labels]
    parts = _parts(labels, patch, surface)
    links = [(0, 0)]
    for part in parts:
        thin = (
            2 * cv2.distanceTransform((labels == part.label).view(np.uint8), cv2.DIST_L2, 3).max() * patch.pixel < THIN
        )
        near = []
        for o in parts:
            if o.area <= part.area or _gap(part, o) > TOUCH:
                continue
            diff = lengths(part.colour - o.colour)
            if (part.area < FRAGMENT and part.area < RATIO * o.area) or (thin and diff < TALIKE and part.area < TAREA):
                if _distance(part, o) < TOUCH:
                    near.append((diff, o.label))
        if near:
            links.append((part.label, min(near)[1]))
    return groups(labels.max() + 1, *np.transpose(links))[labels]


def _parts(labels: np.ndarray, patch: Patch, surface: Surface) -> list[Part]:
    parts = []
    for label in np.unique(labels[labels > 0]):
        own = np.flatnonzero(labels == label)
        rows, columns = np.divmod(np.random.default_rng(0).permutation(own)[:SAMPLE], labels.shape[1])
        points, heights = patch.points[rows, columns], patch.heights[rows, columns]
        colour = patch.colour[rows, columns].mean(axis=0) * (0.4, 1, 1)
        pixels = np.stack([columns, rows], axis=1)
        area = len(own) * patch.pixel**2
        parts.append(
            Part(label, area, pixels, points, heights, surface.plan(points), colour, np.percentile(heights, 97))
        )
    return parts


def _gap(one: Part, other: Part) -> float:
    gaps = np.maximum(one.points.min(0) - other.points.max(0), other.points.min(0) - one.points.max(0))
    return float(lengths(np.maximum(gaps, 0)))


def _distance(one: Part, other: Part) -> float:
    return float(other.tree.query(one.points)[0].min())


def _one_vessel(one: Part, other: Part, surface: Surface) -> bool:
    if _gap(one, other) > NEAR:
        return False
    level = abs(one.top - other.top) < SAME_TOP
    alike = lengths(one.colour - other.colour) < ALIKE
    if not level and not alike:
        return False
    plan, heights = np.vstack([one.plan, other.plan]).astype(float), np.concatenate([one.heights, other.heights])
    middle = plan.mean(axis=0)
    plan, heights = plan - middle, heights - heights.mean()
    terms = np.column_stack([2 * plan, np.ones(len(plan)), heights, heights**2])
    solution = np.linalg.lstsq(terms, lengths(plan) ** 2)[0]
    centre = solution[:2]
    radii = lengths(plan - centre)
    slopes = np.hypot(2 * radii, solution[3] + 2 * solution[4] * heights)
    errors = np.abs(lengths(plan) ** 2 - terms @ solution) / np.maximum(slopes, 1e-6)
    split = len(one.plan)
    error = max(np.percentile(own, 70) for own in np.split(errors, [split]))
    away = (middle + centre) / max(lengths(middle + centre), 1e-6)
    behind = [np.mean(own > 0) for own in np.split((plan - centre) @ away, [split])]
    if LOG is not None:
        LOG.append(
            (
                "v",
                one.label,
                other.label,
                one.area,
                other.area,
                error,
                radii.max(),
                *behind,
                one.top - other.top,
                lengths(one.colour - other.colour),
            )
        )
    return bool(error < ROUND and radii.max() < 0.2 and max(behind) > 0.4)


def _one_face(one: Part, other: Part, patch: Patch, labels: np.ndarray) -> bool:
    if lengths(one.colour - other.colour) > HUE:
        return False
    large, small = (one, other) if one.area > other.area else (other, one)
    if large.face is None:
        return False
    both = [part.points[np.abs(large.face.heights(part.points)) < 2 * FLAT] for part in (large, small)]
    if len(both[1]) < max(SHARED * len(small.points), 10) or len(both[0]) < SHARED * len(large.points):
        return False
    from wordsight.transforms.scenes.surface import fit_plane

    face = fit_plane(np.vstack(both))
    held = [np.abs(face.heights(part.points)) < FLAT for part in (large, small)]
    if min(own.mean() for own in held) < SHARED:
        return False
    starts, ends = large.pixels[held[0]], small.pixels[held[1]]
    count = min(len(starts), len(ends))
    along = np.linspace(0, 1, 20)[:, None, None]
    columns, rows = np.rint(starts[:count] * along + ends[:count] * (1 - along)).astype(int).reshape(-1, 2).T
    between = ~np.isin(labels[rows, columns], (one.label, other.label))
    points = patch.points[rows[between], columns[between]]
    over = face.heights(points[points[:, 2] > 0])
    front, behind = np.sum(over > FLAT) / len(rows), np.sum(over < -2 * FLAT) / len(rows)
    if LOG is not None:
        LOG.append(
            (
                "f",
                one.label,
                other.label,
                one.area,
                other.area,
                held[0].mean(),
                held[1].mean(),
                front,
                behind,
                one.top - other.top,
                lengths(one.colour - other.colour),
            )
        )
    return bool(front > 0.1 and behind < SEEN and abs(one.top - other.top) < SAME_TOP)
