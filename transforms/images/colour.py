"""A small histogram of an object's colours, which pretrained features partly learn to ignore."""

import cv2
import numpy as np

HUES, GREYS, SIDE = 12, 4, 32
HISTOGRAM_WIDTH = HUES + GREYS

# The middle of a crop is the object, so it counts for most.
_BELL = np.exp(-0.5 * (np.linspace(-2, 2, SIDE, dtype=np.float32)) ** 2)
_CENTRE = np.outer(_BELL, _BELL).ravel() / _BELL.sum() ** 2


def histogram(colour: np.ndarray) -> np.ndarray:
    """Soft bins of hue for vivid pixels and of brightness for dull ones, square-rooted."""
    small = cv2.resize(colour, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    hue, saturation, value = cv2.cvtColor(small, cv2.COLOR_RGB2HSV).reshape(-1, 3).T
    vivid = np.minimum(saturation * 2, 1) * np.minimum(value * 4, 1)
    hues = _soft_bins(hue * (HUES / 360), _CENTRE * vivid, HUES)
    return np.sqrt(np.concatenate([hues, _soft_bins(value * (GREYS - 1), _CENTRE * (1 - vivid), GREYS)]))


def _soft_bins(position: np.ndarray, weight: np.ndarray, bins: int) -> np.ndarray:
    upper, lower = np.modf(position)
    index = lower.astype(np.intp)
    return np.bincount(index % bins, weight * (1 - upper), bins) + np.bincount((index + 1) % bins, weight * upper, bins)
