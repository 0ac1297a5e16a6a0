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
    Guess,
    Key,
    guesses,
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
    """A depth, mask or label file, and the guess by which it belongs to a colour image."""

    path: str
    guess: Guess
    gap: float = 0.0  # seconds


class _Moment(NamedTuple):
    """When a file that is named by its time was taken."""

    series: Key  # what it shares with the others of its recording: its key without the time
    seconds: float


def _folded(key: Key) -> Key:
    stem = key.stem.lower()
    return key if stem == key.stem else Key(key.folder, stem, key.is_crop)


def _moment(key: Key) -> _Moment | None:
    if timed := _TIMED.search(key.stem):
        seconds = float(f"{timed['seconds']}.{timed['fraction'].replace('.', '')}")
        return _Moment(_folded(key._replace(stem=key.stem[: timed.start()])), seconds)
    return None


def _convention(path: str, guess: Guess) -> object:
    """What files have in common that get their role in the same way."""
    if guess.folder:
        return guess.folder.path
    assert guess.word
    extension = path.rpartition(".")[2]
    return guess.key.folder, guess.word.name, bool(guess.word.before), bool(guess.word.after), extension


class Pairing:
    """A role's name is believed where the files around it bear it out, since a `mask` may also be a thing to learn."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.companions: dict[str, list[Companion]] = defaultdict(list)  # by the path of their colour image
        self.paired: set[str] = set()
        self.colour_names: set[str] = set()  # those that pairs were found by
        self._conventions: set[object] = set()  # of the files that are paired
        self._colours: dict[Key, tuple[str, Guess]] = {}
        self._series: dict[Key, list[tuple[float, Key]]] = defaultdict(list)  # colour images by their seconds
        self._beside_colour: set[str] = set()  # folders that hold a colour folder

        keys = {path: split_path(path) for path in sorted(paths)}
        images = [path for path in keys if path.lower().endswith(IMAGE_SUFFIXES)]
        for path in images:
            self._add_colour(path, Guess("colour", keys[path]))
        self._guesses = {path: found for path, key in keys.items() if (found := guesses(key))}
        for path in images:
            for guess in self._guesses.get(path, ()):
                if guess.role == "colour":
                    self._add_colour(path, guess)
        for series in self._series.values():
            series.sort()
        for path, found in self._guesses.items():
            self._pair(path, [guess for guess in found if _may_be_companion(path, guess)])

    def _add_colour(self, path: str, guess: Guess) -> None:
        key = _folded(guess.key)
        self._colours.setdefault(key, (path, guess))
        if guess.folder:
            self._beside_colour.add(posixpath.dirname(guess.folder.path))
        if moment := _moment(key):
            self._series[moment.series].append((moment.seconds, key))

    def _pair(self, path: str, possible: list[Guess]) -> None:
        for guess, key, gap in self._colour_keys(path, possible):
            if key not in self._colours:
                continue
            colour, colour_guess = self._colours[key]
            if colour != path:
                self.companions[colour].append(Companion(path, guess, gap))
                self.paired.add(path)
                self._conventions.add(_convention(path, guess))
                self.colour_names.update(part.name for part in (colour_guess.word, colour_guess.folder) if part)
                return

    def _colour_keys(self, path: str, possible: list[Guess]) -> Iterator[tuple[Guess, Key, float]]:
        """Where a file's colour image may be, and how many seconds away. The same name comes first."""
        for guess in possible:
            yield guess, _folded(guess.key), 0.0
        for guess in possible:
            key = _folded(guess.key)
            if moment := _moment(key):
                for gap, colour_key in self._nearest_in_time(moment):
                    yield guess, colour_key, gap
                continue
            numbered = _NUMBERED_MASK.fullmatch(key.stem)
            if numbered and guess.role != "depth" and path.lower().endswith(".png"):
                yield guess, key._replace(stem=numbered["frame"]), 0.0

    def _nearest_in_time(self, moment: _Moment) -> list[tuple[float, Key]]:
        """The colour images just before and just after a moment, if they are near enough, each after its gap."""
        series = self._series.get(moment.series, [])
        after = bisect.bisect_left(series, (moment.seconds,))
        before = max(after - 1, 0)
        gaps = sorted((abs(seconds - moment.seconds), key) for seconds, key in series[before : after + 1])
        return [(gap, key) for gap, key in gaps if gap <= MAX_TIME_GAP]

    def chosen(self, colour: str) -> dict[str, str]:
        """The depth and the mask of a colour image. It gets no mask if it has one for each of several objects."""
        files = {}
        for role, suffixes in (("depth", DEPTH_SUFFIXES + IMAGE_SUFFIXES), ("mask", IMAGE_SUFFIXES)):
            fitting = [
                companion
                for companion in self.companions.get(colour, ())
                if companion.guess.role == role and companion.path.lower().endswith(suffixes)
            ]
            if fitting:
                best, *tied = _best(fitting, suffixes)
                if role == "depth" or not tied:
                    files[role] = best
        return files

    def unpaired_role(self, path: str) -> Guess | None:
        """The guess of a depth, mask or label file that has no colour image, or None if it is a photograph."""
        for guess in self._guesses.get(path, ()):
            name = _name(guess)
            if guess.role == "colour" or (name in EVERYDAY and path in self.companions):
                continue
            if _convention(path, guess) in self._conventions or self._is_unmistakable(path, guess):
                return guess
        return None

    def _is_unmistakable(self, path: str, guess: Guess) -> bool:
        """Whether a name gives the role although no file named in that way has a colour image."""
        folder = posixpath.dirname(path)
        if guess.folder:
            if posixpath.dirname(guess.folder.path) in self._beside_colour:
                return True
            return guess.folder.path == folder and guess.folder.name not in EVERYDAY
        word = guess.word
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
        moment = _moment(key)
        return moment is not None and moment.series in self._series


def _may_be_companion(path: str, guess: Guess) -> bool:
    """`wine_label.jpg` beside `wine.jpg` is a photograph, since JPEG and WebP would blur a label image's values."""
    if guess.role == "label" and guess.word and not guess.folder and guess.word.name in EVERYDAY:
        return path.lower().endswith(DEPTH_SUFFIXES) or guess.word.rest[-1:].isdigit()
    return guess.role != "colour"


def _name(guess: Guess) -> str:
    """The entry of NAMES that a guess rests on."""
    return next(part.name for part in (guess.word, guess.folder) if part)


def _best(companions: list[Companion], suffixes: tuple[str, ...]) -> list[str]:
    """The paths of those that share the best rank, in order."""
    if len(companions) == 1:
        return [companions[0].path]
    ranks = {companion.path: _rank(companion, suffixes) for companion in companions}
    best_rank = min(ranks.values())
    return sorted(path for path, rank in ranks.items() if rank == best_rank)


def _rank(companion: Companion, suffixes: tuple[str, ...]) -> tuple[float, int, int]:
    """The nearest in time is the best, then the earlier name, then the earlier extension."""
    guess = companion.guess
    extension = "." + companion.path.rpartition(".")[2].lower()
    return companion.gap, NAMES[guess.role].index(_name(guess)), suffixes.index(extension)


def colour_folders(folder: str) -> list[str]:
    """The paths of the folders, at any level of this one, whose names say that they hold colour."""
    return [found.path for found in role_folders(folder) if ROLE_OF[found.name] == "colour"]
