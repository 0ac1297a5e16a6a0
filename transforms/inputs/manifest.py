"""A manifest: a user's own list of each frame's files, for any layout that is not recognised."""

import posixpath
from collections import Counter
from dataclasses import dataclass, replace

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.inputs.folders import split_role, splits_of, without_splits
from wordsight.transforms.inputs.layout import UW_FRAME, Entry, in_order, name_frame, tidy
from wordsight.transforms.inputs.roles import NAMES
from wordsight.transforms.inputs.spellings import location
from wordsight.transforms.inputs.tabular import TextRow, read_tabular

# The usual names of the column for each role.
COLUMNS = {
    "colour": ("colour", "color", "rgb", "image"),
    "depth": ("depth",),
    "mask": ("mask",),
    "object": ("object", "object_id"),
    "category": ("category",),
    "frame": ("frame", "frame_id"),
    "split": ("split",),
}
_FILE_WORDS = ("path", "file", "filename", "file_name", "filepath", "file_path", "url", "uri")


def _file_columns(role: str) -> list[str]:
    """As in `depth_map`, `depth_path`, `depthPath`, `depth_image_file` and `path_depth`."""
    things = [name + kind for name in NAMES[role] for kind in ("", "s", "_image", "_img", "_map", "map", "_png")]
    forms = ("{thing}_{word}", "{thing}{word}", "{word}_{thing}")
    named = [form.format(thing=thing, word=word) for thing in things for word in _FILE_WORDS for form in forms]
    return [column for column in things + named if column not in COLUMNS["frame"]]


# Read only where a row has none of the above for the role.
OTHER_COLUMNS = {
    "colour": {*_file_columns("colour"), *_FILE_WORDS},
    "depth": set(_file_columns("depth")),
    "mask": set(_file_columns("mask")),
    "object": {"object_name", "item_id", "instance_id"},
    "category": {"category_name"},
    "frame": set(),
    "split": set(),
}


@dataclass(frozen=True)
class Manifest:
    entries: list[Entry]
    passed_over: list[str]  # columns and sheets


def read_manifest(source: str, data: bytes) -> Manifest:
    names = {role: [*COLUMNS[role], *sorted(OTHER_COLUMNS[role])] for role in COLUMNS}
    optional = [name for group in names.values() for name in group]
    advice = "A manifest lists each frame's files"
    file = read_tabular(source, data, [names["colour"], names["object"]], advice, optional)
    entries = []
    used: set[str] = set()
    for row in file.rows:
        columns = _columns(source, row)
        used.update(columns.values())
        cells = {role: row.cells[column] for role, column in columns.items()}
        if "split" in cells and not split_role(cells["split"]):
            raise WordsightError(
                f"{source}, line {row.line}: the split is {cells['split']!r}; expected train, val or test"
            )
        entries.append(_entry(cells))
    entries = _with_usual_names(_with_splits_from_paths(entries))

    categories: dict[str, str] = {}
    for entry in entries:
        if not entry.category:
            continue
        other = categories.setdefault(entry.object_id, entry.category)
        if other != entry.category:
            raise WordsightError(f"{source}: the object {entry.object_id} is in both {other} and {entry.category}")
    empty = set(optional) - file.filled
    return Manifest(in_order(entries), file.passed_over(used | empty))


def _columns(source: str, row: TextRow) -> dict[str, str]:
    """The column that gives each role on this row."""
    filled = [column for column, cell in row.cells.items() if cell]
    columns = {}
    for role, usual in COLUMNS.items():
        named = [name for name in usual if name in filled] or [name for name in filled if name in OTHER_COLUMNS[role]]
        if len(named) > 1:
            raise WordsightError(f"{source}, line {row.line}: {' and '.join(named)} both name the {role}; rename one")
        if named:
            columns[role] = named[0]
        elif role in ("colour", "object"):
            raise WordsightError(f"{source}, line {row.line}: the {role} is empty")
    return columns


def _entry(cells: dict[str, str]) -> Entry:
    paths: dict[str, str] = {role: _clean(cells[role]) for role in ("colour", "depth", "mask") if role in cells}
    without_extension, _ = posixpath.splitext(location(paths["colour"]))
    folder, stem = posixpath.split(without_extension)
    is_crop = stem.endswith("_crop") and bool(UW_FRAME.fullmatch(stem.removesuffix("_crop")))
    if is_crop:
        stem = stem.removesuffix("_crop")
    frame_id = cells.get("frame") or name_frame(folder, stem, is_crop).frame_id
    category = tidy(cells.get("category", "")) or None
    return Entry(frame_id, tidy(cells["object"]), category, paths, is_crop, split_role(cells.get("split", "")))


def _with_splits_from_paths(entries: list[Entry]) -> list[Entry]:
    """Without a `split` column, split folders in the colour images' paths give it."""
    if any(entry.split for entry in entries):
        return entries
    folders = [posixpath.dirname(location(entry.paths["colour"])).strip("/") for entry in entries]
    splits = splits_of(folders)
    return [replace(entry, split=splits[folder]) for entry, folder in zip(entries, folders, strict=True)]


def _with_usual_names(entries: list[Entry]) -> list[Entry]:
    """`Mug` and `mug`, or `train/mug` and `val/mug`, taken as two objects would put one on both sides of a fold."""
    unsplit = without_splits(entry.object_id for entry in entries)
    entries = [replace(entry, object_id=unsplit[entry.object_id] or entry.object_id) for entry in entries]
    typed = Counter(name for entry in entries for name in (entry.object_id, entry.category) if name)
    commonest: dict[str, str] = {}  # the spelling of each name, by its lower case
    for name, _ in typed.most_common():
        commonest.setdefault(name.casefold(), name)

    def respelt(entry: Entry) -> Entry:
        category = commonest[entry.category.casefold()] if entry.category else None
        return replace(entry, object_id=commonest[entry.object_id.casefold()], category=category)

    return [respelt(entry) for entry in entries]


def _clean(path: str) -> str:
    return path if "://" in path else posixpath.normpath(path.replace("\\", "/"))
