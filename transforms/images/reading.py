"""From a user's files, Pillow images or arrays to clean pixels. Ingest and `look` both come through here."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image

from wordsight.schemas.config import InputConfig
from wordsight.transforms.images.distances import read_depth, with_readings
from wordsight.transforms.images.masks import opaque_part, read_mask, without_specks
from wordsight.transforms.images.pictures import Picture, Source, aligned, flat_share, turned
from wordsight.transforms.images.pixels import BadImage, Box, Pixels, decoding, rgb

ROLES = ("colour", "depth", "mask")
# A grey image that is darker than this throughout, and this flat, holds label numbers.
HIGHEST_LABEL, LABEL_FLATNESS = 63, 0.8
# The highest top byte that a camera of 10, 12 or 14 bits writes into a 16-bit file.
TOP_OF_14_BITS = 63
# How the label palette of Pascal VOC, DAVIS and labelme begins: black, then dark red.
LABEL_PALETTE = [0, 0, 0, 128, 0, 0]


@dataclass(frozen=True)
class Reading:
    pixels: Pixels  # upright, and not yet cropped
    refused: dict[str, str]  # by role, why the depth or mask was left out
    exact_files: dict[str, bytes]  # by role, the given files that a table may hold as they are


def read_pixels(sources: Mapping[str, Source | BadImage], settings: InputConfig, box: Box | None = None) -> Reading:
    """`sources` has colour, and any of depth and mask, each perhaps the error that fetching it gave.

    The object is where `box` says, or else the mask, or else the opaque part of a cut-out.
    Raises BadImage if the colour image cannot be used.
    """
    colour = _picture(sources["colour"])
    with decoding():
        shown, opaque = _read_colour(colour)
    pixels = Pixels(turned(shown, colour.turn))
    pictures = {"colour": colour}
    refused = {}

    def upright(role: str, plane: np.ndarray) -> np.ndarray:
        own_turn = pictures[role].turn
        return aligned(plane, pixels.colour, colour.turn) if own_turn is None else turned(plane, own_turn)

    if box is not None:
        pixels = pixels.with_mask(box_mask(box, pixels))
    elif "mask" in sources:
        try:
            pictures["mask"] = _picture(sources["mask"])
            mask = upright("mask", read_mask(pictures["mask"]))
            pixels.check_size("mask", mask)
            if not mask.all():
                pixels = pixels.with_mask(without_specks(mask))
        except BadImage as error:
            refused["mask"] = str(error)
    if pixels.mask is None and opaque is not None:
        pixels = pixels.with_mask(without_specks(turned(opaque, colour.turn)))

    if "depth" in sources:
        try:
            pictures["depth"] = _picture(sources["depth"])
            pixels = with_readings(pixels, upright("depth", read_depth(pictures["depth"])), settings)
        except BadImage as error:
            refused["depth"] = str(error)

    exact_files = {
        role: source
        for role, picture in pictures.items()
        if isinstance(source := sources[role], bytes) and _is_exact(role, picture, pixels)
    }
    return Reading(pixels, refused, exact_files)


def _picture(source: Source | BadImage) -> Picture:
    if isinstance(source, BadImage):
        raise source
    return Picture.of(source)


def _read_colour(picture: Picture) -> tuple[np.ndarray, np.ndarray | None]:
    """RGB values, and for a cut-out, where it is opaque."""
    values, image = picture.values, picture.image
    if not values.size:
        raise BadImage("colour has no pixels")
    widened = _is_widened_grey(picture)
    if picture.is_deep and not widened:
        raise BadImage(
            f"image has one channel of {values.dtype.name}, as depth or labels do, so it is not taken for colour; "
            "give it as the depth or mask of a colour image, or save a grey photograph in 8 bits"
        )
    if image is None:
        if values.dtype != np.uint8 or values.shape[2:] not in ((3,), (4,)):
            raise picture.refusal("colour", "uint8 of shape (height, width, 3), in RGB order")
        if values.shape[2] == 3:
            return values, None
        image = Image.fromarray(values)
    opaque = opaque_part(image)
    shown = values if image.mode == "RGB" and not image.has_transparency_data else rgb(image)
    if values.ndim == 2 and _holds_labels(image, shown):
        raise BadImage(
            "image looks like a mask or labels, so it is not taken for colour; "
            "give it as the mask of a colour image, or save a picture as RGB"
        )
    if picture.in_16_bits and not widened and shown.max() <= TOP_OF_14_BITS:
        raise BadImage(
            "image has 16 bits a channel but uses at most 14, so it would be nearly black; save it in 8 bits"
        )
    return shown, opaque


def _is_widened_grey(picture: Picture) -> bool:
    """Whether it is 8-bit grey that was multiplied to fill 16 bits. No other 16-bit grey can be told from depth."""
    if picture.image is None or not picture.image.mode.startswith("I;16"):
        return False
    return any(np.all(picture.values % factor == 0) for factor in (257, 256))


def _holds_labels(image: Image.Image, shown: np.ndarray) -> bool:
    """Whether an image of one channel has labels' palette, is black and white, or is dark and flat."""
    if image.mode == "P":
        if (image.getpalette() or [])[: len(LABEL_PALETTE)] == LABEL_PALETTE:
            return True
        is_grey = (shown == shown[..., :1]).all()
        if not is_grey:
            return False
    levels = shown[..., 0]
    is_black = levels == 0
    if is_black.any() and (is_black | (levels == 255)).all():
        return True
    return bool(levels.max() <= HIGHEST_LABEL and flat_share(levels, np.ones_like(levels, bool)) > LABEL_FLATNESS)


def box_mask(box: Box, pixels: Pixels) -> np.ndarray:
    left, top, right, bottom = (max(edge, 0) for edge in box)
    mask = np.zeros(pixels.colour.shape[:2], bool)
    mask[top:bottom, left:right] = True
    if not mask.any():
        raise BadImage(f"the box {box} holds none of the image; expected left, top, right, bottom")
    return mask


def _is_exact(role: str, picture: Picture, pixels: Pixels) -> bool:
    """Whether the file is what the tables' columns promise, and `decode` gives these pixels from it."""
    if role == "colour":
        # A reader that ignores EXIF must still find the colour in line with its depth and mask.
        alone = pixels.depth is None and pixels.mask is None
        return picture.format in ("PNG", "JPEG") and (picture.turn is None or alone)
    image = picture.image
    if not image or image.format != "PNG" or image.has_transparency_data or picture.turn is not None:
        return False
    if role == "depth":
        return image.mode == "I;16" and pixels.depth is picture.values  # any change makes a new array
    return image.mode in ("1", "L") and pixels.mask is not None and np.array_equal(picture.values != 0, pixels.mask)
