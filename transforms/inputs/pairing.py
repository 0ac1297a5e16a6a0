"""Which colour image each depth, mask or label file belongs to, going by names alone."""

import bisect
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wordsight.transforms.inputs.roles import (
    DEPTH_SUFFIXES,
    EVERYDAY,
    IMAGE_SUFFIXES,
    NAMES,
    ROLE_OF,
    Key,
    Reading,
    readings,
    role_folders,
    split_path,
)

# Seconds between a colour image and its depth: a little over half a frame at 30 Hz.
MAX_TIME_GAP = 0.02
# Unix time, in seconds with a fraction, or in milli-, micro- or nanoseconds.
_TIMED = re.compile(r"(?<!\d)(?P<seconds>1\d{9})(?P<fraction>\.\d+|\d{3}\.\d+|(?:\d{3}){1,3})$")
# BOP numbers the masks of a frame: 000007_000000.png.
_NUMBERED_MASK = re.compile(r"(?P<frame>.+)[-_]\d+")


class Companion(NamedTuple):
    """A depth, mask or label file, and the reading by which it belongs to a colour image."""

    path: str
    reading: Reading
    gap: float = 0.0  # seconds


def _folded(key: Key) -> Key:
    return Key(key.folder, key.stem.lower(), key.is_crop)


def _time(key: Key) -> tuple[Key, float] | None:
    """The stream that a file named by its time belongs to, and that time."""
    if timed := _TIMED.search(key.stem):
        seconds = float(f"{timed['seconds']}.{timed['fraction'].replace('.', '')}")
        return _folded(key._replace(stem=key.stem[: timed.start()])), seconds
    return None


def _convention(path: str, reading: Reading) -> object:
    """What files have in common that get their role in the same way."""
    if reading.folder:
        return reading.folder.path
    assert reading.word
    extension = path.rpartition(".")[2]
    return reading.key.folder, reading.word.name, bool(reading.word.before), bool(reading.word.after), extension


