"""What `look` accepts as an image, and how it becomes pixels."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from wordsight import files
from wordsight.redact import redact
from wordsight.schemas.config import InputConfig
from wordsight.schemas.errors import WordsightError
from wordsight.transforms import pixels
from wordsight.transforms.pixels import BadImage, Pixels

Image = files.URI | np.ndarray


@dataclass(frozen=True)
class View:
    """One candidate. Each image is a path, a URI or an array.

    Colour is RGB uint8, and depth is uint16 millimetres. `mask` (not 0 on the object) or `box` (left, top, right,
    bottom, in pixels) says where the object is; without either, the image is taken to be a crop of it.
    `focal_length` is in pixels.
    """

    colour: Image
    depth: Image | None = None
    mask: Image | None = None
    box: tuple[float, float, float, float] | None = None
    focal_length: float | None = None

    @classmethod
    def of(cls, given: Any) -> "View":
        """From a View, an image, a (colour, depth) or (colour, depth, mask) tuple, or a dictionary of the fields."""
        if isinstance(given, Mapping):
            named = {"colour" if key in ("color", "image") else key: value for key, value in given.items()}
            if set(named) - (known := {field.name for field in fields(cls)}) or "colour" not in named:
                raise WordsightError(
                    f"a record has the keys {sorted(given)}; expected colour, and any of {sorted(known - {'colour'})}"
                )
            return cls(**named)
        if isinstance(given, tuple | list) and 1 <= len(given) <= 3:
            return cls(*given)
        return given if isinstance(given, cls) else cls(given)

    def pixels(self) -> Pixels:
        if self.focal_length is not None and not 0 < self.focal_length < 1e5:
            raise WordsightError(f"focal_length is {self.focal_length}; expected a positive number of pixels")
        if self.mask is not None and self.box is not None:
            raise WordsightError("give a mask or a box, not both")
        frame = Pixels(_array(self.colour, "colour", pixels.decode_colour, ["uint8"]))
        if self.depth is not None:
            frame = frame.with_depth(_array(self.depth, "depth", pixels.decode_depth, ["uint16"]))
        if self.mask is not None:
            frame = frame.with_mask(_array(self.mask, "mask", pixels.decode_mask, ["bool", "uint8"]))
        if self.box is not None:
            left, top, right, bottom = (max(round(edge), 0) for edge in self.box)
            mask = np.zeros(frame.colour.shape[:2], bool)
            mask[top:bottom, left:right] = True
            if not mask.any():
                raise WordsightError(f"the box {self.box} holds none of the image; expected left, top, right, bottom")
            frame = frame.with_mask(mask)
        crop = frame.cropped()[0]
        # A camera may write its next frame into the caller's arrays.
        copies = {
            role: np.array(array) for role in ("colour", "depth", "mask") if (array := getattr(crop, role)) is not None
        }
        return replace(crop, focal_length=self.focal_length, **copies)


def read_views(images: Any, settings: InputConfig) -> list[Pixels]:
    """The pixels of each candidate that `look` was given."""
    single = isinstance(images, str | os.PathLike | Mapping | View) or (
        isinstance(images, np.ndarray) and images.ndim < 4
    )
    return [View.of(image).pixels() for image in ([images] if single else images)]


def _array(image: Any, role: str, decode: Callable[[bytes], np.ndarray], dtypes: list[str]) -> np.ndarray:
    if isinstance(image, str | os.PathLike):
        try:
            return decode(files.read(image, pixels.MAX_FILE_BYTES))
        except BadImage as error:
            raise BadImage(f"{redact(os.fspath(image))}: {error}") from None
    channels = (3,) if role == "colour" else ()
    if (
        isinstance(image, np.ndarray)
        and image.dtype in dtypes
        and image.ndim >= 2
        and image.shape[2:] == channels
        and image.size
    ):
        return image
    given = (
        f"a {image.dtype} array of shape {image.shape}"
        if isinstance(image, np.ndarray)
        else f"a {type(image).__name__}"
    )
    expected = {
        "colour": "(height, width, 3) in RGB order",
        "depth": "(height, width) in millimetres",
        "mask": "(height, width)",
    }
    raise BadImage(
        f"{role} is {given}; expected a path, a URI, or a {' or '.join(dtypes)} array of shape {expected[role]}"
    )
