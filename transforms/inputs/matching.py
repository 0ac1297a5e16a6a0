"""Find the frame or object that a description's id names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.inputs.folders import split_name
from wordsight.transforms.inputs.layout import UW_FRAME, name_frame, tidy, without_word
from wordsight.transforms.inputs.spellings import names_a_file, path_parts, spellings, unpadded

# The values of `Match.how` with which a description is learnt from.
USED = ("frame", "object", "moved")
# An id may leave these out of a colour file's path.
_COLOUR_NAMES = ("color", "colour", "rgb")
# An object's name and a number, as in apple_1_6.
_NUMBERED_FRAME = re.compile(r"(?P<object>.+_\d+)_\d+")
# Enough for every frame of most sets, but not for a column that numbers a million rows.
_REMEMBERED_IDS = 2**16


class Match(NamedTuple):
    """What an id names. `how` is one of these:

    - "frame" or "object": it names one that the set has.
    - "moved": it names a frame that the set lacks, and is given to that frame's object.
    - "missing_frame": it names a frame that the set lacks, and is left with that frame.
    - "unmatched": the set has no such object, and `object_id` is what the object would be called.
    """

    object_id: str
    frame_id: str | None
    how: str


class Target(NamedTuple):
    """Something that an id can name: a frame, or without `frame_id`, a whole object."""

    object_id: str
    frame_id: str | None = None

    @property
    def is_frame(self) -> bool:
        return bool(self.frame_id)

    def described(self) -> str:
        return f"the frame {self.frame_id}" if self.is_frame else f"the object {self.object_id}"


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
            whole_object = Target(object_id)
            if whole_object not in self._exact[object_id]:
                self._add(whole_object, object_id, path=f"{category or ''}/{object_id}")
            self._add(Target(object_id, frame_id), frame_id, path=source)
            if object_id in (frame_id, without_word(frame_id, _COLOUR_NAMES)):
                self._single_images.add(object_id)
            folder, _, _ = source.rpartition("/")
            folders.add((object_id, folder))
        for object_id, folder in folders:
            self._add_folder(object_id, folder)
        self.match = lru_cache(_REMEMBERED_IDS)(self._match)

    def _add(self, target: Target, own_id: str, path: str) -> None:
        self._exact[own_id].add(target)
        for name in (own_id, path):
            parts = path_parts(name.casefold())
            self._names.add(target, parts)
            variants = [parts]
            if any(word in part for part in parts for word in _COLOUR_NAMES):
                *folders, stem = parts
                other_folders = [folder for folder in folders if folder not in _COLOUR_NAMES]
                variants.append([*other_folders, without_word(stem, _COLOUR_NAMES)])
            for loose in map(unpadded, variants):
                if loose != parts:
                    self._loose.add(target, loose)

    def _add_folder(self, object_id: str, folder: str) -> None:
        """A folder such as train/mug or mug/rgb names the object whose frames it holds."""
        _, _, object_name = object_id.rpartition("/")
        if object_name in tidy(folder).split("/"):
            loose = "/".join(unpadded(path_parts(folder.casefold())))
            self._loose.whole[loose].add(Target(object_id))

    def _named(self, parts: list[str], with_tails: bool) -> list[set[Target]]:
        """The targets that answer to a name, in groups, the closest spelling first."""
        name = "/".join(parts).casefold()
        loose = "/".join(unpadded(parts)).casefold()
        found = [self._names.whole.get(name), self._names.whole.get(loose), self._loose.whole.get(loose)]
        if with_tails:
            found += [self._names.tails.get(name), self._names.tails.get(loose), self._loose.tails.get(loose)]
        return [targets for targets in found if targets]

    def _find(self, parts: list[str], kind: str | None) -> Target | None:
        """Tries the whole path, and then the path without more and more of its first folders.

        `kind` settles a tie between a frame and an object. A "file" is never an object.
        """
        written = "/".join(parts)
        for dropped in range(len(parts)):
            outer_folders, name = parts[:dropped], parts[dropped:]
            if outer_folders:
                groups = self._named(name, with_tails=False)
            else:
                groups = [self._exact.get(written, set()), *self._named(name, with_tails=True)]
            for targets in groups:
                if kind == "file":
                    targets = {target for target in targets if target.is_frame}
                if targets:
                    target = _only(targets, kind, written)
                    if outer_folders:
                        self._check_outer(target, outer_folders[-1])
                    return target
        return None

    def _check_outer(self, target: Target, folder: str) -> None:
        """Ids such as day1/mug and day2/mug name two things, and must not both be given to a set's one `mug`."""
        if not target.is_frame and split_name(folder):
            return
        other = self._outer.setdefault(target, folder)
        if other.casefold() != folder.casefold():
            raise WordsightError(
                f"ids under both {other} and {folder} could mean {target.frame_id or target.object_id}; "
                "give the folder above as the images"
            )

    def _match(self, written: str, kind: str | None = None) -> Match:
        """`kind` is "frame" or "object" where the id's column says which, and settles a tie."""
        paths = spellings(written)
        is_file = names_a_file(written)
        if is_file and kind != "object":
            kind = "file"
        for parts in paths:
            if target := self._find(parts, kind):
                return Match(target.object_id, target.frame_id, "frame" if target.is_frame else "object")
        return self._match_absent(paths, is_file)

    def _match_absent(self, paths: list[list[str]], is_file: bool) -> Match:
        """For an id that names nothing in the set, although it may be that of a frame whose object is there."""
        as_written = paths[0]
        *folders, name = as_written
        uw = UW_FRAME.fullmatch(name)
        object_names = [found["object"] for found in (uw, _NUMBERED_FRAME.fullmatch(name)) if found]
        owner = self._owner(paths, object_names)
        if owner:
            object_id = owner
        elif uw:
            object_id = uw["object"]
        else:
            folder = "/".join(folders if is_file else as_written)
            return Match(name_frame(folder, name).object_id, None, "unmatched")

        if self.move_to_object:
            return Match(object_id, None, "moved" if owner else "unmatched")
        frame_id = name if object_names else "/".join(as_written)
        return Match(object_id, frame_id, "missing_frame")

    def _owner(self, paths: list[list[str]], object_names: list[str]) -> str | None:
        """The object in whose folder an absent frame would lie, or else one that the frame's name begins with."""
        for *folders, _ in paths:
            object_id = self._object(folders)
            if object_id and object_id not in self._single_images:
                return object_id
        for name in object_names:
            if object_id := self._object([name]):
                return object_id
        return None

    def _object(self, parts: list[str]) -> str | None:
        target = self._find(parts, "object")
        return target.object_id if target and not target.is_frame else None


def _only(found: set[Target], kind: str | None, written: str) -> Target:
    """The one target that an id means, among those that answer to it. It is an error if that cannot be told."""
    frames = {target for target in found if target.is_frame}
    of_one_object = len({target.object_id for target in found}) == 1
    if kind == "object":
        preferred = found - frames
    elif kind in ("frame", "file") or of_one_object:  # an image that is its own object answers to one name twice
        preferred = frames
    else:
        preferred = found
    target, *others = sorted(preferred or found, key=repr)
    if others:
        raise WordsightError(
            f"the id {written} could mean {target.described()} or {others[0].described()}; give more of its path"
        )
    return target
