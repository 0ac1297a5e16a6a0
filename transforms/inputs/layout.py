"""Which files make a frame, and what the frame, its object and its category are called."""

import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.inputs.folders import meaningful_folders, splits_of
from wordsight.transforms.inputs.pairing import Pairing
from wordsight.transforms.inputs.passed_over import PassedOver
from wordsight.transforms.inputs.roles import DEPTH_SUFFIXES, IMAGE_SUFFIXES, Key, split_path, words_in

# UW names a frame by its category, the object's number, the video's and its own: apple_1_1_6.
UW_FRAME = re.compile(r"(?P<object>(?P<category>.+)_\d+)_\d+_\d+")
# A crop named like this is UW's wherever it lies; one named by a date is not.
_PLAINLY_UW = re.compile(r"[^\W\d]+_[1-9]\d{0,2}_\d_\d+")
# img2dataset's folders of unrelated images: 00003/000030127.jpg.
_IN_SHARD_FOLDER = re.compile(r"(?:.*/)?(\d{5})/\1\d{4}")
# UW's file that gives a crop's corner in its full frame.
_LOC = "_loc.txt"
# The kind under which a file of each role is counted if no frame takes it.
_UNUSED = {
    "depth": "of depth that no frame needs",
    "mask": "of masks that are not used (a frame takes one, of one object)",
    "label": "named as labels or other derived images",
}


@dataclass(frozen=True)
class Entry:
    """One frame, and the paths of its files by role: colour, and any of depth, mask and loc."""

    frame_id: str
    object_id: str
    category: str | None
    paths: dict[str, str]
    is_crop: bool = False
    split: str | None = None  # train, val or test


@dataclass(frozen=True)
class Layout:
    """What became of each of a set's files."""

    entries: list[Entry]  # in order of id
    strays: list[tuple[str, str]]  # each depth or mask file that has no colour image, with that reason
    lost_frames: int  # that the strays belong to
    passed_over: PassedOver


class Ids(NamedTuple):
    frame_id: str
    object_id: str
    category: str | None


