"""From a frame's pixels to what the networks take. Extraction, fine-tuning and `look` all come through here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from wordsight.schemas.spec import EncoderSpec
from wordsight.transforms.images import colour, depth
from wordsight.transforms.images.pixels import Pixels

BACKDROP = 200  # a light grey, like the plain surfaces that objects are photographed on
# Masks tend to cut an object's edge, so they are grown by this share of the crop's long side.
MASK_GROWTH = 0.02


@dataclass(frozen=True)
class Prepared:
    """One frame's images for the networks, and the statistics that are measured from its pixels."""

    colour: np.ndarray  # (side, side, 3) uint8, where side is the encoder's size and border together
    depth: np.ndarray | None  # the same, at the depth stream's size
    histogram: np.ndarray  # (HISTOGRAM_WIDTH,)
    size: np.ndarray  # (SIZE_WIDTH,), and zeros without depth


def prepare(pixels: Pixels, settings: EncoderSpec) -> Prepared:
    crop, _ = pixels.cropped()
    side = settings.size + settings.border
    colour_image = stretched(isolated(crop), side) if settings.text else square(crop.colour, side)
    histogram = colour.histogram(crop.colour)
    if crop.depth is None or settings.depth == "none":
        return Prepared(colour_image, None, histogram, np.zeros(depth.SIZE_WIDTH))

    focal_length = crop.focal_length or settings.focal_length
    depth_image = depth.jet(crop.depth) if settings.depth == "jet" else depth.normals(crop.depth, focal_length)
    size = depth.size(crop.depth, crop.object_box(), focal_length)
    depth_side = settings.depth_size + settings.border if settings.text else side
    return Prepared(colour_image, square(depth_image, depth_side), histogram, size)


def prepare_all[T](items: Iterable[T], read: Callable[[T], Pixels], settings: EncoderSpec) -> list[Prepared]:
    return [prepare(read(item), settings) for item in items]


def isolated(crop: Pixels) -> np.ndarray:
    """The colour with all but the object painted over, so that neither a neighbour nor the room lends it words."""
    if crop.mask is None:
        return crop.colour
    reach = 2 * round(MASK_GROWTH * max(crop.mask.shape)) + 1
    kept = cv2.dilate(crop.mask.astype(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach)))
    return np.where(kept[..., None] > 0, crop.colour, np.uint8(BACKDROP))


def stretched(image: np.ndarray, side: int) -> np.ndarray:
    """To a square, as an image-text model saw its images in training."""
    return np.asarray(Image.fromarray(image).resize((side, side), Image.Resampling.BILINEAR))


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
