"""The part of a frame that shows things on the table, resampled so that its pixels have a known size."""

from dataclasses import dataclass

import cv2
import numpy as np

from wordsight.transforms.scenes.grids import resampled, scaled
from wordsight.transforms.scenes.table import Table

# Metres across a pixel. Depth cameras resolve nothing finer.
PIXEL = 0.002
# A larger patch gets coarser pixels, which bounds the time.
MOST_PIXELS = 90_000
# Metres above the table: what is lower cannot be told from it, and what is higher is not on it.
LOWEST = 0.008
NOISES = 3.5
HIGHEST = 0.6
# Metres by which an object may overhang the table.
OVERHANG = 0.1
# Pixels of the coarse grid that are kept around the objects.
MARGIN = 4


@dataclass(frozen=True)
class Patch:
    window: tuple[slice, slice]  # where it is in the frame
    colour: np.ndarray  # (height, width, 3) uint8 Lab
    points: np.ndarray  # (height, width, 3)
    heights: np.ndarray  # (height, width), metres above the table
    raised: np.ndarray  # (height, width) bool, True on what may be an object
    pixel: float  # metres across a pixel, at the objects' median depth
    noise: float  # metres, the spread of the table's heights


def cut_patch(colour: np.ndarray, points: np.ndarray, coarse: np.ndarray, table: Table, focal: float) -> Patch | None:
    """None if nothing rises from the table. `coarse` is `points` on a coarse grid."""
    heights = table.surface.heights(coarse)
    on_table = (coarse[..., 2] > 0) & table.surface.holds(coarse)
    noise = 1.48 * float(np.median(np.abs(heights[on_table]))) if on_table.any() else 0
    raised = _raised(coarse, heights, table, noise)
    _, lumps = cv2.connectedComponents(raised.view(np.uint8))
    tall = np.bincount(lumps[raised & (heights > 1.5 * lowest(noise))], minlength=lumps.max() + 1) >= 3
    raised = tall[lumps]
    if not raised.any():
        return None
    window = _window(raised, points.shape)
    native = float(np.median(coarse[raised][:, 2])) / focal
    area = points[window].size / 3
    scale = min(1, native / PIXEL, np.sqrt(MOST_PIXELS / area))
    shape = scaled(points[window].shape, scale)
    points = resampled(points[window], shape)
    colour = cv2.cvtColor(cv2.resize(colour[window], shape[::-1], interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2Lab)
    heights = table.surface.heights(points)
    return Patch(window, colour, points, heights, _raised(points, heights, table, noise), native / scale, noise)


def lowest(noise: float) -> float:
    return max(LOWEST, NOISES * noise)


def _raised(points: np.ndarray, heights: np.ndarray, table: Table, noise: float) -> np.ndarray:
    raised = (points[..., 2] > 0) & (heights > lowest(noise)) & (heights < HIGHEST)
    raised[raised] = table.inset(points[raised]) > -OVERHANG
    return raised


def _window(raised: np.ndarray, shape: tuple[int, ...]) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(raised.view(np.uint8))
    down, across = shape[0] / raised.shape[0], shape[1] / raised.shape[1]
    rows = slice(int(max(top - MARGIN, 0) * down), int((top + height + MARGIN) * down))
    return rows, slice(int(max(left - MARGIN, 0) * across), int((left + width + MARGIN) * across))
