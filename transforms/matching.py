"""Find the frame or object that a description's id names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.layout import IMAGE_SUFFIXES, UW_FRAME, name_frame, tidy

USED = ("frame", "object", "moved")
_ENDING = re.compile(r"(_crop)?(\.png|\.jpe?g)?$", re.I)


class Match(NamedTuple):
    object_id: str
    frame_id: str | None
    how: str


Target = tuple[str, str | None]  # object, frame


def _parts(written: str) -> list[str]:
    path = _ENDING.sub("", tidy(written).replace("\\", "/"), 1)
    return [part.strip() for part in path.split("/") if part.strip() not in ("", ".")]


class Matcher:
    """An id may be a frame's, an object's, a file name, or a path with more or fewer folders in front."""

    def __init__(self, frames: Iterable[tuple[str, str, str | None, str]], move_to_object: bool) -> None:
        """`frames` gives each frame's id, object, category and source path."""
        self.move_to_object = move_to_object
        self._exact: dict[str, set[Target]] = defaultdict(set)
        self._whole: dict[str, set[Target]] = defaultdict(set)  # in any letter case
        self._tails: dict[str, set[Target]] = defaultdict(set)
        self._outer: dict[Target, str] = {}  # the folder that ids put in front of a target's whole name
        for frame_id, object_id, category, source in frames:
            if (object_id, None) not in self._exact[object_id]:
                self._add((object_id, None), object_id, f"{category or ''}/{object_id}")
            self._add((object_id, frame_id), frame_id, source)
        self.match = cache(self._match)

    def _add(self, target: Target, *names: str) -> None:
        self._exact[names[0]].add(target)
        for name in names:
            parts = _parts(name.casefold())
            self._whole["/".join(parts)].add(target)
            for start in range(1, len(parts)):
                self._tails["/".join(parts[start:])].add(target)

    def _find(self, parts: list[str], kind: str | None) -> Target | None:
        written = "/".join(parts)
        names = ["/".join(parts[start:]).casefold() for start in range(len(parts))]
        own = self._exact.get(written) or self._whole.get(names[0]) or self._tails.get(names[0])
        for dropped, found in enumerate([own, *map(self._whole.get, names[1:])]):
            if not found:
                continue
            # An image that is its own object answers to one name twice.
            wants_frame = kind == "frame" or (kind is None and len({thing for thing, _ in found}) == 1)
            preferred = {t for t in found if bool(t[1]) == wants_frame} if kind or wants_frame else found
            target, *others = sorted(preferred or found, key=str)
            if others:
                first, second = (f"the frame {t[1]}" if t[1] else f"the object {t[0]}" for t in (target, others[0]))
                raise WordsightError(f"the id {written} could mean {first} or {second}; give more of its path")
            if (
                dropped
                and (other := self._outer.setdefault(target, parts[dropped - 1])).casefold()
                != parts[dropped - 1].casefold()
            ):
                raise WordsightError(
                    f"ids under both {other} and {parts[dropped - 1]} could mean {target[1] or target[0]}; "
                    "give the folder above as the images"
                )
            return target
        return None

    def _match(self, written: str, kind: str | None = None) -> Match:
        """`kind` is "frame" or "object" where the id's column says which, and settles a tie."""
        parts, is_file = _parts(written) or [written], written.lower().endswith(IMAGE_SUFFIXES)
        if found := self._find(parts, "frame" if is_file else kind):
            return Match(*found, "frame" if found[1] else "object")

        *folders, name = parts
        uw, numbered = UW_FRAME.fullmatch(name), re.fullmatch(r"(.+_\d+)_\d+", name)
        owners = [folders] * bool(folders) + [[owner[1]] for owner in (uw, numbered) if owner]
        owner = next((found[0] for path in owners if (found := self._find(path, "object")) and not found[1]), None)
        if not (object_id := owner or (uw and uw["object"])):
            return Match(name_frame("/".join(folders if is_file else parts), name)[1], None, "unmatched")
        if self.move_to_object:
            return Match(object_id, None, "moved" if owner else "unmatched")
        return Match(object_id, name if uw or numbered else "/".join(parts), "missing_frame")
