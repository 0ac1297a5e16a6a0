"""A frame's pixels: cropping and hashing them, and the form in which a table holds them."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from PIL import ExifTags, Image

from wordsight.schemas.errors import WordsightError

MAX_PIXELS = 64_000_000
MAX_FILE_BYTES = 128 * 2**20
# The UW crops leave about this share of the object's long side around it.
MARGIN = 0.2

Box = tuple[int, int, int, int]  # left, top, right, bottom; the last two are exclusive

FORMATS = ("PNG", "JPEG", "WEBP", "TIFF")
JPEG_SIGNATURE = b"\xff\xd8"
# For each EXIF orientation, what makes the stored pixels upright.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class BadImage(WordsightError):
    """An image that cannot be used. The message is the reason; the caller knows the file."""


@dataclass(frozen=True)
class Pixels:
    colour: np.ndarray  # (height, width, 3) uint8 RGB
    depth: np.ndarray | None = None  # (height, width) uint16 millimetres, 0 where there is no reading
    mask: np.ndarray | None = None  # (height, width) bool, never empty
    focal_length: float | None = None  # pixels

    def with_depth(self, depth: np.ndarray) -> "Pixels":
        self.check_size("depth", depth)
        return replace(self, depth=depth if depth.any() else None)

    def with_mask(self, mask: np.ndarray) -> "Pixels":
        self.check_size("mask", mask)
        return replace(self, mask=mask != 0 if mask.any() else None)

    def check_size(self, role: str, array: np.ndarray) -> None:
        if array.shape != self.colour.shape[:2]:
            raise BadImage(f"{role} size is {_size_text(array)}, but its colour image is {_size_text(self.colour)}")

    def object_box(self) -> Box:
        """The mask's bounds. Without a mask, the image is taken to be a crop with the usual margin."""
        if self.mask is None:
            height, width = self.colour.shape[:2]
            usual_margin = int(max(height, width) * MARGIN / (1 + 2 * MARGIN))
            inset = min(usual_margin, min(height, width) // 3)  # a thin crop must keep its middle
            return inset, inset, width - inset, height - inset
        columns = np.flatnonzero(self.mask.any(axis=0))
        rows = np.flatnonzero(self.mask.any(axis=1))
        return int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1

    def window(self) -> tuple[slice, slice]:
        """The rows and columns of the masked object with its margin, or all of them without a mask."""
        return np.s_[0:, 0:] if self.mask is None else window_round(self.object_box())

    def cropped(self) -> tuple["Pixels", tuple[int, int]]:
        """The masked object with its margin, and the crop's left and top. Cropping twice changes nothing."""
        if self.mask is None:
            return self, (0, 0)
        rows, columns = self.window()
        crop = Pixels(self.colour[rows, columns], None, self.mask[rows, columns], self.focal_length)
        if self.depth is not None:
            crop = crop.with_depth(self.depth[rows, columns])
        return crop, (columns.start, rows.start)

    def encoded(self) -> dict[str, bytes | None]:
        """A PNG file for each role, or None where the frame has no such image."""
        arrays = {"colour": self.colour, "depth": self.depth, "mask": self.mask}
        return {role: None if array is None else encode(array) for role, array in arrays.items()}

    def digest(self) -> str:
        """A hash of the pixels, by which a stored vector is known to be this frame's."""
        digest = hashlib.sha256(repr(self.colour.shape).encode())
        for array in (self.colour, self.depth, self.mask):
            digest.update(b"-" if array is None else np.ascontiguousarray(array).data)
        return digest.hexdigest()[:32]


def _size_text(array: np.ndarray) -> str:
    """The width and then the height, as in 640x480."""
    return "x".join(str(length) for length in reversed(array.shape[:2]))


def window_round(box: Box) -> tuple[slice, slice]:
    """The rows and columns of a box with its margin."""
    left, top, right, bottom = box
    margin = round(MARGIN * max(right - left, bottom - top))
    return np.s_[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]


def decode(colour: bytes, depth: bytes | None = None, mask: bytes | None = None) -> Pixels:
    """A table's row, exactly as it was hashed. Users' images go through `reading.read_pixels` instead."""
    pixels = Pixels(decode_colour(colour))
    if depth is not None:
        pixels = pixels.with_depth(decode_depth(depth))
    return pixels if mask is None else pixels.with_mask(decode_mask(mask))


def decode_colour(data: bytes) -> np.ndarray:
    return rgb(_upright(data))


def decode_depth(data: bytes) -> np.ndarray:
    return np.asarray(_upright(data))


def decode_mask(data: bytes) -> np.ndarray:
    """Tables that 0.1.0 wrote hold masks in every mode, and their hashes rest on this reading of them."""
    image = _upright(data)
    if image.mode in ("1", "L", "I;16") and not image.has_transparency_data:
        threshold = 127 if data.startswith(JPEG_SIGNATURE) else 0  # JPEG puts noise round a mask's edges
        return np.asarray(image) > threshold
    rgba = np.asarray(image.convert("RGBA"))
    colours, alpha = rgba[..., :3], rgba[..., 3]
    if alpha.min() == 0:
        return alpha > 0
    return colours.max(axis=2) > 0


def encode(array: np.ndarray, file_format: str = "PNG", **options: int) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(array).save(buffer, file_format, **options)
    return buffer.getvalue()


def rgb(image: Image.Image) -> np.ndarray:
    """(height, width, 3) uint8, from an image of any mode."""
    if image.mode.startswith("I;16"):  # Pillow's own conversion clips at 255
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:  # what lies under transparent pixels is arbitrary
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def open_image(data: bytes) -> Image.Image:
    """Reads the header alone. Call it, and use the image, within `decoding`."""
    if not data:
        raise BadImage("the file is empty")
    image = Image.open(io.BytesIO(data), formats=FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return image


def turn_of(image: Image.Image) -> Image.Transpose | None:
    """Pillow's `exif_transpose` also writes the tags back, which fails where a camera has mistyped one."""
    return TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))


@contextmanager
def decoding() -> Iterator[None]:
    """Makes any failure a BadImage: decoders raise errors of many types on damaged files."""
    try:
        yield
    except BadImage:
        raise
    except Image.DecompressionBombError:
        raise BadImage(f"image has more than the limit of {MAX_PIXELS:,} pixels; scale it down") from None
    except Image.UnidentifiedImageError:
        raise BadImage("not a PNG or JPEG image, nor WebP, TIFF or .npy of a kind that can be read") from None
    except Exception as error:
        raise BadImage(f"image is truncated or damaged ({str(error) or type(error).__name__})") from None


def _upright(data: bytes) -> Image.Image:
    with decoding():
        image = open_image(data)
        image.load()
        turn = turn_of(image)
        return image if turn is None else image.transpose(turn)
