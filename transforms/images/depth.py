"""Depth as an image that a pretrained network can read, and as a size.

Each function takes (height, width) millimetres, with 0 where there is no reading. Focal lengths are in pixels.
"""

import cv2
import numpy as np

from wordsight.transforms.images.pixels import Box

SIZE_WIDTH = 2
# A pixel is filled in if readings make up more than this share of its surroundings.
LEAST_SUPPORT = 0.1


def jet(depth: np.ndarray) -> np.ndarray:
    """(height, width, 3) uint8 RGB: near is red and far is blue. Missing readings are black, and set no scale."""
    has_reading = depth > 0
    near = far = 0.0
    if has_reading.any():
        near = float(depth[has_reading].min())
        far = float(depth.max())
    levels_in_a_millimetre = 255 / max(far - near, 1)
    nearness = np.clip((far - depth) * levels_in_a_millimetre, 0, 255).round().astype(np.uint8)
    image = cv2.cvtColor(cv2.applyColorMap(nearness, cv2.COLORMAP_JET), cv2.COLOR_BGR2RGB)
    image[~has_reading] = 0
    return image


def normals(depth: np.ndarray, focal_length: float) -> np.ndarray:
    """(height, width, 3) uint8: each unit surface normal's x, y and z, with -1 as 0 and 1 as 255.

    Small holes are filled from their edges, and large ones are black.
    """
    sigma = 1.5 * focal_length / 570  # about 2 mm at arm's length, which hides a sensor's depth steps
    # Dividing by the share of pixels that have readings makes the blur a mean of those alone.
    support = cv2.GaussianBlur((depth > 0).astype(np.float32), (0, 0), sigma)
    smooth = cv2.GaussianBlur(depth.astype(np.float32), (0, 0), sigma) / np.maximum(support, 1e-9)

    # The normal is (-slope across, -slope down, 1), here times a pixel's width. Sobel's kernel gives 8 times a slope.
    x = cv2.Sobel(smooth, cv2.CV_32F, dx=1, dy=0, scale=-1 / 8, borderType=cv2.BORDER_REPLICATE)
    y = cv2.Sobel(smooth, cv2.CV_32F, dx=0, dy=1, scale=-1 / 8, borderType=cv2.BORDER_REPLICATE)
    z = smooth / np.float32(focal_length)  # a pixel's width in millimetres
    scale = 127.5 / np.sqrt(x * x + y * y + z * z + 1e-12)
    channels = [(component * scale + 127.5).astype(np.uint8) for component in (x, y, z)]
    is_hole = support <= LEAST_SUPPORT
    for channel in channels:
        channel[is_hole] = 0
    return cv2.merge(channels)


def size(depth: np.ndarray, box: Box, focal_length: float) -> np.ndarray:
    """(SIZE_WIDTH,): the logs of the object's width and height in millimetres.

    Its distance is read from the middle of its box, since the corners may show the background.
    """
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    middle = depth[top + height // 4 : bottom - height // 4, left + width // 4 : right - width // 4]
    readings = middle if middle.any() else depth
    distance = np.median(readings[readings > 0])
    return np.log(np.array([width, height]) * distance / focal_length)
