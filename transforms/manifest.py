"""A table that lists each frame's files, for any layout that is not recognised."""

import posixpath
import unicodedata

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.layout import UW_FRAME, Entry, in_order, name_frame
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
        folder, stem = posixpath.split(posixpath.splitext(paths["colour"].rpartition("://")[2])[0])
        crop = stem.endswith("_crop") and bool(UW_FRAME.fullmatch(stem.removesuffix("_crop")))
        frame_id = cells.get("frame") or name_frame(folder, stem.removesuffix("_crop") if crop else stem, crop)[0]
        entries.append(
            Entry(frame_id, unicodedata.normalize("NFC", cells["object"]), cells.get("category"), paths, crop)
        )

    # "Mug" and "mug" taken as two objects would put views of one thing on both sides of a fold.
    spellings: dict[str, str] = {}
    for entry in entries:
        if (other := spellings.setdefault(entry.object_id.casefold(), entry.object_id)) != entry.object_id:
            raise WordsightError(
                f"{source}: the objects {other} and {entry.object_id} differ only in case; use one spelling"
            )
    categories: dict[str, str] = {}
    for entry in entries:
        if entry.category and (other := categories.setdefault(entry.object_id, entry.category)) != entry.category:
            raise WordsightError(f"{source}: the object {entry.object_id} is in both {other} and {entry.category}")
    return in_order(entries)


def _clean(path: str) -> str:
    return path if "://" in path else posixpath.normpath(path.replace("\\", "/"))