class Pairing:
    """A role's name is believed where the files around it bear it out, since a `mask` may also be a thing to learn."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.companions: dict[str, list[Companion]] = defaultdict(list)  # by the path of their colour image
        self.paired: set[str] = set()
        self.colour_names: set[str] = set()  # those that pairs were found by
        self._conventions: set[object] = set()
        self._colours: dict[Key, tuple[str, Reading]] = {}
        self._streams: dict[Key, list[tuple[float, Key]]] = defaultdict(list)
        self._beside_colour: set[str] = set()  # folders that hold a colour folder

        paths = sorted(paths)
        images = [path for path in paths if path.lower().endswith(IMAGE_SUFFIXES)]
        for path in images:
            self._add_colour(path, Reading("colour", split_path(path)))
        named = {path: found for path in paths if (found := readings(path))}
        for path in images:
            for reading in named.get(path, ()):
                if reading.role == "colour":
                    self._add_colour(path, reading)
        for stream in self._streams.values():
            stream.sort()
        for path, found in named.items():
            self._pair(path, [reading for reading in found if _may_be_companion(path, reading)])

    def _add_colour(self, path: str, reading: Reading) -> None:
        key = _folded(reading.key)
        self._colours.setdefault(key, (path, reading))
        if reading.folder:
            self._beside_colour.add(posixpath.dirname(reading.folder.path))
        if timed := _time(key):
            stream, seconds = timed
            self._streams[stream].append((seconds, key))

    def _pair(self, path: str, possible: list[Reading]) -> None:
        for reading, key, gap in self._colour_keys(path, possible):
            if key in self._colours and self._colours[key][0] != path:
                colour, colour_reading = self._colours[key]
                self.companions[colour].append(Companion(path, reading, gap))
                self.paired.add(path)
                self._conventions.add(_convention(path, reading))
                self.colour_names.update(part.name for part in (colour_reading.word, colour_reading.folder) if part)
                return

    def _colour_keys(self, path: str, possible: list[Reading]) -> Iterator[tuple[Reading, Key, float]]:
        """Where a file's colour image may be, and how many seconds away. The same name comes first."""
        for reading in possible:
            yield reading, _folded(reading.key), 0.0
        for reading in possible:
            key = _folded(reading.key)
            if timed := _time(key):
                stream, seconds = self._streams.get(timed[0], []), timed[1]
                after = bisect.bisect(stream, (seconds,))
                gaps = sorted((abs(time - seconds), near) for time, near in stream[max(after - 1, 0) : after + 1])
                yield from ((reading, near, gap) for gap, near in gaps if gap <= MAX_TIME_GAP)
            numbered = _NUMBERED_MASK.fullmatch(key.stem)
            if numbered and not timed and reading.role != "depth" and path.lower().endswith(".png"):
                yield reading, key._replace(stem=numbered["frame"]), 0.0

    def chosen(self, colour: str) -> dict[str, str]:
        """The depth and the mask of a colour image. It gets no mask if it has one for each of several objects."""
        files = {}
        for role, suffixes in (("depth", DEPTH_SUFFIXES + IMAGE_SUFFIXES), ("mask", IMAGE_SUFFIXES)):
            ranked = sorted(
                (_rank(companion, suffixes), companion.path)
                for companion in self.companions.get(colour, ())
                if companion.reading.role == role and companion.path.lower().endswith(suffixes)
            )
            best = [path for rank, path in ranked if rank == ranked[0][0]]
            if best and (len(best) == 1 or role == "depth"):
                files[role] = best[0]
        return files

    def unpaired_role(self, path: str) -> Reading | None:
        """The reading of a depth, mask or label file that has no colour image, or None if it is a photograph."""
        for reading in readings(path):
            name = _name(reading)
            if reading.role == "colour" or (name in EVERYDAY and path in self.companions):
                continue
            if _convention(path, reading) in self._conventions or self._is_plain(path, reading):
                return reading
        return None

    def _is_plain(self, path: str, reading: Reading) -> bool:
        """Whether a name gives the role although no file named in that way has a colour image."""
        folder = posixpath.dirname(path)
        if reading.folder:
            if posixpath.dirname(reading.folder.path) in self._beside_colour:
                return True
            return reading.folder.path == folder and reading.folder.name not in EVERYDAY
        word = reading.word
        if not word or not path.lower().endswith(DEPTH_SUFFIXES):  # photographs are JPEG or WebP
            return False
        if word.name not in EVERYDAY:
            return not any(character.isalpha() for character in word.after)
        if word.after or word.name not in ("mask", "label"):
            return False
        follows_number = word.rest[-1:].isdigit()
        return follows_number or (word.name == "mask" and "mask" not in folder.lower())

    def has_crop(self, key: Key) -> bool:
        return not key.is_crop and _folded(key._replace(is_crop=True)) in self._colours

    def is_between_frames(self, key: Key) -> bool:
        """A camera's depth and colour streams drop different frames, so a file of one may have none of the other."""
        timed = _time(key)
        return timed is not None and timed[0] in self._streams


def _may_be_companion(path: str, reading: Reading) -> bool:
    """`wine_label.jpg` beside `wine.jpg` is a photograph, since JPEG and WebP would blur a label image's values."""
    if reading.role == "label" and reading.word and not reading.folder and reading.word.name in EVERYDAY:
        return path.lower().endswith(DEPTH_SUFFIXES) or reading.word.rest[-1:].isdigit()
    return reading.role != "colour"


def _name(reading: Reading) -> str:
    return next(part.name for part in (reading.word, reading.folder) if part)


def _rank(companion: Companion, suffixes: tuple[str, ...]) -> tuple[float, int, int]:
    """The nearest in time is the best, then the earlier name, then the earlier extension."""
    reading, extension = companion.reading, "." + companion.path.rpartition(".")[2].lower()
    return companion.gap, NAMES[reading.role].index(_name(reading)), suffixes.index(extension)


def colour_folders(folder: str) -> list[str]:
    """The paths of the folders, at any level of this one, whose names say that they hold colour."""
    return [found.path for found in role_folders(folder) if ROLE_OF[found.name] == "colour"]
