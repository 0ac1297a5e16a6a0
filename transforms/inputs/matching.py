"""Find the frame or object that a description's id names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.inputs.folders import split_name
from wordsight.transforms.inputs.layout import UW_FRAME, name_frame, tidy, without_word
from wordsight.transforms.inputs.roles import IMAGE_SUFFIXES

USED = ("frame", "object", "moved")
_ENDING = re.compile(rf"(_crop)?({'|'.join(map(re.escape, IMAGE_SUFFIXES))})?$", re.I)
# Label Studio puts these before a file's name: a hash for an upload, and a query for local storage.
_TOOL_PREFIX = re.compile(r"(?:^|(?<=/))[0-9a-f]{8}-(?=[^/]+$)|^.*/local-files/\?d=")
_NUMBER = re.compile(r"0*(\d+)(?:\.0)?")
# An id may leave these out of a colour file's path.
_COLOUR_NAMES = ("color", "colour", "rgb")


class Match(NamedTuple):
    object_id: str
    frame_id: str | None
    how: str


Target = tuple[str, str | None]  # object, frame


def location(path: str) -> str:
    """A URI's path alone, since the rest may hold credentials."""
    return re.sub(r"^(?:[^/:@]*:.*?@(?=[^@/]*/)|[^/]*@)|\?.*", "", path.partition("://")[2]) if "://" in path else path


def names_a_file(written: str) -> bool:
    return written.lower().endswith(IMAGE_SUFFIXES) or location(written).lower().endswith(IMAGE_SUFFIXES)


def _parts(written: str) -> list[str]:
    path = _ENDING.sub("", tidy(written).replace("\\", "/"), 1)
    return [part.strip() for part in path.split("/") if part.strip() not in ("", ".")]


def _unpadded(parts: list[str]) -> list[str]:
    """A spreadsheet turns 08 into 8, and a data frame turns 8 into 8.0."""
    return [number[1] if (number := _NUMBER.fullmatch(part)) else part for part in parts]


def _spellings(written: str) -> list[list[str]]:
    """The parts of an id as it is written, since a file's name may hold `%20`, and then as a URL is read."""
    paths = [location(written), location(_TOOL_PREFIX.sub("", written))]
    spelt = dict.fromkeys(decode(path) for path in paths for decode in (str, unquote, unquote_plus))
    return [_parts(path) or [path] for path in spelt]


class _Names:
    """Targets by their whole names, and by those names without their first folders."""

    def __init__(self) -> None:
        self.whole: dict[str, set[Target]] = defaultdict(set)
        self.tails: dict[str, set[Target]] = defaultdict(set)

    def add(self, target: Target, parts: list[str]) -> None:
        self.whole["/".join(parts)].add(target)
        for start in range(1, len(parts)):
            self.tails["/".join(parts[start:])].add(target)


