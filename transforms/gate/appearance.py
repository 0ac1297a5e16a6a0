"""Whether new frames look like the earlier ones. A model fits a change of unit or of colour order without complaint."""

from dataclasses import dataclass

import numpy as np

from wordsight.transforms.images import depth
from wordsight.transforms.images.pixels import Pixels

# An object's longest side changes less than this between views, and any two units of depth differ by more.
SIZE_FACTOR = 1.6
# New objects may be larger or farther than the rest. They are rarely both by this much, unless the unit has changed.
UNIT_FACTOR = 2.5
# Distance between mean colours, in steps of 0 to 255.
COLOUR_SHIFT = 40


@dataclass(frozen=True)
class Appearance:
    colour: np.ndarray  # the object's mean red, green and blue
    distance: float | None  # millimetres
    size: float | None  # of its longest side, in millimetres

    @classmethod
    def of(cls, pixels: Pixels, focal_length: float) -> "Appearance":
        left, top, right, bottom = box = pixels.object_box()
        colour = pixels.colour[top:bottom, left:right].mean((0, 1))
        if pixels.depth is None:
            return cls(colour, None, None)
        distance = float(np.median(pixels.depth[pixels.depth > 0]))
        return cls(colour, distance, float(np.exp(depth.size(pixels.depth, box, focal_length).max())))


def size_ratio(before: Appearance, after: Appearance) -> float | None:
    """How many times as large an object has become, if that is more than a new view explains."""
    if not (before.size and after.size):
        return None
    ratio = after.size / before.size
    return ratio if max(ratio, 1 / ratio) > SIZE_FACTOR else None


def is_recoloured(before: Appearance, after: Appearance) -> bool:
    return bool(np.linalg.norm(after.colour - before.colour) > COLOUR_SHIFT)


def unit_ratio(earlier: list[Appearance], added: list[Appearance]) -> float | None:
    """How many times as far and as large new objects are than the earlier ones, if that suggests another unit."""
    typical_before, typical_after = _typical(earlier), _typical(added)
    if typical_before is None or typical_after is None:
        return None
    ratios = typical_after / typical_before
    return float(ratios.mean()) if (ratios > UNIT_FACTOR).all() or (ratios < 1 / UNIT_FACTOR).all() else None


def _typical(frames: list[Appearance]) -> np.ndarray | None:
    """The median distance and size."""
    measured = [(frame.distance, frame.size) for frame in frames if frame.distance and frame.size]
    return np.median(measured, axis=0) if measured else None
