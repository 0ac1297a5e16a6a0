"""Where a frame's objects are and how large: on their surface where there is depth, and else in the image."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from wordsight.schemas.camera import Camera
from wordsight.transforms.scenes.surface import Surface

FEWEST_POINTS = 10
LOWEST_POINT = 0.008  # metres above the surface; a box's lower points are the surface's own
TRIMMED = 1  # per cent of points at each end of an extent, since an outline's readings stray


@dataclass(frozen=True)
class Layout:
    """Each array has a row for each object. The last four are in metres if `has_depth`, and else in pixels."""

    boxes: np.ndarray  # left, top, right, bottom, in pixels
    centres: np.ndarray  # x, y, z in the camera's frame; NaN without depth
    metres: np.ndarray  # the longest side; NaN without depth
    ground: np.ndarray  # to the camera's right, and away from it. The camera stands at (0, 0).
    widths: np.ndarray  # the longest way across
    bottoms: np.ndarray
    tops: np.ndarray
    has_depth: bool

    @property
    def heights(self) -> np.ndarray:
        return self.tops - self.bottoms

    @property
    def sizes(self) -> np.ndarray:
        return np.maximum(self.widths, self.heights)


class _Extent(NamedTuple):
    centre: np.ndarray
    ground: np.ndarray
    width: float
    bottom: float
    top: float


def in_image(masks: np.ndarray, points: np.ndarray | None = None) -> Layout:
    """The picture is read as a table seen from one side, so that what is lower in it is nearer.

    `points` gives centres and sizes to objects that have depth but stand on no surface.
    """
    _, height, width = masks.shape
    left, top, right, bottom = (boxes := boxes_of(masks)).T.astype(float)
    ground = np.stack([(left + right - width) / 2, 2 * height - (top + 3 * bottom) / 4], axis=1)
    centres, metres = np.full((len(masks), 3), np.nan), np.full(len(masks), np.nan)
    for index, mask in enumerate(masks):
        if points is not None and len(own := points[mask & (points[..., 2] > 0)]):
            low, centres[index], high = np.percentile(own, [TRIMMED, 50, 100 - TRIMMED], axis=0)
            metres[index] = (high - low)[:2].max()
    return Layout(boxes, centres, metres, ground, right - left, height - bottom, height - top, False)


def on_surface(masks: np.ndarray, points: np.ndarray, surface: Surface, camera: Camera) -> Layout:
    """`points` is the frame's, from `Camera.points`."""
    boxes, axes = boxes_of(masks), _ground_axes(surface)
    # Boxes overlap, and what two of them share may be either's.
    unshared = masks & (masks.sum(0, dtype=np.uint8) == 1)
    extents = []
    for whole, mask, (left, top, right, bottom) in zip(masks, unshared, boxes, strict=True):
        mask = mask if 2 * np.count_nonzero(mask) > np.count_nonzero(whole) else whole
        own = _own_points(points[top:bottom, left:right], mask[top:bottom, left:right], surface, camera)
        if len(own) < FEWEST_POINTS:
            own = _standing_points((left, top, right, bottom), surface, camera)
        extents.append(_measure(own, surface, axes))
    centres, ground, widths, bottoms, tops = (np.array([extent[i] for extent in extents], float) for i in range(5))
    layout = Layout(
        boxes,
        centres.reshape(-1, 3),
        np.maximum(widths, tops - bottoms),
        ground.reshape(-1, 2),
        widths,
        bottoms,
        tops,
        True,
    )
    # A foot that is hidden or in shadow gives no readings, yet the object does not float.
    return replace(layout, bottoms=np.where(supports(layout).any(1), bottoms, 0))


def supports(layout: Layout) -> np.ndarray:
    """(objects, objects): whether the first lies on the second."""
    left, top, right, bottom = layout.boxes.T[:, :, None]  # columns, for the upper object
    overlap = np.minimum(right, right.T) - np.maximum(left, left.T)
    is_over = (2 * overlap > np.minimum(right - left, (right - left).T)) & (bottom + 3 >= top.T)
    bottoms, tops = layout.bottoms[:, None], layout.tops[:, None]
    is_raised = (bottoms > (bottoms.T + tops.T) / 2) & (tops > tops.T)
    if layout.has_depth:
        apart = np.linalg.norm(layout.ground[:, None] - layout.ground, axis=2)
        is_over &= apart < 0.55 * np.maximum(layout.widths[:, None], layout.widths)
    return is_over & is_raised


def boxes_of(masks: np.ndarray) -> np.ndarray:
    """(objects, 4): left, top, right and bottom, the last two just outside the mask."""
    bounds = np.array([cv2.boundingRect(mask.astype(np.uint8)) for mask in masks], int).reshape(-1, 4)
    return np.hstack([bounds[:, :2], bounds[:, :2] + bounds[:, 2:]])


def _ground_axes(surface: Surface) -> np.ndarray:
    """(3, 2): the directions along the surface that are to the camera's right, and away from it."""
    right = np.array([1.0, 0, 0]) - surface.normal[0] * surface.normal
    right /= max(float(np.linalg.norm(right)), 1e-9)
    return np.stack([right, np.cross(surface.normal, right)], axis=1)


def _own_points(points: np.ndarray, mask: np.ndarray, surface: Surface, camera: Camera) -> np.ndarray:
    """A mask's points, less the surface and whatever shows far behind or before the object's middle."""
    height, width = mask.shape
    is_own = mask & (points[..., 2] > 0) & (surface.heights(points) > LOWEST_POINT)
    middle = np.s_[height // 4 : height - height // 4, width // 4 : width - width // 4]
    readings = points[middle][is_own[middle], 2] if is_own[middle].any() else points[is_own, 2]
    if not readings.size:
        return points[is_own]
    distance = np.median(readings)
    reach = max(height, width) * distance / camera.fx
    return points[is_own & (np.abs(points[..., 2] - distance) < reach)]


def _standing_points(box: tuple[int, int, int, int], surface: Surface, camera: Camera) -> np.ndarray:
    """For glass or paper, which has no points of its own: its box's corners, where its foot meets the surface."""
    left, top, right, bottom = box
    pixels = np.array([(left, bottom), (right, bottom), (left, top), (right, top)])
    rays = np.column_stack([(pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy), np.ones(4)])
    descent = -rays[:2].mean(0) @ surface.normal
    return rays * surface.offset / max(descent, 0.05)


def _measure(points: np.ndarray, surface: Surface, axes: np.ndarray) -> _Extent:
    footprint = points @ axes
    turns = np.linspace(0, np.pi, 8, endpoint=False)
    low, high = np.percentile(footprint @ [np.cos(turns), np.sin(turns)], [TRIMMED, 100 - TRIMMED], axis=0)
    bottom, top = np.percentile(surface.heights(points), [TRIMMED, 100 - TRIMMED])
    ground = ((low + high) / 2)[[0, len(turns) // 2]]
    centre = axes @ ground + ((bottom + top) / 2 - surface.offset) * surface.normal
    return _Extent(centre, ground, max(float((high - low).max()), 1e-3), float(bottom), max(float(top), 1e-3))
