"""What `look` accepts as an image, and how it becomes pixels."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike
from pydantic import ValidationError

from wordsight.io import files
from wordsight.io.redact import redact
from wordsight.schemas.camera import Camera
from wordsight.schemas.config import InputConfig
from wordsight.schemas.errors import WordsightError
from wordsight.transforms.images.pictures import Picture, Source
from wordsight.transforms.images.pixels import MAX_FILE_BYTES, BadImage, Box, Pixels
from wordsight.transforms.images.reading import ROLES, read_pixels
from wordsight.transforms.scenes.frame import Frame

Image = files.URI | PIL.Image.Image | ArrayLike
# A box with no edge past this is in fractions of the image, which detectors let run a little over 1.
LARGEST_FRACTION = 1.5


@dataclass(frozen=True)
class View:
    """One candidate. Each image is a path, a URI, a Pillow image, an array or a tensor.

    Colour is RGB uint8. Depth is float metres, or integers of `depth_unit` metres each. `mask` (not 0 on the object)
    or `box` (left, top, right, bottom, in pixels) says where the object is; without either, the image is taken to be
    a crop of it. `focal_length` is in pixels, and `max_distance` is the farthest that the object may plausibly be,
    in metres. These two and `depth_unit` default to the model's settings.
    """

    colour: Image
    depth: Image | None = None
    mask: Image | None = None
    box: ArrayLike | None = None
    focal_length: float | None = None
    depth_unit: float | None = None
    max_distance: float | None = None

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

    def whole(self, settings: InputConfig) -> Pixels:
        """Upright and not yet cropped. It may share memory with the caller's arrays."""
        if self.focal_length is not None and not 0 < self.focal_length < 1e5:
            raise WordsightError(f"focal_length is {self.focal_length}; expected a positive number of pixels")
        if self.mask is not None and self.box is not None:
            raise WordsightError("give a mask or a box, not both")
        box = None if self.box is None else box_of(self.box)
        given = [role for role in ROLES if role == "colour" or getattr(self, role) is not None]
        sources = {role: source_of(getattr(self, role), role) for role in given}
        try:
            reading = read_pixels(sources, self._own(settings), box)
        except BadImage as error:
            raise self._refusal("colour", str(error)) from None
        for role, reason in reading.refused.items():
            raise self._refusal(role, reason)
        return replace(reading.pixels, focal_length=None if self.focal_length is None else float(self.focal_length))

    def _own(self, settings: InputConfig) -> InputConfig:
        own = {name: value for name in ("depth_unit", "max_distance") if (value := getattr(self, name)) is not None}
        try:
            return InputConfig.model_validate(dict(settings) | own)
        except ValidationError as error:
            problem = error.errors()[0]
            raise WordsightError(f"{problem['loc'][0]} is {problem['input']!r} metres: {problem['msg']}") from None

    def _refusal(self, role: str, reason: str) -> BadImage:
        image = getattr(self, role)
        path = os.fspath(image) if isinstance(image, str | os.PathLike) else getattr(image, "filename", None)
        if "input.depth_unit" in reason:
            reason += "; a View takes its own depth_unit and max_distance, and a whole frame goes to `find` or `scan`"
        return BadImage(f"{redact(os.fsdecode(path))}: {reason}" if path else reason)


def read_views(images: Any, settings: InputConfig, focal_length: float) -> tuple[list[Pixels], Frame | None]:
    """The crop of each candidate that `look` was given, and their frame if they all mark objects in the same one."""
    crops: list[Pixels] = []
    first: Pixels | None = None
    masks: list[np.ndarray] = []
    for candidate in [images] if _is_one_candidate(images) else images:
        whole = View.of(candidate).whole(settings)
        crops.append(copied(whole.cropped()[0]))
        first = first or copied(whole)
        if whole.mask is not None and len(masks) == len(crops) - 1 and np.array_equal(whole.colour, first.colour):
            masks.append(whole.mask.copy())
    if first is None or len(masks) < len(crops):
        return crops, None
    camera = Camera.centred(first.colour.shape, first.focal_length or focal_length)
    return crops, Frame(replace(first, mask=None), np.array(masks), camera)


def copied(pixels: Pixels) -> Pixels:
    """A camera may write its next frame into the caller's arrays."""
    return replace(pixels, **{role: array.copy() for role in ROLES if (array := getattr(pixels, role)) is not None})


def _is_one_candidate(given: Any) -> bool:
    if isinstance(given, tuple) and len(given) in (2, 3) and is_image(given[0]):
        return given[1] is None or _is_depth(given[1])  # or else a tuple of colour images
    return isinstance(given, Mapping | View) or is_image(given)


def is_image(given: Any) -> bool:
    """An array of one axis is a column of paths, and one of four is a batch of images."""
    return isinstance(given, str | os.PathLike | PIL.Image.Image) or getattr(given, "ndim", None) in (2, 3)


def _is_depth(given: Any) -> bool:
    try:
        return is_image(given) and Picture.of(source_of(given, "depth")).is_deep
    except BadImage:  # reading it as a candidate gives the error, with the file's name
        return False


def source_of(image: Any, role: str) -> Source:
    if isinstance(image, str | os.PathLike):
        return files.read(image, MAX_FILE_BYTES)
    if isinstance(image, PIL.Image.Image):
        return image
    if hasattr(image, "__array__"):
        return array_of(image)
    raise BadImage(f"{role} is a {type(image).__name__}; expected a path, a URI, a Pillow image, an array or a tensor")


def array_of(given: Any) -> np.ndarray:
    if hasattr(given, "detach"):  # a torch tensor, perhaps on a GPU, with a gradient, or in a type that numpy lacks
        given = given.detach().cpu()
        return (given.float() if given.is_floating_point() else given).numpy()
    return np.asarray(given)


def box_of(given: Any) -> Box:
    expected = "expected four numbers: left, top, right and bottom, in pixels"
    try:
        numbers = given if isinstance(given, tuple | list) else array_of(given).ravel()
        left, top, right, bottom = edges = [float(array_of(number)) for number in numbers]
    except (TypeError, ValueError):
        raise WordsightError(f"the box is {given!r}; {expected}") from None
    if not all(map(math.isfinite, edges)):
        raise WordsightError(f"the box is {edges}; {expected}")
    if 0 < max(edges) <= LARGEST_FRACTION:
        raise WordsightError(
            f"the box {edges} is in fractions of the image; expected pixels, so multiply by its width and height"
        )
    return round(left), round(top), round(right), round(bottom)