class Matcher:
    """An id may be a frame's, an object's, a file name, or a path with more or fewer folders in front."""

    def __init__(self, frames: Iterable[tuple[str, str, str | None, str]], move_to_object: bool) -> None:
        """`frames` gives each frame's id, object, category and source path."""
        self.move_to_object = move_to_object
        self._exact: dict[str, set[Target]] = defaultdict(set)
        self._names = _Names()  # in any letter case
        self._loose = _Names()  # also without leading zeros, and without the word for colour
        self._outer: dict[Target, str] = {}  # the folder that ids put in front of a target's whole name
        self._single_images: set[str] = set()  # objects that are named for a file, not for a folder
        folders = set()
        for frame_id, object_id, category, source in frames:
            if (object_id, None) not in self._exact[object_id]:
                self._add((object_id, None), object_id, f"{category or ''}/{object_id}")
            self._add((object_id, frame_id), frame_id, source)
            if object_id in (frame_id, without_word(frame_id, _COLOUR_NAMES)):
                self._single_images.add(object_id)
            folders.add((object_id, source.rpartition("/")[0]))
        for object_id, folder in folders:
            if object_id.rpartition("/")[2] in tidy(folder).split("/"):  # as in train/mug and mug/rgb
                self._loose.whole["/".join(_unpadded(_parts(folder.casefold())))].add((object_id, None))
        self.match = cache(self._match)

    def _add(self, target: Target, *names: str) -> None:
        self._exact[names[0]].add(target)
        for name in names:
            parts = _parts(name.casefold())
            self._names.add(target, parts)
            spellings = [parts]
            if any(word in part for part in parts for word in _COLOUR_NAMES):
                folders = [folder for folder in parts[:-1] if folder not in _COLOUR_NAMES]
                spellings.append([*folders, without_word(parts[-1], _COLOUR_NAMES)])
            for loose in map(_unpadded, spellings):
                if loose != parts:
                    self._loose.add(target, loose)

    def _named(self, parts: list[str], with_tails: bool) -> list[set[Target]]:
        """The targets that answer to a name, the closest spelling first."""
        name, loose = "/".join(parts).casefold(), "/".join(_unpadded(parts)).casefold()
        found = [self._names.whole.get(name), self._names.whole.get(loose), self._loose.whole.get(loose)]
        if with_tails:
            found += [self._names.tails.get(name), self._names.tails.get(loose), self._loose.tails.get(loose)]
        return [targets for targets in found if targets]

    def _find(self, parts: list[str], kind: str | None) -> Target | None:
        """`kind` settles a tie between a frame and an object. A "file" is never an object."""
        written = "/".join(parts)
        for dropped in range(len(parts)):
            candidates = self._named(parts[dropped:], with_tails=not dropped)
            if not dropped:
                candidates.insert(0, self._exact.get(written, set()))
            if kind == "file":
                candidates = [{target for target in targets if target[1]} for targets in candidates]
            if found := next(filter(None, candidates), None):
                target = _only(found, kind, written)
                if dropped:
                    self._check_outer(target, parts[dropped - 1])
                return target
        return None

    def _check_outer(self, target: Target, folder: str) -> None:
        if not target[1] and split_name(folder):
            return
        if (other := self._outer.setdefault(target, folder)).casefold() != folder.casefold():
            raise WordsightError(
                f"ids under both {other} and {folder} could mean {target[1] or target[0]}; "
                "give the folder above as the images"
            )

    def _match(self, written: str, kind: str | None = None) -> Match:
        """`kind` is "frame" or "object" where the id's column says which, and settles a tie."""
        spellings, is_file = _spellings(written), names_a_file(written)
        for parts in spellings:
            if found := self._find(parts, "file" if is_file and kind != "object" else kind):
                return Match(*found, "frame" if found[1] else "object")

        *folders, name = parts = spellings[0]
        uw, numbered = UW_FRAME.fullmatch(name), re.fullmatch(r"(.+_\d+)_\d+", name)
        by_folder = (self._object(spelt[:-1]) for spelt in spellings)
        by_name = (self._object([named[1]]) for named in (uw, numbered) if named)
        owner = next((found for found in by_folder if found and found not in self._single_images), None)
        owner = owner or next(filter(None, by_name), None)
        if not (object_id := owner or (uw and uw["object"])):
            return Match(name_frame("/".join(folders if is_file else parts), name)[1], None, "unmatched")
        if self.move_to_object:
            return Match(object_id, None, "moved" if owner else "unmatched")
        return Match(object_id, name if uw or numbered else "/".join(parts), "missing_frame")

    def _object(self, parts: list[str]) -> str | None:
        found = self._find(parts, "object")
        return found[0] if found and not found[1] else None


def _only(found: set[Target], kind: str | None, written: str) -> Target:
    # An image that is its own object answers to one name twice.
    wants_frame = kind in ("frame", "file") or (kind is None and len({thing for thing, _ in found}) == 1)
    preferred = {target for target in found if bool(target[1]) == wants_frame} if kind or wants_frame else found
    target, *others = sorted(preferred or found, key=str)
    if others:
        first, second = (f"the frame {t[1]}" if t[1] else f"the object {t[0]}" for t in (target, others[0]))
        raise WordsightError(f"the id {written} could mean {first} or {second}; give more of its path")
    return target
