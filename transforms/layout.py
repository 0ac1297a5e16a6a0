"""Which files make a frame, and what the frame, its object and its category are called."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from wordsight.schemas.errors import WordsightError

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
UW_FRAME = re.compile(r"(?P<object>(?P<category>.+)_\d+)_\d+_\d+")
# A crop named like this is UW's wherever it lies; one named by a date is not.
_PLAINLY_UW = re.compile(r"[^\W\d]+_[1-9]\d{0,2}_\d_\d+")
_NAME = re.compile(r"(?P<stem>.+?)(?:_(?P<role>depth|mask|loc))?(?P<crop>(?(role)|_)crop)?\.(?P<suffix>\w+)", re.I)


@dataclass(frozen=True)
class Entry:
    """One frame, and the paths of its files by role: colour, and any of depth, mask and loc."""

    frame_id: str
    object_id: str
    category: str | None
    paths: dict[str, str]
    is_crop: bool = False


def tidy(name: str) -> str:
    """A typed name with its accents composed and its spaces plain."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def is_hidden(path: str) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in path.split("/"))


def is_frame_file(path: str) -> bool:
    return path.lower().endswith((*IMAGE_SUFFIXES, "_loc.txt")) and not is_hidden(path)


def find_frames(paths: Iterable[str]) -> tuple[list[Entry], list[tuple[str, str]]]:
    """The frames in order of id, and each depth or mask file that has no colour image, with that reason."""
    groups: dict[tuple[str, str, bool], dict[str, str]] = defaultdict(dict)
    stems, locs = {}, {}
    for path in sorted(paths):
        folder, _, name = path.rpartition("/")
        parsed = _NAME.fullmatch(name)
        if parsed is None:
            continue
        role, key = (parsed["role"] or "colour").lower(), (folder, parsed["stem"].lower())
        if parsed["suffix"].lower() == "txt":
            locs[key] = path
        elif (other := groups[*key, bool(parsed["crop"])].setdefault(role, path)) != path:
            raise WordsightError(f"two frames share an id: {other} and {path}; remove or rename one")
        elif role == "colour":
            stems[path] = parsed["stem"]

    entries, strays = [], []
    for (folder, stem, crop), files in groups.items():
        if not crop and "colour" in groups.get((folder, stem, True), ()):
            continue  # a crop wins over its full frame
        if "colour" not in files:
            strays += [(path, f"{role} has no colour image beside it") for role, path in files.items()]
            continue
        if crop and (folder, stem) in locs:
            files["loc"] = locs[folder, stem]
        entries.append(Entry(*name_frame(folder, stems[files["colour"]], crop), files, crop))
    crops = {entry.frame_id for entry in entries if entry.is_crop}
    return in_order(entry for entry in entries if entry.is_crop or entry.frame_id not in crops), strays


def name_frame(folder: str, stem: str, crop: bool = False) -> tuple[str, str, str | None]:
    """Frame, object and category. Names serve as ids where they are unique by design, and paths where not."""
    folder, stem = unicodedata.normalize("NFC", folder), unicodedata.normalize("NFC", stem)
    *_, category, name = ["", "", *folder.split("/")]
    uw = UW_FRAME.fullmatch(stem)
    if uw and (name == uw["object"] or (crop and _PLAINLY_UW.fullmatch(stem))):
        return stem, uw["object"], uw["category"]
    if not name:
        return stem, stem, None
    object_id = name if name.startswith(f"{category}_") else folder
    unique = object_id == name and stem.startswith(f"{name}_")
    return stem if unique else f"{folder}/{stem}", object_id, category or None


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    ordered = sorted(entries, key=lambda entry: entry.frame_id)
    for first, second in zip(ordered, ordered[1:], strict=False):
        if first.frame_id == second.frame_id:
            raise WordsightError(
                f"two frames share the id {first.frame_id}: {first.paths['colour']} and {second.paths['colour']}; "
                "remove or rename one"
            )
    return ordered
