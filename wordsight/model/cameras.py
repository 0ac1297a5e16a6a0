"""What `scan` accepts as a camera."""

import json
import os
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from wordsight.io import files
from wordsight.io.redact import redact
from wordsight.model.views import array_of
from wordsight.schemas.camera import Camera
from wordsight.schemas.errors import WordsightError

LARGEST_CAMERA_FILE = 2**20
CAMERA_FORMS = "expected fx, fy, cx and cy, with depth_unit if it is not 0.001, or a 3x3 matrix"
SHORTEST_FOCAL_LENGTH = 0.1  # in widths of the frame; it would see 157 degrees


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
    if "depth_scale" in values and "depth_unit" not in values:
        raise WordsightError(
            f"{name} has a depth_scale, which means another thing in each library; "
            "add depth_unit, the metres in one step of depth"
        )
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


def check_suits(camera: Camera, shape: tuple[int, ...]) -> None:
    """Values for another resolution would put every object in the wrong place."""
    height, width = shape
    if camera.width not in (None, width) or camera.height not in (None, height):
        problem = f"is for {camera.width}x{camera.height} pixels, not for"
    elif not (0 <= camera.cx < width and 0 <= camera.cy < height):
        problem = f"has its centre ({camera.cx:g}, {camera.cy:g}) outside"
    elif min(camera.fx, camera.fy) < SHORTEST_FOCAL_LENGTH * width:
        problem = f"has a focal length of {min(camera.fx, camera.fy):g}, which is too short for"
    else:
        return
    raise WordsightError(f"the camera {problem} the {width}x{height} frame; give its values in pixels of this frame")
