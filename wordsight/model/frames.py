"""What `scan` accepts as a frame, a camera and objects."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import ValidationError

from wordsight.io import files
from wordsight.io.redact import redact
from wordsight.model.views import Image, View, array_of, box_of, is_image, source_of
from wordsight.schemas.camera import Camera
from wordsight.schemas.config import InputConfig
from wordsight.schemas.errors import WordsightError
from wordsight.transforms.images.masks import read_mask, without_specks
from wordsight.transforms.images.pictures import Picture, turned
from wordsight.transforms.images.pixels import BadImage, Pixels
from wordsight.transforms.images.reading import box_mask
from wordsight.transforms.scenes.frame import Frame

MOST_OBJECTS = 200
LARGEST_CAMERA_FILE = 2**20
FARTHEST_READING = 65.0  # metres, in 16 bits of millimetres
# A room's far wall may lie at any distance, so the unit of depth is checked on the nearest tenth of the frame.
NEAREST_PERCENT = 10
CAMERA_FORMS = "expected fx, fy, cx and cy, with depth_unit if it is not 0.001, or a 3x3 matrix"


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
    # A camera may write its next frame into the caller's arrays.
    pixels = Pixels(whole.colour.copy(), None if whole.depth is None else whole.depth.copy())
    height, width = shape = pixels.colour.shape[:2]
    if known and not (0 <= known.cx < width and 0 <= known.cy < height):
        raise WordsightError(
            f"the camera's centre ({known.cx:g}, {known.cy:g}) is outside the {width}x{height} frame; "
            "give its values for this resolution"
        )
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
            f"depth puts the near part of the frame {nearest:.3g} m away, which is beyond {max_distance:g} m; give a "
            f"camera whose depth_unit, now {unit:g}, is the metres in one step of depth, or raise max_distance"
        )


def read_camera(given: Any) -> Camera:
    """From a Camera, a dictionary of its fields, a 3x3 matrix, or a JSON file of either."""
    if isinstance(given, Camera):
        return given
    name = "the camera"
    if isinstance(given, str | os.PathLike):
        name = redact(os.fspath(given))
        try:
            given = json.loads(files.read(given, LARGEST_CAMERA_FILE))
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise WordsightError(f"{name} is not JSON ({error}); {CAMERA_FORMS}") from None
    values = dict(given) if isinstance(given, Mapping) else {"K": given}
    if (matrix := values.get("K", values.get("k"))) is not None:  # as in a ROS CameraInfo
        values = _from_matrix(matrix, name) | values
    try:
        return Camera.model_validate({key: value for key, value in values.items() if key in Camera.model_fields})
    except ValidationError as error:
        problem = error.errors()[0]
        raise WordsightError(f"{name}: {problem['loc'][0]}: {problem['msg']}; {CAMERA_FORMS}") from None


def _from_matrix(given: Any, name: str) -> dict[str, float]:
    try:
        (fx, _, cx), (_, fy, cy), last_row = array_of(given).astype(float).reshape(3, 3).tolist()
    except (TypeError, ValueError):
        raise WordsightError(f"{name} is not a matrix of nine numbers; {CAMERA_FORMS}") from None
    if last_row != [0, 0, 1]:
        raise WordsightError(f"{name}'s matrix ends in the row {last_row}; expected 0, 0, 1, so it may be transposed")
    return {"fx": fx, "fy": fy, "cx": cx, "cy": cy}


def read_objects(given: Any, pixels: Pixels) -> np.ndarray:
    """(objects, height, width) bool, from a label image, or from a list of masks or of boxes."""
    shape = pixels.colour.shape[:2]
    is_array = hasattr(given, "shape")
    # Of arrays, one that is neither the frame's size nor a stack of masks or boxes is a label image of the wrong size.
    is_list = is_array and tuple(given.shape[:2]) != shape and (given.ndim != 2 or given.shape[1] in (4, 5))
    if is_image(given) and not is_list:
        masks = _labelled(given, pixels)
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


def _labelled(image: Image, pixels: Pixels) -> list[np.ndarray]:
    picture = Picture.of(source_of(image, "objects"))
    labels = turned(picture.plane, picture.turn)
    if labels.ndim == 3 and labels.shape[2] in (3, 4):  # a colour for each object, on black
        labels = labels[..., :3].astype(int) @ (1 << 16, 1 << 8, 1)
    if picture.format == "JPEG" or labels.ndim != 2 or (labels != labels.round()).any():
        raise BadImage("objects is no label image; expected whole numbers with 0 for the background, as in a PNG")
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
