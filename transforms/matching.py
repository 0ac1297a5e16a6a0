"""Find the frame or object that a description's id names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.layout import UW_FRAME, name_frame

USED = ("frame", "object", "moved")
_ENDING = re.compile(r"(_crop)?(\.png|\.jpe?g)?$", re.I)


class Match(NamedTuple):
    object_id: str
    frame_id: str | None
    how: str


Target = tuple[str, str | None]  # object, frame


def _parts(written: str) -> list[str]:
    path = _ENDING.sub("", unicodedata.normalize("NFC", written).replace("\\", "/"), 1)
    return [part.strip() for part in path.split("/") if part.strip() not in ("", ".")]


class Matcher:
    """An id may be a frame's, an object's, a file name, or a path with more or fewer folders in front."""

    def __init__(self, frames: Iterable[tuple[str, str, str | None, str]], move_to_object: bool) -> None:
        """`frames` gives each frame's id, object, category and source path."""
        self.move_to_object = move_to_object
        self.exact: dict[str, Target] = {}
        self.whole: dict[str, set[Target]] = defaultdict(set)
        self.tails: dict[str, set[Target]] = defaultdict(set)
        for frame_id, object_id, category, source in frames:
            if self.exact.setdefault(object_id, (object_id, None)) == (object_id, None):
                self._add((object_id, None), object_id, f"{category or ''}/{object_id}")
            self.exact[frame_id] = (object_id, frame_id)
            self._add((object_id, frame_id), frame_id, source)
        self.match = cache(self._match)

    def _add(self, target: Target, *names: str) -> None:
        for name in names:
            parts = _parts(name.casefold())
            self.whole["/".join(parts)].add(target)
            for start in range(1, len(parts)):
                self.tails["/".join(parts[start:])].add(target)

    def _find(self, parts: list[str]) -> Target | None:
        if target := self.exact.get("/".join(parts)):
            return target
        names = ["/".join(parts[start:]).casefold() for start in range(len(parts))]
        for index, name in (
            [(self.whole, n) for n in names[:1]]
            + [(self.tails, n) for n in names[:1]]
            + [(self.whole, n) for n in names[1:]]
        ):
            if found := index.get(name):
                # An image that is its own object answers to one name twice.
                targets = {t for t in found if t[1]} if len({t[0] for t in found}) == 1 and len(found) > 1 else found
                if len(targets) > 1:
                    first, second = sorted(frame or thing for thing, frame in targets)[:2]
                    raise WordsightError(
                        f"the id {'/'.join(parts)} could mean {first} or {second}; give more of its path"
                    )
                return next(iter(targets))
        return None

    def _match(self, written: str) -> Match:
        parts = _parts(written) or [written]
        if found := self._find(parts):
            return Match(*found, "frame" if found[1] else "object")

        *folders, name = parts
        uw = UW_FRAME.fullmatch(name)
        numbered = re.fullmatch(r"(.+_\d+)_\d+", name)
        owners = [folders] * bool(folders) + [[owner[1]] for owner in (uw, numbered) if owner]
        owner = next((found[0] for found in map(self._find, owners) if found and not found[1]), None)
        if owner and self.move_to_object:
            return Match(owner, None, "moved")
        if owner or uw:
            object_id = owner or (uw["object"] if uw else name)
            frame_id = name if uw or numbered else "/".join(parts)
            return (
                Match(object_id, None, "unmatched")
                if self.move_to_object
                else Match(object_id, frame_id, "missing_frame")
            )
        is_file = written.lower().endswith((".png", ".jpg", ".jpeg"))
        return Match(name_frame("/".join(folders if is_file else parts), name)[1], None, "unmatched")
