"""A frame's pixels: decoding, checking and cropping."""

import hashlib
import io
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageOps

from wordsight.schemas.errors import WordsightError

MAX_PIXELS = 64_000_000
MAX_FILE_BYTES = 128 * 2**20
# The UW crops leave about this share of the object's long side around it.
MARGIN = 0.2

Box = tuple[int, int, int, int]  # left, top, right, bottom; the last two are exclusive


class BadImage(WordsightError):
    """An image that cannot be used. The message is the reason; the caller knows the file."""


@dataclass(frozen=True)
class Pixels:
    colour: np.ndarray  # (height, width, 3) uint8 RGB
    depth: np.ndarray | None = None  # (height, width) uint16 millimetres, 0 where there is no reading
    mask: np.ndarray | None = None  # (height, width) bool, never empty
    focal_length: float | None = None  # pixels

    def with_depth(self, depth: np.ndarray) -> "Pixels":
        self._check_size("depth", depth)
        return replace(self, depth=depth if depth.any() else None)

    def with_mask(self, mask: np.ndarray) -> "Pixels":
        self._check_size("mask", mask)
        return replace(self, mask=mask != 0 if mask.any() else None)

    def _check_size(self, role: str, array: np.ndarray) -> None:
        if array.shape != self.colour.shape[:2]:
            size, expected = ("x".join(map(str, a.shape[1::-1])) for a in (array, self.colour))
            raise BadImage(f"{role} size is {size}, but its colour image is {expected}")

    def object_box(self) -> Box:
        """The mask's bounds. Without a mask, the image is taken to be a crop with the usual margin."""
        if self.mask is None:
            height, width = self.colour.shape[:2]
            inset = min(int(max(height, width) * MARGIN / (1 + 2 * MARGIN)), min(height, width) // 3)
            return inset, inset, width - inset, height - inset
        xs, ys = np.flatnonzero(self.mask.any(0)), np.flatnonzero(self.mask.any(1))
        return int(xs[0]), int(ys[0]), int(xs[-1]) + 1, int(ys[-1]) + 1

    def cropped(self) -> tuple["Pixels", tuple[int, int]]:
        """The masked object with its margin, and the crop's corner. Cropping twice changes nothing."""
        if self.mask is None:
            return self, (0, 0)
        left, top, right, bottom = self.object_box()
        margin = round(MARGIN * max(right - left, bottom - top))
        x, y = max(left - margin, 0), max(top - margin, 0)
        window = np.s_[y : bottom + margin, x : right + margin]
        crop = Pixels(self.colour[window], None, self.mask[window], self.focal_length)
        return crop if self.depth is None else crop.with_depth(self.depth[window]), (x, y)

    def encoded(self) -> dict[str, bytes | None]:
        arrays = {"colour": self.colour, "depth": self.depth, "mask": self.mask}
        return {role: None if array is None else encode(array) for role, array in arrays.items()}

    def digest(self) -> str:
        digest = hashlib.sha256(repr(self.colour.shape).encode())
        for array in (self.colour, self.depth, self.mask):
            digest.update(b"-" if array is None else np.ascontiguousarray(array).data)
        return digest.hexdigest()[:32]


def decode(colour: bytes, depth: bytes | None = None, mask: bytes | None = None) -> Pixels:
    pixels = Pixels(decode_colour(colour))
    if depth is not None:
        pixels = pixels.with_depth(decode_depth(depth))
    return pixels if mask is None else pixels.with_mask(decode_mask(mask))


def decode_colour(data: bytes) -> np.ndarray:
    image = _open(data)
    if image.mode == "I;16":  # Pillow's own conversion clips at 255
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:  # what lies under transparent pixels is arbitrary
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def decode_depth(data: bytes) -> np.ndarray:
    image = _open(data)
    if image.mode != "I;16":
        raise BadImage(f"depth is 8-bit (mode {image.mode}); expected 16-bit millimetres in one channel")
    return np.asarray(image)


def decode_mask(data: bytes) -> np.ndarray:
    image = _open(data)
    if image.mode in ("1", "L", "I;16") and not image.has_transparency_data:
        return np.asarray(image) > (127 if image.format == "JPEG" else 0)
    rgba = np.asarray(image.convert("RGBA"))
    return rgba[..., 3] > 0 if rgba[..., 3].min() == 0 else rgba[..., :3].max(2) > 0


def encode(array: np.ndarray, file_format: str = "PNG", **options: int) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(array).save(buffer, file_format, **options)
    return buffer.getvalue()


def _open(data: bytes) -> Image.Image:
    too_large = BadImage(f"image has more than the limit of {MAX_PIXELS:,} pixels; scale it down")
    try:
        image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG"))
        if image.width * image.height <= MAX_PIXELS:
            ImageOps.exif_transpose(image, in_place=True)
            return image
    except Image.DecompressionBombError:
        pass
    except Image.UnidentifiedImageError:
        raise BadImage("not a PNG or JPEG image" if data else "the file is empty") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise BadImage(f"image is truncated or damaged ({error})") from None
    raise too_large
