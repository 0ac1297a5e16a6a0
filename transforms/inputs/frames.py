"""From a frame's files to its row in the `frames` table."""

import re
from typing import Any

from wordsight.schemas.config import InputConfig
from wordsight.transforms.images.pixels import BadImage, encode
from wordsight.transforms.images.reading import ROLES, Reading, read_pixels
from wordsight.transforms.inputs.layout import Entry


def read_frame(
    entry: Entry, files: dict[str, bytes | BadImage], settings: InputConfig
) -> tuple[dict[str, Any] | None, list[tuple[str, str]]]:
    """The row, and (path, reason) for each file left out. Only a bad colour image costs the frame."""
    try:
        reading = read_pixels({role: files[role] for role in ROLES if role in files}, settings)
    except BadImage as error:
        return None, [(entry.paths["colour"], str(error))]
    rejects = [(entry.paths[role], reason) for role, reason in reading.refused.items()]
    corner = None
    if "loc" in files:
        try:
            corner = _corner(files["loc"])
        except BadImage as error:
            rejects.append((entry.paths["loc"], str(error)))

    pixels = reading.pixels
    crop, (left, top) = pixels.cropped()
    if entry.is_crop or crop.colour.shape == pixels.colour.shape:
        images = _uncropped_images(reading)
    else:
        pixels = crop
        images = crop.encoded()
        corner = (left + 1, top + 1)  # UW counts pixels from 1
    x, y = corner or (None, None)
    height, width, _ = pixels.colour.shape
    row = {
        "frame_id": entry.frame_id,
        "object_id": entry.object_id,
        "category": entry.category,
        "source": entry.paths["colour"],
        "has_depth": crop.depth is not None,
        "has_mask": crop.mask is not None,
        "width": width,
        "height": height,
        "x": x,
        "y": y,
        "pixels": pixels.digest(),
        "split": entry.split,
        **images,
    }
    return row, rejects


def _uncropped_images(reading: Reading) -> dict[str, bytes | None]:
    """Each image's own file where that holds its pixels already, since encoding takes longer than all the rest."""
    images: dict[str, bytes | None] = {}
    for role in ROLES:
        array = getattr(reading.pixels, role)
        if array is None:
            images[role] = None
        else:
            images[role] = reading.exact_files.get(role) or encode(array)
    return images


def _corner(data: bytes | BadImage) -> tuple[int, int]:
    if isinstance(data, BadImage):
        raise data
    found = re.fullmatch(r"\s*(\d{1,9})\s*,\s*(\d{1,9})\s*", data.decode("utf-8-sig", "replace"))
    if not found:
        raise BadImage("expected the crop's corner as x,y")
    return int(found[1]), int(found[2])