def tidy(name: str) -> str:
    """A typed name with its accents composed and its spaces plain."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def is_hidden(path: str) -> bool:
    enclosed = f"/{path}/"
    return "/." in enclosed or "/__MACOSX/" in enclosed


def is_frame_file(path: str) -> bool:
    return path.lower().endswith((*IMAGE_SUFFIXES, *DEPTH_SUFFIXES, _LOC)) and not is_hidden(path)


def file_type(path: str) -> str:
    """The kind under which a file is counted that is passed over for its name alone."""
    if is_hidden(path):
        return "with a hidden name"
    _, extension = posixpath.splitext(path)
    return f"of type {extension.lower()}" if extension else "with no extension"


def find_frames(paths: Collection[str]) -> Layout:
    """Sort files for which `is_frame_file` holds into frames, strays and those that are passed over."""
    images = sorted(path for path in paths if not path.lower().endswith(_LOC))
    pairing = Pairing(images)
    unpaired = {path: pairing.unpaired_role(path) for path in images if path not in pairing.paired}
    colours = [path for path, role in unpaired.items() if not role and path.lower().endswith(IMAGE_SUFFIXES)]
    locs = {_folded(path[: -len(_LOC)]): path for path in paths if path.lower().endswith(_LOC)}
    entries = _entries(_without_copies(colours), pairing, locs)

    # The kind under which each image is counted if it turns out that no frame uses it.
    kinds = dict.fromkeys(colours, "with a crop or a copy that is read instead")
    for companions in pairing.companions.values():
        kinds |= {companion.path: _UNUSED[companion.guess.role] for companion in companions}
    strays, lost_frames = [], set()
    for path, guess in unpaired.items():
        if not guess:
            continue
        if guess.role == "label" or pairing.has_crop(guess.key) or pairing.is_between_frames(guess.key):
            kinds[path] = _UNUSED[guess.role]
        else:
            advice = "if it is a photograph, rename it or list it in a manifest"
            strays.append((path, f"{guess.role} has no colour image beside it; {advice}"))
            lost_frames.add(guess.key)

    used = {path for entry in entries for path in entry.paths.values()} | {path for path, _ in strays}
    passed_over = PassedOver()
    for path in paths:
        if path not in used:
            passed_over.add(kinds.get(path) or file_type(path), path)
    return Layout(entries, strays, len(lost_frames), passed_over)


def _folded(path_without_ending: str) -> tuple[str, str]:
    folder, _, stem = path_without_ending.rpartition("/")
    return folder, stem.lower()


def _without_copies(colours: list[str]) -> dict[Key, str]:
    """A crop wins over its full frame, and a PNG or JPEG over its WebP copy."""
    kept: dict[Key, str] = {}
    for path in sorted(colours, key=lambda path: path.lower().endswith(".webp")):
        folder, stem, is_crop = split_path(path)
        other = kept.setdefault(Key(folder, stem.lower(), is_crop), path)
        if other != path and not path.lower().endswith(".webp"):
            raise WordsightError(
                f"two frames share an id: {other} and {path}; remove or rename one. "
                "If one is depth or a mask, end its name with _depth or _mask, or write a manifest"
            )
    return {key: path for key, path in kept.items() if key.is_crop or key._replace(is_crop=True) not in kept}


def _entries(colours: dict[Key, str], pairing: Pairing, locs: dict[tuple[str, str], str]) -> list[Entry]:
    meaningful = meaningful_folders((key.folder for key in colours), pairing.colour_names)
    splits = splits_of(key.folder for key in colours)
    entries = []
    for key, path in colours.items():
        files = {"colour": path} | pairing.chosen(path)
        if key.is_crop and (loc := locs.get((key.folder, key.stem))):
            files["loc"] = loc
        folder, stem, is_crop = split_path(path)
        frame_id = name_frame(folder, stem, is_crop).frame_id
        object_folder = "" if _IN_SHARD_FOLDER.fullmatch(f"{folder}/{stem}") else meaningful[folder]
        bare_stem = without_word(stem, pairing.colour_names) if pairing.colour_names else stem
        _, object_id, category = name_frame(object_folder, bare_stem, is_crop)
        # train/mug.png and val/mug.png show one object, but train/1.png and val/1.png need not.
        if folder and not object_folder and not category and re.search(r"\d", stem):
            object_id = frame_id
        entries.append(Entry(frame_id, object_id, category, files, is_crop, splits[key.folder]))
    crops = {entry.frame_id for entry in entries if entry.is_crop}
    return in_order(entry for entry in entries if entry.is_crop or entry.frame_id not in crops)


def without_word(stem: str, names: Collection[str]) -> str:
    """`0001_color` as `0001`, if `color` is one of the names."""
    return next((word.rest for word in words_in(stem) if word.name in names and word.rest), stem)


def name_frame(folder: str, stem: str, crop: bool = False) -> Ids:
    """The ids of an image in `category/object/`. Names serve where they are unique by design, and paths where not."""
    folder = unicodedata.normalize("NFC", folder)
    stem = unicodedata.normalize("NFC", stem)
    above, _, folder_name = folder.rpartition("/")
    _, _, category = above.rpartition("/")
    uw = UW_FRAME.fullmatch(stem)
    if uw and (folder_name == uw["object"] or (crop and _PLAINLY_UW.fullmatch(stem))):
        return Ids(stem, uw["object"], uw["category"])
    if not folder_name:
        return Ids(stem, stem, None)

    # apple/apple_1/apple_1_side.png needs no path to be unique, but apple/1/side.png does.
    object_id = folder_name if folder_name.startswith(f"{category}_") else folder
    stem_is_unique = object_id == folder_name and stem.startswith(f"{folder_name}_")
    frame_id = stem if stem_is_unique else f"{folder}/{stem}"
    return Ids(frame_id, object_id, category or None)


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Sorted by frame id, which no two may share."""
    ordered = sorted(entries, key=lambda entry: entry.frame_id)
    for first, second in pairwise(ordered):
        if first.frame_id == second.frame_id:
            raise WordsightError(
                f"two frames share the id {first.frame_id}: {first.paths['colour']} and {second.paths['colour']}; "
                "remove or rename one"
            )
    return ordered
