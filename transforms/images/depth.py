"""Depth as an image that a pretrained network can read, and as a size."""

import cv2
import numpy as np

from wordsight.transforms.images.pixels import Box

SIZE_WIDTH = 2


def jet(depth: np.ndarray) -> np.ndarray:
    """Near is red and far is blue. Missing readings are black, and stay out of the scaling."""
    valid = depth > 0
    near, far = (float(depth[valid].min()), float(depth.max())) if valid.any() else (0, 0)
    nearness = np.clip((far - depth) * (255 / max(far - near, 1)), 0, 255).round().astype(np.uint8)
    return cv2.applyColorMap(nearness, cv2.COLORMAP_JET)[..., ::-1] * valid[..., None]


def normals(depth: np.ndarray, focal_length: float) -> np.ndarray:
    """Unit surface normals as colours. Small holes are filled from their edges; large ones are black."""
    sigma = 1.5 * focal_length / 570  # about 2 mm at arm's length, which hides a sensor's depth steps
    support = cv2.GaussianBlur((depth > 0).astype(np.float32), (0, 0), sigma)
    smooth = cv2.GaussianBlur(depth.astype(np.float32), (0, 0), sigma) / np.maximum(support, 1e-9)
    dx, dy = (cv2.Sobel(smooth, -1, *axis, scale=-1 / 8, borderType=cv2.BORDER_REPLICATE) for axis in ((1, 0), (0, 1)))
    pitch = smooth / np.float32(focal_length)  # millimetres a pixel
    scale = 127.5 / np.sqrt(dx * dx + dy * dy + pitch * pitch + 1e-12)
    known = support > 0.1
    return cv2.merge([(axis * scale + 127.5).astype(np.uint8) * known for axis in (dx, dy, pitch)])


def size(depth: np.ndarray, box: Box, focal_length: float) -> np.ndarray:
    """The logs of the object's width and height in millimetres."""
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    middle = depth[top + height // 4 : bottom - height // 4, left + width // 4 : right - width // 4]
    readings = middle if middle.any() else depth
    return np.log(np.array([width, height]) * np.median(readings[readings > 0]) / focal_length)
