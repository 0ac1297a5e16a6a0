"""From a frame's pixels to what the networks take. Extraction, fine-tuning and `look` all come through here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

from wordsight.schemas.spec import EncoderSpec
from wordsight.transforms.images import colour, depth
from wordsight.transforms.images.pixels import Pixels

T = TypeVar("T")


@dataclass(frozen=True)
class Prepared:
    """One frame's images for the networks, and the statistics that are measured from its pixels."""

    colour: np.ndarray  # (side, side, 3) uint8, where side is the encoder's size and border together
    depth: np.ndarray | None  # the same
    histogram: np.ndarray  # (HISTOGRAM_WIDTH,)
    size: np.ndarray  # (SIZE_WIDTH,), and zeros without depth


def prepare(pixels: Pixels, settings: EncoderSpec) -> Prepared:
    crop, _ = pixels.cropped()
    side = settings.size + settings.border
    colour_image = square(crop.colour, side)
    histogram = colour.histogram(crop.colour)
    if crop.depth is None or settings.depth == "none":
        return Prepared(colour_image, None, histogram, np.zeros(depth.SIZE_WIDTH))

    focal_length = crop.focal_length or settings.focal_length
    depth_image = depth.jet(crop.depth) if settings.depth == "jet" else depth.normals(crop.depth, focal_length)
    size = depth.size(crop.depth, crop.object_box(), focal_length)
    return Prepared(colour_image, square(depth_image, side), histogram, size)


def prepare_all(items: Iterable[T], read: Callable[[T], Pixels], settings: EncoderSpec) -> list[Prepared]:
    return [prepare(read(item), settings) for item in items]


def square(image: np.ndarray, side: int) -> np.ndarray:
    """Scale the long side and repeat the borders, so that the object keeps its shape."""
    height, width = image.shape[:2]
    scale = side / max(height, width)
    new_height = max(round(height * scale), 1)
    new_width = max(round(width * scale), 1)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    scaled = cv2.resize(image, (new_width, new_height), interpolation=interpolation)

    top = (side - new_height) // 2
    bottom = side - new_height - top
    left = (side - new_width) // 2
    right = side - new_width - left
    return cv2.copyMakeBorder(scaled, top, bottom, left, right, cv2.BORDER_REPLICATE)
