"""What `scan` accepts as a frame, a camera and objects."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from wordsight.model.cameras import check_suits, read_camera
from wordsight.model.views import Image, View, array_of, box_of, copied, is_image, source_of
from wordsight.schemas.camera import Camera
from wordsight.schemas.config import InputConfig
from wordsight.schemas.errors import WordsightError
from wordsight.transforms.images.masks import read_mask, without_specks
from wordsight.transforms.images.pictures import Picture, turned
from wordsight.transforms.images.pixels import BadImage, Pixels
from wordsight.transforms.images.reading import box_mask
from wordsight.transforms.scenes.frame import Frame

MOST_OBJECTS = 200
WIDEST_BOX_ROW = 8  # a detector may add a score, a class and more to the four edges
FARTHEST_READING = 65.0  # metres, in 16 bits of millimetres
# A room's far wall may lie at any distance, so the unit of depth is checked on the nearest tenth of the frame.
NEAREST_PERCENT = 10


def read_frame(
    colour: Image, depth: Image | None, camera: Any, objects: Any, settings: InputConfig, focal_length: float
) -> Frame:
    """`settings` and `focal_length` stand in for a camera that is not given."""
    if depth is None and objects is None:
        raise WordsightError(
            "finding objects needs depth; give the frame's depth, or your own label image, masks or boxes as objects"
        )
    known = None if camera is None else read_camera(camera)
    unit = known.depth_unit if known and "depth_unit" in known.model_fields_set else settings.depth_unit
    try:
        whole = View(colour, depth, depth_unit=unit, max_distance=FARTHEST_READING).whole(settings)
    except BadImage as error:
        cause, is_about_unit, _ = str(error).partition("; set input.depth_unit")
        advice = f"; give a camera whose depth_unit, now {unit:g}, is the metres in one step of depth"
        raise BadImage(cause + advice if is_about_unit else cause) from None
    pixels = copied(Pixels(whole.colour, whole.depth))
    shape = pixels.colour.shape[:2]
    if known:
        check_suits(known, shape)
    _check_unit(pixels, unit, settings.max_distance)
    camera = known or Camera.centred(shape, focal_length)
    if objects is not None:
        return Frame(pixels, read_objects(objects, pixels), camera)
    if pixels.depth is None:
        raise WordsightError("the depth has no readings, so no object can be found; check the camera, or give objects")
    return Frame.scanned(pixels, camera)


def _check_unit(pixels: Pixels, unit: float, max_distance: float) -> None:
    if pixels.depth is None:
        return
    nearest = np.percentile(pixels.depth[pixels.depth > 0][::16], NEAREST_PERCENT) / 1000
    if nearest > max_distance:
        raise WordsightError(
            f"depth puts the near part of the frame {nearest:.3g} m away, which is beyond {max_distance:g} m; float "
            f"depth must be in metres, and integers need a camera whose depth_unit, now {unit:g}, is the metres in "
            "one step; or raise max_distance"
        )


def read_objects(given: Any, pixels: Pixels) -> np.ndarray:
    """(objects, height, width) bool, from a label image, or from a list of masks or of boxes."""
    shape = pixels.colour.shape[:2]
    if _is_label_image(given, shape):
        masks = _labelled(given, pixels)
    elif not isinstance(given, Iterable) or isinstance(given, Mapping):
        raise WordsightError(
            f"objects is a {type(given).__name__}; expected a label image, or a list of masks or boxes"
        )
    else:
        masks = [_one_object(each, index, pixels) for index, each in enumerate(given)]
    if len(masks) > MOST_OBJECTS:
        raise WordsightError(f"objects has {len(masks):,} objects; the limit is {MOST_OBJECTS}")
    for index, mask in enumerate(masks):
        try:
            without_specks(mask)
        except BadImage as error:
            raise BadImage(f"object {index}: {error}") from None
    return np.array(masks, bool).reshape(-1, *shape)


def _is_label_image(given: Any, shape: tuple[int, ...]) -> bool:
    """As against a stack of masks, or a table with a row for each box."""
    if not hasattr(given, "shape"):
        return is_image(given)
    array = array_of(given)
    if array.shape == (1, *shape):
        return array.dtype.kind in "iu" and len(np.unique(array)) > 2
    return array.shape[:2] == shape or (array.ndim == 2 and array.shape[1] > WIDEST_BOX_ROW)


def _labelled(image: Image, pixels: Pixels) -> list[np.ndarray]:
    picture = Picture.of(source_of(image, "objects"))
    labels = turned(picture.plane, picture.turn)
    if labels.ndim == 3 and labels.shape[2] in (3, 4):  # a colour for each object, on black or on nothing
        is_opaque = labels[..., 3:].all(axis=2)
        labels = labels[..., :3].astype(int) @ (1 << 16, 1 << 8, 1) * is_opaque
    if picture.format == "JPEG" or labels.ndim != 2 or (labels != labels.round()).any():
        raise BadImage("objects is no label image; expected whole numbers with 0 for the background, as in a PNG")
    if labels.min() < 0:
        raise BadImage("objects has negative labels; expected 0 for the background, so add 1 if that is -1")
    pixels.check_size("objects", labels)
    return [labels == label for label in np.unique(labels[labels > 0])[: MOST_OBJECTS + 1]]


def _one_object(given: Any, index: int, pixels: Pixels) -> np.ndarray:
    try:
        if not is_image(given):
            return box_mask(box_of(given), pixels)
        picture = Picture.of(source_of(given, "mask"))
        mask = turned(read_mask(picture), picture.turn)
        pixels.check_size("mask", mask)
    except WordsightError as error:
        raise BadImage(f"object {index}: {error}") from None
    return np.ascontiguousarray(mask)
