"""TIFF files of 64-bit floats. That is numpy's default type, so depth in metres often comes in it."""

import io

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin

from wordsight.transforms.images.pixels import MAX_PIXELS, open_image

_LITTLE_ENDIAN_TIFF = b"II*\0"
_HEADER_BYTES = 8
_BLACK_IS_ZERO = _HIGHEST_BIT_FIRST = 1
_FLOAT = 3

# Pillow can unpack these files, but its undocumented table of layouts leaves them out. A key of that table is the
# byte order, the meaning of 0, the samples' format, the order of bits, the bits in a sample, and any extra samples.
_LAYOUT = (b"II", _BLACK_IS_ZERO, (_FLOAT,), _HIGHEST_BIT_FIRST, (64,), ())
if isinstance(_layouts := getattr(TiffImagePlugin, "OPEN_INFO", None), dict):
    _layouts.setdefault(_LAYOUT, ("F", "F;64F"))


def open_any_image(data: bytes) -> Image.Image:
    """As `open_image`. If Pillow's table has changed so that it refuses 64-bit floats, OpenCV reads them."""
    try:
        return open_image(data)
    except Image.UnidentifiedImageError:
        if not data.startswith(_LITTLE_ENDIAN_TIFF):
            raise
        tags = _tags(data)
        if tags.get(TiffImagePlugin.BITSPERSAMPLE) != (64,) or tags.get(TiffImagePlugin.SAMPLEFORMAT) != (_FLOAT,):
            raise
        if tags.get(TiffImagePlugin.IMAGEWIDTH, 0) * tags.get(TiffImagePlugin.IMAGELENGTH, 0) > MAX_PIXELS:
            raise Image.DecompressionBombError from None
        values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        if values is None:
            raise
        return Image.fromarray(values.astype(np.float32))


def _tags(data: bytes) -> TiffImagePlugin.ImageFileDirectory_v2:
    """The tags of a file's first image, which are read without its pixels."""
    file = io.BytesIO(data)
    tags = TiffImagePlugin.ImageFileDirectory_v2(file.read(_HEADER_BYTES).ljust(_HEADER_BYTES, b"\0"))
    file.seek(tags.next)
    tags.load(file)
    return tags
