"""How much of an object people might call by each basic colour's name.

The ranges are generous and overlap, since light and cameras differ. So a small share rules a name out, while a large
one proves little.
"""

from typing import NamedTuple

import cv2
import numpy as np

from wordsight.transforms.images.pixels import Pixels

MOST_PIXELS = 2000  # a sample of this many is enough for a share


class Shade(NamedTuple):
    """Ranges of hue in degrees, which may wrap round, and of saturation and value from 0 to 1."""

    hue: tuple[float, float] = (0, 360)
    saturation: tuple[float, float] = (0, 1)
    value: tuple[float, float] = (0, 1)


SHADES = {
    "red": Shade((320, 20), (0.3, 1), (0.08, 1)),
    "orange": Shade((5, 47), (0.3, 1), (0.25, 1)),
    "yellow": Shade((36, 75), (0.15, 1), (0.2, 1)),
    "green": Shade((60, 185), (0.1, 1), (0.05, 1)),
    "blue": Shade((155, 270), (0.06, 1), (0.05, 1)),
    "purple": Shade((235, 355), (0.1, 1), (0.03, 1)),
    "pink": Shade((280, 20), (0.1, 1), (0.35, 1)),
    "brown": Shade((335, 55), (0.12, 1), (0.05, 1)),
    "black": Shade(value=(0, 0.3)),
    "white": Shade(saturation=(0, 0.35), value=(0.4, 1)),
    "grey": Shade(saturation=(0, 0.35), value=(0.12, 0.95)),
}


def colour_shares(pixels: Pixels) -> np.ndarray:
    """For each of SHADES, the share of the object's pixels that lie in it."""
    if pixels.mask is None:
        left, top, right, bottom = pixels.object_box()
        colours = pixels.colour[top:bottom, left:right].reshape(-1, 3)
    else:
        colours = pixels.colour[pixels.mask]
    sample = colours[:: len(colours) // MOST_PIXELS + 1].astype(np.float32) / 255
    hue, saturation, value = cv2.cvtColor(sample[None], cv2.COLOR_RGB2HSV)[0].T
    inside = [
        _within(hue, shade.hue) & _within(saturation, shade.saturation) & _within(value, shade.value)
        for shade in SHADES.values()
    ]
    return np.mean(inside, axis=1)


def _within(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    low, high = limits
    return (values >= low) & (values <= high) if low < high else (values >= low) | (values <= high)
