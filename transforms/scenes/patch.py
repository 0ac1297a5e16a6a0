"""The part of a frame that shows things on the table, resampled so that its pixels have a known size."""

from dataclasses import dataclass

import cv2
import numpy as np

from wordsight.transforms.scenes.grids import lab, resampled, shrunk_to
from wordsight.transforms.scenes.table import Table

# Metres across a pixel, unless the noise is larger. Depth cameras resolve nothing finer.
PIXEL = 0.002
# A larger patch gets coarser pixels, which bounds the time.
MOST_PIXELS = 90_000
# What is lower than this many metres, or this many times the noise, cannot be told from the table.
LOWEST = 0.006
LOWEST_IN_NOISE = 3.5
# An object's top is this many times as high as that, on this many pixels of the coarse grid.
CLEARLY = 1.3
FEWEST_PIXELS = 3
# Metres above the table, and beyond its outline, within which objects are sought.
HIGHEST = 0.6
OVERHANG = 0.1
# Pixels of the coarse grid that are kept around the objects.
MARGIN = 4
# The standard deviation of normal noise, over its median size.
DEVIATION_PER_MEDIAN = 1.48


@dataclass(frozen=True)
class Patch:
    window: tuple[slice, slice]  # where it is in the frame
    colour: np.ndarray  # (height, width, 3) uint8 Lab
    points: np.ndarray  # (height, width, 3)
    heights: np.ndarray  # (height, width), metres above the table
    raised: np.ndarray  # (height, width) bool, True on what may be an object
    pixel: float  # metres across a pixel, at the objects' median depth
    noise: float  # metres, the standard deviation of the table's heights


def cut_patch(colour: np.ndarray, points: np.ndarray, coarse: np.ndarray, table: Table, focal: float) -> Patch | None:
    """None if nothing rises from the table. `coarse` is `points` on a coarse grid."""
    heights = table.surface.heights(coarse)
    on_table = (coarse[..., 2] > 0) & table.surface.holds(coarse)
    noise = DEVIATION_PER_MEDIAN * float(np.median(np.abs(heights[on_table])))
    raised = _without_ripples(_raised(coarse, heights, table, noise), heights, noise)
    if not raised.any():
        return None

    window = _window(raised, points.shape)
    full = points[window].shape
    frame_pixel = float(np.median(coarse[raised][:, 2])) / focal
    shape = shrunk_to(full, min(full[0] * full[1] * (frame_pixel / max(PIXEL, noise)) ** 2, MOST_PIXELS))
    points = resampled(points[window], shape)
    heights = table.surface.heights(points)
    raised = _raised(points, heights, table, noise)
    return Patch(window, lab(colour[window], shape), points, heights, raised, frame_pixel * full[1] / shape[1], noise)


def lowest(noise: float) -> float:
    """The least height, in metres, that is not the table's."""
    return max(LOWEST, LOWEST_IN_NOISE * noise)


def _raised(points: np.ndarray, heights: np.ndarray, table: Table, noise: float) -> np.ndarray:
    raised = (points[..., 2] > 0) & (heights > lowest(noise)) & (heights < HIGHEST)
    raised[raised] = table.inset(points[raised]) > -OVERHANG
    return raised


def _without_ripples(raised: np.ndarray, heights: np.ndarray, noise: float) -> np.ndarray:
    count, lumps = cv2.connectedComponents(raised.view(np.uint8))
    high_pixels = np.bincount(lumps[raised & (heights > CLEARLY * lowest(noise))], minlength=count)
    return (high_pixels >= FEWEST_PIXELS)[lumps]


def _window(raised: np.ndarray, shape: tuple[int, ...]) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(raised.view(np.uint8))
    down, across = shape[0] / raised.shape[0], shape[1] / raised.shape[1]
    rows = slice(int(max(top - MARGIN, 0) * down), int((top + height + MARGIN) * down))
    columns = slice(int(max(left - MARGIN, 0) * across), int((left + width + MARGIN) * across))
    return rows, columns
