"""How two versions differ: in data, in settings, in scores and in words."""

import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from wordsight.schemas.scores import SCORE_NAMES, HeldOutScores
from wordsight.transforms.gate.losses import counterparts
from wordsight.transforms.insight.contents import Contents
from wordsight.transforms.insight.vocabulary import Entry
from wordsight.transforms.text.words import Tokeniser

# Settings that change no model.
NOT_TRAINING = ("store", "engine", "registry", "evaluate")
# A score that moves by fewer standard errors than this may have moved by chance.
STANDARD_ERRORS = 2
# A word that rests on n objects counts as improved or harmed if its F1 moves by this over the root of n.
F1_NOISE = 0.25
# A word counts as used differently if this share of its uses came or went.
CHANGED_USE = 0.1


@dataclass(frozen=True)
class DataChange:
    what: str  # "objects", "frames" or "descriptions"
    before: int
    after: int
    # One that was edited counts as both.
    added: int
    removed: int
    where: dict[str, int]  # how many were added or removed in each category, most first


@dataclass(frozen=True)
class Regrouped:
    """Of what both versions have."""

    objects: int  # that are in another category
    frames: int  # that are in another part of a fixed split


@dataclass(frozen=True)
class SettingChange:
    key: str
    before: Any
    after: Any


@dataclass(frozen=True)
class ScoreChange:
    name: str
    before: float
    after: float
    error: float | None  # the standard error of the difference; None where there is only one split
    clear: bool  # whether it is more than chance


@dataclass(frozen=True)
class WordChange:
    word: str
    change: Literal["gained", "lost", "taught anew", "improved", "harmed", "used differently"]
    descriptions_before: int
    descriptions_after: int
    f1_before: float | None
    f1_after: float | None
    support: int  # in the later version, unless it was lost


def data_changes(old: Contents, new: Contents) -> list[DataChange]:
    """Frames are known by their pixels and descriptions by their text, so renaming a file changes nothing."""

    def change(what: str, before: Counter[Any], after: Counter[Any]) -> DataChange:
        """The keys begin with an object's id."""
        added, removed = after - before, before - after
        where = Counter(new.kind_of(key[0]) for key in added.elements())
        where.update(old.kind_of(key[0]) for key in removed.elements())
        return DataChange(
            what, before.total(), after.total(), added.total(), removed.total(), dict(where.most_common())
        )

    return [
        change("objects", Counter((name,) for name in old.frame_counts), Counter((name,) for name in new.frame_counts)),
        change("frames", Counter(old.views.values()), Counter(new.views.values())),
        change("descriptions", _said(old), _said(new)),
    ]


def regrouped(old: Contents, new: Contents) -> Regrouped:
    before, after = (
        {view: each.splits.get(frame_id, "train") for frame_id, view in each.views.items()} for each in (old, new)
    )
    shared_objects = old.frame_counts.keys() & new.frame_counts.keys()
    return Regrouped(
        objects=sum(old.kind_of(name) != new.kind_of(name) for name in shared_objects),
        frames=sum(before[view] != after[view] for view in before.keys() & after.keys()),
    )


def _said(contents: Contents) -> Counter[tuple[str, str]]:
    return Counter((description.object_id, description.text) for description in contents.used)


def setting_changes(old: dict[str, Any], new: dict[str, Any]) -> list[SettingChange]:
    """Each takes values by dotted key."""
    keys = [key for key in old | new if key.partition(".")[0] not in NOT_TRAINING]
    return [SettingChange(key, old.get(key), new.get(key)) for key in keys if old.get(key) != new.get(key)]


def score_changes(old: HeldOutScores | None, new: HeldOutScores | None) -> list[ScoreChange]:
    """The error comes from each version's spread over its folds, as though the two were independent."""
    if not (old and new):
        return []
    changes = []
    for name in SCORE_NAMES:
        if (before := old.scores.get(name)) and (after := new.scores.get(name)):
            error = None
            if before.std is not None and after.std is not None:
                error = math.sqrt(before.std**2 / old.folds + after.std**2 / new.folds)
            clear = error is not None and abs(after.mean - before.mean) > max(STANDARD_ERRORS * error, 0.001)
            changes.append(ScoreChange(name, before.mean, after.mean, error, clear))
    return changes


def changed_uses(old: Contents, new: Contents, tokeniser: Tokeniser) -> Counter[str]:
    """For each stem, how many of its uses came or went. A use that stays with its object has done neither."""

    def uses(said: Counter[tuple[str, str]]) -> Counter[tuple[str, str]]:
        return Counter(
            (name, stem)
            for name, text in said.elements()
            for stem in {word.stem for word in tokeniser.description(text)}
        )

    before, after = _said(old), _said(new)
    removed, added = uses(before - after), uses(after - before)
    return Counter(stem for _, stem in ((removed - added) + (added - removed)).elements())


def word_changes(
    old: list[Entry], new: list[Entry], changed: Counter[str], retaught: Container[str] = ()
) -> list[WordChange]:
    """Words whose descriptions changed most come first. The scores of the others move only as a side effect.

    `retaught` has the taught words whose images are not what they were.
    """
    found = []
    for before, after in _pairs(old, new):
        entry = after or before
        assert entry is not None
        counts = [each.descriptions if each else 0 for each in (before, after)]
        f1s = [each.f1 if each else None for each in (before, after)]
        moved = changed[entry.stem]
        share_moved = min(1, moved / max(*counts, 1))
        gain = 0.0 if f1s[0] is None or f1s[1] is None else (f1s[1] - f1s[0]) * math.sqrt(entry.support)
        change = _kind_of_change(before, after, gain, share_moved)
        if before and after and (before.taught != after.taught or after.word in retaught):
            change = "taught anew" if after.taught else "used differently"
        if change:
            # Many uses, and a large share of the word's own, make it typical of what changed.
            rank = (entry.taught, moved * share_moved, abs(gain), max(counts))
            found.append((rank, WordChange(entry.word, change, counts[0], counts[1], f1s[0], f1s[1], entry.support)))
    return [change for _, change in sorted(found, key=lambda each: each[0], reverse=True)]


def _kind_of_change(before: Entry | None, after: Entry | None, gain: float, share_moved: float) -> Any:
    if not (before and after):
        return "gained" if after else "lost"
    if abs(gain) >= F1_NOISE:
        return "improved" if gain > 0 else "harmed"
    return "used differently" if share_moved >= CHANGED_USE else None


def _pairs(old: list[Entry], new: list[Entry]) -> Iterator[tuple[Entry | None, Entry | None]]:
    places = counterparts(_names(old), _names(new))
    yield from ((entry, None if place is None else new[place]) for entry, place in zip(old, places, strict=True))
    paired = set(places)
    yield from ((None, entry) for place, entry in enumerate(new) if place not in paired)


def _names(entries: Iterable[Entry]) -> list[tuple[str, str]]:
    return [(entry.stem, entry.word) for entry in entries]
