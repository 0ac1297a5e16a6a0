"""From depth in a camera's own unit to millimetres, with a check that the unit is right."""

import numpy as np

from wordsight.schemas.config import InputConfig
from wordsight.transforms.images.pictures import Picture
from wordsight.transforms.images.pixels import BadImage, Pixels

NO_READING = 65535
MILLIMETRE = 0.001
# Metres. Centimetres taken for millimetres bring anything on a table nearer than this.
NEAREST = 0.15
# For close-up cameras, the nearest distance falls with `input.max_distance` once that is under this many times NEAREST.
RANGE = 20


def read_depth(picture: Picture) -> np.ndarray:
    """The readings in their own type and unit, with 0 for every way of saying that there is none."""
    values = picture.plane
    if picture.image and not picture.is_deep:
        raise BadImage(
            f"depth is 8-bit (mode {picture.image.mode}); expected one channel of 16-bit integers or float metres"
        )
    if not picture.is_deep or values.dtype.kind not in "iuf" or not values.size:
        raise picture.refusal("depth", "uint16 or float metres, of shape (height, width)")
    if values.dtype.kind == "f":
        values = np.nan_to_num(values.astype(np.float64), posinf=0)
    if values.min() >= 0 and values.max() < NO_READING:
        return values
    return np.where((values > 0) & (values != NO_READING), values, 0)


def with_readings(pixels: Pixels, readings: np.ndarray, settings: InputConfig) -> Pixels:
    """The pixels with depth, unless their crop has no reading. Give them their mask first."""
    pixels.check_size("depth", readings)
    on_object = _on_object(pixels, readings)
    if not on_object.size:
        return pixels
    is_float = readings.dtype.kind == "f"
    unit = 1.0 if is_float else settings.depth_unit
    middle = on_object.size // 2
    median = np.partition(on_object, middle)[middle]  # np.median's overhead would show in the time of an ingest
    _check_distance(float(median) * unit, is_float, settings)

    if readings.dtype == np.uint16 and unit == MILLIMETRE:
        return pixels.with_depth(readings)
    metres = np.minimum(readings * unit, NO_READING / 1000)
    millimetres = np.rint(metres * 1000).astype(np.uint16)
    millimetres[millimetres == NO_READING] = 0  # too far for 16 bits
    return pixels.with_depth(millimetres)


def _on_object(pixels: Pixels, readings: np.ndarray) -> np.ndarray:
    """The object's readings, or if it has none, as glass may not, those in the rest of its crop."""
    if pixels.mask is None:
        left, top, right, bottom = pixels.object_box()
        found = readings[top:bottom, left:right]
    else:
        found = readings[pixels.mask]
    if not np.count_nonzero(found):
        found = readings[pixels.window()]
    return found[found > 0]


def _check_distance(metres: float, is_float: bool, settings: InputConfig) -> None:
    nearest = min(NEAREST, settings.max_distance / RANGE)
    if nearest <= metres <= settings.max_distance:
        return
    if is_float:
        mend_unit = "float depth must be in metres (input.depth_unit is for integers), so convert it"
    else:
        mend_unit = f"set input.depth_unit, now {settings.depth_unit:g}, to the metres in one step of depth"
    if metres > settings.max_distance:
        limit, mend_limit = f"beyond {settings.max_distance:g} m", "raise input.max_distance for a distant scene"
    else:
        limit, mend_limit = f"nearer than {nearest:g} m", "lower input.max_distance for a close-up"
    raise BadImage(f"depth puts the object {metres:.3g} m away, which is {limit}; {mend_unit}, or {mend_limit}")
