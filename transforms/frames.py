"""From a frame's files to its row in the `frames` table."""

import re
from typing import Any

from wordsight.schemas.config import InputConfig
from wordsight.transforms.layout import Entry
from wordsight.transforms.pixels import BadImage, Pixels, decode_colour, decode_depth, decode_mask


def read_frame(
    entry: Entry, files: dict[str, bytes | BadImage], settings: InputConfig
) -> tuple[dict[str, Any] | None, list[tuple[str, str]]]:
    """The row, and (path, reason) for each file left out. Only a bad colour image costs the frame."""
    rejects, kept = [], {}
    pixels, corner = None, None
    for role in ("colour", "depth", "mask", "loc"):
        if (data := files.get(role)) is None:
            continue
        try:
            if isinstance(data, BadImage):
                raise data
            if pixels is None:
                pixels = Pixels(decode_colour(data))
            elif role == "loc":
                corner = _corner(data)
            else:
                pixels = (
                    pixels.with_depth(decode_depth(data)) if role == "depth" else pixels.with_mask(decode_mask(data))
                )
            kept[role] = data
        except BadImage as error:
            rejects.append((entry.paths[role], str(error)))
            if pixels is None:
                return None, rejects
    assert pixels is not None

    crop, (x, y) = pixels.cropped()
    images = {role: None if getattr(crop, role) is None else kept[role] for role in ("colour", "depth", "mask")}
    if not entry.is_crop and crop.colour.shape != pixels.colour.shape:
        pixels, images, corner = crop, crop.encoded(), (x + 1, y + 1)
    return {
        "frame_id": entry.frame_id,
        "object_id": entry.object_id,
        "category": entry.category,
        "source": entry.paths["colour"],
        "has_depth": crop.depth is not None,
        "has_mask": crop.mask is not None,
        "width": pixels.colour.shape[1],
        "height": pixels.colour.shape[0],
        "x": corner and corner[0],
        "y": corner and corner[1],
        "pixels": pixels.digest(),
        **images,
    }, rejects


def _corner(data: bytes) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,9})\s*,\s*(\d{1,9})\s*", data.decode("utf-8-sig", "replace"))
    if not found:
        raise BadImage("expected the crop's corner as x,y")
    return int(found[1]), int(found[2])
