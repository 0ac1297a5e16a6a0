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
    colour: np.ndarray  # (side, side, 3) uint8, where side is the encoder's size and border together
    depth: np.ndarray | None  # the same
    histogram: np.ndarray
    size: np.ndarray  # zeros without depth


def prepare(pixels: Pixels, settings: EncoderSpec) -> Prepared:
    crop, _ = pixels.cropped()
    side = settings.size + settings.border
    coloured, size = None, np.zeros(depth.SIZE_WIDTH)
    if crop.depth is not None and settings.depth != "none":
        focal_length = crop.focal_length or settings.focal_length
        image = depth.jet(crop.depth) if settings.depth == "jet" else depth.normals(crop.depth, focal_length)
        coloured, size = square(image, side), depth.size(crop.depth, crop.object_box(), focal_length)
    return Prepared(square(crop.colour, side), coloured, colour.histogram(crop.colour), size)


def prepare_all(items: Iterable[T], read: Callable[[T], Pixels], settings: EncoderSpec) -> list[Prepared]:
    return [prepare(read(item), settings) for item in items]


def square(image: np.ndarray, side: int) -> np.ndarray:
    """Scale the long side and repeat the borders, so that the object keeps its shape."""
    scale = side / max(image.shape[:2])
    height, width = (max(round(length * scale), 1) for length in image.shape[:2])
    image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    top, left = (side - height) // 2, (side - width) // 2
    return cv2.copyMakeBorder(image, top, side - height - top, left, side - width - left, cv2.BORDER_REPLICATE)
