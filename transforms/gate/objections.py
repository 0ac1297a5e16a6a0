"""Weighing a new version's data and exam against an earlier version's."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from wordsight.schemas.config import RegistryConfig
from wordsight.transforms.gate.exam import Candidate, set_questions, sit
from wordsight.transforms.gate.losses import count_losses, lost_words
from wordsight.transforms.gate.misplaced import MOST_COMPARED, misplaced, well_described
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.sampling import among, fold_count, some_objects

# A change of fewer standard errors than this may be chance.
STANDARD_ERRORS = 3
FEWEST_SHARED_OBJECTS = 4

# Gives `function(shared, *task)` for each task, wherever it likes.
Mapper = Callable[[Callable[..., Any], Any, Sequence[tuple[Any, ...]]], list[Any]]


@dataclass(frozen=True)
class Finding:
    """One way in which a new version is worse."""

    sentence: str
    is_serious: bool  # enough to hold the version; lesser findings add up from the benchmark


@dataclass(frozen=True)
class Change:
    """A share in the earlier version and in the new one."""

    objects: int  # that it is measured on
    before: float
    after: float
    error: float  # the standard error of the difference

    def exceeds(self, limit: float) -> bool:
        return abs(self.after - self.before) > max(limit, STANDARD_ERRORS * self.error)


def weigh(
    old: Candidate, new: Candidate, limits: RegistryConfig, mapper: Mapper
) -> tuple[list[Finding], Change | None]:
    """Every way in which the new version is worse, and the exam's result if there could be one."""
    losses = [*count_losses(old.data, new.data), lost_words(old.classifiers, new.classifiers)]
    findings = [Finding(loss.sentence, loss.is_beyond(limits.max_loss)) for loss in losses if loss.lost]

    strays = _misplaced_share(old.data, new.data)
    if strays and strays.after > strays.before:
        sentence = (
            f"{strays.after:.1%} of the descriptions sound like another object's, against {strays.before:.1%} of its "
            "own; are they matched to the right ids?"
        )
        findings.append(Finding(sentence, strays.exceeds(limits.max_drop)))

    if not fold_count(old.data):
        return findings, None
    if not fold_count(new.data):
        return [
            *findings,
            Finding("it has a held-out score, and the new version has too few objects for one", True),
        ], None
    picks = _exam(old, new, mapper)
    if picks is None:
        findings.append(Finding("the two share too few objects to be compared; is this another data set?", True))
    elif picks.after < picks.before:
        sentence = (
            f"from the same descriptions, it picks the right unseen object {picks.before:.1%} of the time, "
            f"and the new version {picks.after:.1%}"
        )
        findings.append(Finding(sentence, picks.exceeds(limits.max_drop)))
    return findings, picks


def _misplaced_share(old: Dataset, new: Dataset) -> Change | None:
    checkable = [well_described(Counter(name for name, _ in data.said)) for data in (old, new)]
    names = old.object_ids[some_objects(old, among(old.object_ids, set.intersection(*checkable)), MOST_COMPARED)]
    if not len(names):
        return None

    def count(data: Dataset) -> tuple[int, int]:
        """How many of those objects' descriptions are misplaced, and how many there are."""
        objects = np.flatnonzero(among(data.object_ids, names))
        return len(misplaced(data.corpus, objects, kinds=objects)), int(np.isin(data.corpus.objects, objects).sum())

    (before, total_before), (after, total_after) = count(old), count(new)
    # Most descriptions are the same in both, so only the difference in the counts can be chance.
    error = abs(after - before) ** 0.5 / total_after
    return Change(len(names), before / total_before, after / total_after, error)


def _exam(old: Candidate, new: Candidate, mapper: Mapper) -> Change | None:
    folds = set_questions(old.data, new.data)
    objects = sum(len(questions.categories) for questions in folds)
    if objects < FEWEST_SHARED_OBJECTS:
        return None
    answers = mapper(sit, [old, new], list(product((0, 1), folds)))
    before, after = np.concatenate(answers[: len(folds)]), np.concatenate(answers[len(folds) :])
    error = np.std(after - before, ddof=1) / np.sqrt(objects)
    return Change(objects, float(before.mean()), float(after.mean()), float(error))
