"""A labelled area of the patch, summed up by a sample of its points."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import find_objects
from scipy.spatial import KDTree

from wordsight.transforms.scenes.grids import joined, lengths
from wordsight.transforms.scenes.patch import Patch
from wordsight.transforms.scenes.surface import Surface, largest_plane

SAMPLE = 300
# Parts are compared in pairs, so only this many of the largest are looked at.
MOST_PARTS = 80
# A part's top is this percentile of its heights, and its bottom is as far from the other end.
TOP = 97
# The weights of Lab's channels. Lightness counts for less, because it changes with the shading.
CHANNEL_WEIGHTS = (0.4, 1, 1)


@dataclass(frozen=True)
class Part:
    label: int
    area: float  # square metres, as shown to the camera
    thickness: float  # metres across the largest disc that fits in its mask
    bottom: float  # metres above the table
    top: float
    colour: np.ndarray  # (3,) weighted Lab
    pixels: np.ndarray  # (n, 2) rows and columns of the sample
    points: np.ndarray  # (n, 3)
    heights: np.ndarray  # (n,)
    plan: np.ndarray  # (n, 2), seen from above

    @cached_property
    def face(self) -> Surface | None:
        return largest_plane(self.points)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    def distance(self, other: "Part") -> float:
        """Metres between the nearest points of the two."""
        return float(self.tree.query(other.points)[0].min())

    def contrast(self, other: "Part") -> float:
        """Levels between the two mean colours."""
        return float(lengths(self.colour - other.colour))


def parts_of(labels: np.ndarray, patch: Patch, surface: Surface) -> list[Part]:
    """Largest first."""
    areas, windows = np.bincount(labels.ravel()), find_objects(labels)
    largest = [label for label in np.argsort(-areas, kind="stable") if label and areas[label]][:MOST_PARTS]
    return [_part(int(label), windows[label - 1], labels, patch, surface) for label in largest]


def near_pairs(parts: list[Part], reach: float) -> Iterator[tuple[Part, Part, float]]:
    """The larger part, the smaller, and the metres between their bounding boxes, wherever that is within reach."""
    if not parts:
        return
    lows = np.array([part.points.min(axis=0) for part in parts])
    highs = np.array([part.points.max(axis=0) for part in parts])
    gaps = lengths(np.maximum(np.maximum(lows[:, None] - highs, lows - highs[:, None]), 0))
    for larger, smaller in np.argwhere(np.triu(gaps < reach, 1)):
        yield parts[larger], parts[smaller], float(gaps[larger, smaller])


def joined_to_owners(labels: np.ndarray, links: list[tuple[Part, Part]]) -> np.ndarray:
    """Each link is a part and a possible owner. A part joins only the one most like it, so it never bridges two."""
    owners: dict[int, list[tuple[float, int]]] = {}
    for part, owner in links:
        owners.setdefault(part.label, []).append((part.contrast(owner), owner.label))
    return joined(labels, [(label, min(candidates)[1]) for label, candidates in owners.items()])


def _part(label: int, window: tuple[slice, slice], labels: np.ndarray, patch: Patch, surface: Surface) -> Part:
    mask = labels[window] == label
    pixels = np.argwhere(mask) + (window[0].start, window[1].start)
    sample = pixels[np.random.default_rng(0).permutation(len(pixels))[:SAMPLE]]
    points, heights = patch.points[*sample.T], patch.heights[*sample.T]
    radius = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 3).max()
    return Part(
        label=label,
        area=len(pixels) * patch.pixel**2,
        thickness=2 * radius * patch.pixel,
        bottom=float(np.percentile(heights, 100 - TOP)),
        top=float(np.percentile(heights, TOP)),
        colour=patch.colour[*sample.T].mean(axis=0) * CHANNEL_WEIGHTS,
        pixels=sample,
        points=points,
        heights=heights,
        plan=surface.plan(points),
    )
