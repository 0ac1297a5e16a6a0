"""A table that lists each frame's files, for any layout that is not recognised."""

import posixpath
import re
from collections import Counter
from dataclasses import replace

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.layout import UW_FRAME, Entry, in_order, name_frame, tidy
from wordsight.transforms.records import read_records

COLUMNS = {
    "colour": ("colour", "color", "rgb", "image"),
    "depth": ("depth",),
    "mask": ("mask",),
    "object": ("object", "object_id"),
    "category": ("category",),
    "frame": ("frame", "frame_id"),
}


def read_manifest(source: str, data: bytes) -> list[Entry]:
    needed, optional = ([COLUMNS["colour"], COLUMNS["object"]], [name for names in COLUMNS.values() for name in names])
    entries = []
    for line, record in read_records(source, data, needed, "A manifest lists each frame's files", optional):
        cells = {}
        for role, names in COLUMNS.items():
            filled = [name for name in names if record.get(name)]
            if len(filled) > 1:
                raise WordsightError(f"{source}, line {line}: {' and '.join(filled)} both name the {role}; rename one")
            if filled:
                cells[role] = record[filled[0]]
            elif role in ("colour", "object"):
                raise WordsightError(f"{source}, line {line}: the {role} is empty")
        paths: dict[str, str] = {role: _clean(cells[role]) for role in ("colour", "depth", "mask") if role in cells}
        folder, stem = posixpath.split(posixpath.splitext(_location(paths["colour"]))[0])
        crop = stem.endswith("_crop") and bool(UW_FRAME.fullmatch(stem.removesuffix("_crop")))
        frame_id = cells.get("frame") or name_frame(folder, stem.removesuffix("_crop") if crop else stem, crop)[0]
        entries.append(Entry(frame_id, tidy(cells["object"]), tidy(cells.get("category", "")) or None, paths, crop))

    # "Mug" and "mug" taken as two objects would put views of one thing on both sides of a fold.
    typed = Counter(name for entry in entries for name in (entry.object_id, entry.category) if name)
    usual = {name.casefold(): name for name, _ in reversed(typed.most_common())}
    entries = [
        replace(e, object_id=usual[e.object_id.casefold()], category=e.category and usual[e.category.casefold()])
        for e in entries
    ]
    categories: dict[str, str] = {}
    for entry in entries:
        if entry.category and (other := categories.setdefault(entry.object_id, entry.category)) != entry.category:
            raise WordsightError(f"{source}: the object {entry.object_id} is in both {other} and {entry.category}")
    return in_order(entries)


def _location(path: str) -> str:
    """A URI's path alone, since the rest may hold credentials."""
    return re.sub(r"^(?:[^/:@]*:.*?@(?=[^@/]*/)|[^/]*@)|\?.*", "", path.partition("://")[2]) if "://" in path else path


def _clean(path: str) -> str:
    return path if "://" in path else posixpath.normpath(path.replace("\\", "/"))
