"""What a new version has lost of an earlier one's objects, frames, descriptions and words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from wordsight.transforms.grounding.classifiers import Classifiers
from wordsight.transforms.training.dataset import Dataset

EXAMPLES = 3


@dataclass(frozen=True)
class Loss:
    lost: int
    total: int  # in the earlier version
    sentence: str  # such as "3 of its 8 frames are gone"

    def is_beyond(self, share: float) -> bool:
        """The smallest set may lose one thing, though that is a large share of it."""
        return self.lost > max(1, share * self.total)


def count_losses(old: Dataset, new: Dataset) -> list[Loss]:
    """Objects first. The rest is counted object by object among those that remain, so a renamed file is no loss."""
    remaining = set(old.described_objects) & set(new.described_objects)
    gone = sorted(set(old.described_objects) - remaining)

    def fall(before: Counter[str], after: Counter[str], what: str) -> Loss:
        total = sum(before[name] for name in remaining)
        lost = sum(max(before[name] - after[name], 0) for name in remaining)
        return _loss(lost, total, what)

    return [
        _loss(len(gone), len(old.described_objects), "described objects are gone", gone),
        fall(_frames(old), _frames(new), "frames of the remaining objects are gone"),
        fall(
            _frames_with_depth(old), _frames_with_depth(new), "frames with depth are gone, or are now used without it"
        ),
        fall(_descriptions(old), _descriptions(new), "descriptions of the remaining objects are gone"),
        fall(_characters(old), _characters(new), "characters in those descriptions are gone"),
        _moved(old, new, remaining),
    ]


def counterparts(old: Sequence[tuple[str, str]], new: Sequence[tuple[str, str]]) -> list[int | None]:
    """Where each old word is among the new ones. Each is a stem and a spelling, and either may change alone."""
    by_stem = {stem: place for place, (stem, _) in enumerate(new)}
    by_spelling = {spelling: place for place, (_, spelling) in enumerate(new)}
    return [by_spelling.get(spelling, by_stem.get(stem)) for stem, spelling in old]


def lost_words(old: Classifiers, new: Classifiers) -> Loss:
    """A word that rests on one object goes with that object, so only the others count."""
    supported = old.take(np.flatnonzero(old.objects >= 2))
    places = counterparts(
        list(zip(supported.stem, supported.word, strict=True)), list(zip(new.stem, new.word, strict=True))
    )
    lost = supported.take([index for index, place in enumerate(places) if place is None])
    commonest_first = lost.word[np.argsort(-lost.descriptions, kind="stable")].tolist()
    return _loss(len(lost), len(supported), "words for two or more objects are no longer known", commonest_first)


def _loss(lost: int, total: int, what: str, examples: list[str] | None = None) -> Loss:
    such_as = f", such as {', '.join(examples[:EXAMPLES])}" if examples else ""
    return Loss(lost, total, f"{lost:,} of its {total:,} {what}{such_as}")


def _frames(data: Dataset) -> Counter[str]:
    return Counter(dict(zip(data.object_ids, data.frame_counts().sum(1).tolist(), strict=True)))


def _frames_with_depth(data: Dataset) -> Counter[str]:
    return Counter(dict(zip(data.object_ids, data.frame_counts()[:, 1].tolist(), strict=True)))


def _descriptions(data: Dataset) -> Counter[str]:
    return Counter(name for name, _ in data.said)


def _characters(data: Dataset) -> Counter[str]:
    counts: Counter[str] = Counter()
    for name, text in data.said:
        counts[name] += len(text)
    return counts


def _moved(old: Dataset, new: Dataset, remaining: set[str]) -> Loss:
    """Descriptions that left one object and turned up, word for word, at another."""
    before = Counter((name, text) for name, text in old.said if name in remaining)
    after = Counter(new.said)
    left, arrived = _texts((before - after).elements()), _texts((after - before).elements())
    return _loss((left & arrived).total(), before.total(), "descriptions now belong to other objects")


def _texts(said: Iterable[tuple[str, str]]) -> Counter[str]:
    return Counter(text for _, text in said)
