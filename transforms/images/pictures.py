"""An image as it was given, whether a file's content, a Pillow image or an array, before it has a role."""

import io
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from wordsight.transforms.images.pixels import MAX_PIXELS, BadImage, decoding, turn_of
from wordsight.transforms.images.tiff import open_any_image

Source = bytes | Image.Image | np.ndarray
# How much better than the other one alignment must follow the colour image's edges to count as shown.
CLEARLY_BETTER = 1.5


@dataclass(frozen=True)
class Picture:
    values: np.ndarray  # as stored, so not yet turned; indices where there is a palette
    image: Image.Image | None = None  # None for an array
    turn: Image.Transpose | None = None  # what its own EXIF orientation asks for
    in_16_bits: bool = False  # whether the file has 16 bits a channel; of several channels, Pillow keeps the top 8

    @classmethod
    def of(cls, source: Source) -> "Picture":
        if isinstance(source, np.ndarray):
            return cls(source)
        with decoding():
            if isinstance(source, bytes) and source.startswith(np.lib.format.MAGIC_PREFIX):
                return cls(_read_npy(source))
            image = open_any_image(source) if isinstance(source, bytes) else source
            in_16_bits = any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))  # loading clears `tile`
            image.load()
            return cls(np.asarray(image), image, turn_of(image), in_16_bits)

    @property
    def format(self) -> str | None:
        """Pillow's name for the file's format. What it calls MPO is a JPEG with a preview, as phones write."""
        name = self.image.format if self.image else None
        return "JPEG" if name == "MPO" else name

    @property
    def is_deep(self) -> bool:
        """Whether it has one channel of more than 8 bits, as depth does."""
        return self.values.dtype.itemsize > 1 and self.plane.ndim == 2

    @property
    def plane(self) -> np.ndarray:
        """The values without the axis of one channel that networks and drivers add, first or last."""
        if self.values.ndim == 3 and self.values.shape[2] == 1:
            return self.values[..., 0]
        if self.values.ndim == 3 and self.values.shape[0] == 1 and self.image is None:
            return self.values[0]
        return self.values

    def refusal(self, role: str, expected: str) -> BadImage:
        return BadImage(f"{role} is a {self.values.dtype} array of shape {self.values.shape}; expected {expected}")


def turned(array: np.ndarray, turn: Image.Transpose | None) -> np.ndarray:
    """What `Image.transpose` does, for an array of any type."""
    match turn:
        case Image.Transpose.FLIP_LEFT_RIGHT:
            return np.fliplr(array)
        case Image.Transpose.FLIP_TOP_BOTTOM:
            return np.flipud(array)
        case Image.Transpose.ROTATE_90:
            return np.rot90(array)
        case Image.Transpose.ROTATE_180:
            return np.rot90(array, 2)
        case Image.Transpose.ROTATE_270:
            return np.rot90(array, 3)
        case Image.Transpose.TRANSPOSE:
            return array.swapaxes(0, 1)
        case Image.Transpose.TRANSVERSE:
            return np.rot90(array, 2).swapaxes(0, 1)
    return array


def aligned(plane: np.ndarray, colour: np.ndarray, turn: Image.Transpose | None) -> np.ndarray:
    """Depth or a mask with no orientation of its own, laid over `colour`, which `turn` has made upright.

    A camera's depth matches the stored pixels, and turns with them. A mask drawn on the image as shown is upright
    already. Its size tells which it is, or failing that, its edges.
    """
    if turn is None:
        return plane
    with_colour = turned(plane, turn)
    if with_colour.shape != colour.shape[:2]:
        return plane
    if plane.shape != colour.shape[:2]:
        return with_colour
    colour_edges = _edges(colour).max(2)
    plane_edges = _edges(np.nan_to_num(plane.astype(np.float32), posinf=0, neginf=0))
    as_given = (colour_edges * plane_edges).sum()
    if_turned = (colour_edges * turned(plane_edges, turn)).sum()
    return plane if as_given > CLEARLY_BETTER * if_turned else with_colour


def flat_share(levels: np.ndarray, among: np.ndarray) -> float:
    """The share of the chosen pixels that equal the next across and down: near 1 in labels, and low in noise."""
    here = levels[:-1, :-1]
    flat = (here == levels[:-1, 1:]) & (here == levels[1:, :-1])
    chosen = flat[among[:-1, :-1]]
    return float(chosen.mean()) if chosen.size else 1.0


def _edges(array: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(np.ascontiguousarray(array), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))


def _read_npy(data: bytes) -> np.ndarray:
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except ValueError as error:
        raise BadImage(f"not a whole .npy array of numbers, and pickles are never read ({error})") from None
    if np.prod(array.shape[:2]) > MAX_PIXELS:
        raise Image.DecompressionBombError
    return array
