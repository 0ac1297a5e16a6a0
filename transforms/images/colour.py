"""A small histogram of an object's colours, which pretrained features partly learn to ignore."""

import cv2
import numpy as np

HUES = 12
GREYS = 4
HISTOGRAM_WIDTH = HUES + GREYS
# A crop is scaled to this many pixels a side before they are counted.
SIDE = 32

# The middle of a crop is the object, so it counts for most. The weights, one for each pixel, sum to 1.
_BELL = np.exp(-0.5 * (np.linspace(-2, 2, SIDE, dtype=np.float32)) ** 2)
_PIXEL_WEIGHTS = np.outer(_BELL, _BELL).ravel() / _BELL.sum() ** 2


def histogram(colour: np.ndarray) -> np.ndarray:
    """(HISTOGRAM_WIDTH,), from (height, width, 3) uint8 RGB.

    Vivid pixels are counted by hue, and dull or dark ones, whose hue is noise, by brightness. The square root keeps
    the commonest colour from hiding the others.
    """
    small = cv2.resize(colour, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    degrees, saturation, brightness = cv2.cvtColor(small, cv2.COLOR_RGB2HSV).reshape(-1, 3).T
    # A pixel is fully vivid from half saturation and a quarter of full brightness.
    vividness = np.minimum(saturation * 2, 1) * np.minimum(brightness * 4, 1)
    hues = _soft_bins(degrees * (HUES / 360), _PIXEL_WEIGHTS * vividness, HUES)
    greys = _soft_bins(brightness * (GREYS - 1), _PIXEL_WEIGHTS * (1 - vividness), GREYS)
    return np.sqrt(np.concatenate([hues, greys]))


def _soft_bins(position: np.ndarray, weight: np.ndarray, bins: int) -> np.ndarray:
    """Shares each weight between the bins on either side of its position. After the last bin comes the first."""
    fraction, whole = np.modf(position)
    lower_bin = whole.astype(np.intp) % bins
    upper_bin = (lower_bin + 1) % bins
    in_lower = np.bincount(lower_bin, weight * (1 - fraction), minlength=bins)
    in_upper = np.bincount(upper_bin, weight * fraction, minlength=bins)
    return in_lower + in_upper
