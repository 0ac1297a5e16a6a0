"""Cross-validating one setting, and choosing among settings.

Settings are judged on each fold for the published model, and inside each fold's training objects for the held-out
scores. The inner folds are the outer ones over again, so a model that leaves out two folds serves both of them.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from wordsight.transforms.grounding.classifiers import log_sigmoid, logit
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.fitting import Fit, Problem, Setting, with_fusion
from wordsight.transforms.training.sampling import assign_folds, some_views

# Candidate levels for `Fit.thresholds`.
LEVELS = (0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8)
# Features kept for the next trial, in bytes of training vectors; each is held about four times over.
KEPT_BYTES = 150_000_000


@dataclass(frozen=True)
class Trial:
    """Entry [i][j] is for test fold j and a model that saw neither fold i nor fold j."""

    setting: Setting
    loss: list[list[float]]  # log loss for each description, summed over words
    f1: list[list[list[float]]]  # mean over words, at each of LEVELS
    fitted: int

    def judged(self, outer: int | None) -> tuple[float, np.ndarray]:
        """Loss and F1 over all folds, or over the training folds of `outer` alone."""
        folds = range(len(self.loss))
        cells = [(j, j) for j in folds] if outer is None else [(outer, j) for j in folds if j != outer]
        return float(np.mean([self.loss[i][j] for i, j in cells])), np.mean([self.f1[i][j] for i, j in cells], axis=0)


def choose(
    data: Dataset, trials: list[Trial], settings: list[Setting], outer: int | None
) -> tuple[Setting, float | None]:
    """The best setting and threshold level. With no trials, the middle of each."""
    setting, level = settings[len(settings) // 2], 0.5
    if trials:
        best = min(trials, key=lambda trial: round(trial.judged(outer)[0], 4))
        f1 = best.judged(outer)[1]
        # The highest level that is about as good as any, so that noise does not lower thresholds.
        setting, level = (best.setting, LEVELS[np.flatnonzero(f1 >= f1.max() - 0.005)[-1]] if f1.any() else level)
    return setting, None if data.paper else level


def _family(repeat: int, setting: Setting) -> tuple[int, Setting]:
    """The same for trials that differ only in C, which share their features."""
    return repeat, replace(setting, C=0)


def running_order(points: list[tuple[int, Setting]], workers: int) -> list[int]:
    """Indices of (repeat, setting) pairs, in the order that ends soonest.

    Each worker has one family at a time. A larger C takes longer, so it goes first, and no worker is left with
    a long trial at the end.
    """
    families = [_family(*point) for point in points]
    turns = {family: number // workers for number, family in enumerate(dict.fromkeys(families))}
    return sorted(range(len(points)), key=lambda i: (turns[families[i]], -points[i][1].C))


class Validator:
    """Runs trials on one data set, keeping what the next trial can use again."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._key: tuple[int, Setting] | None = None
        self._problems: dict[tuple[int, int], Problem] = {}

    def trial(self, repeat: int, setting: Setting) -> Trial:
        if self._key != (key := _family(repeat, setting)):
            self._key, self._problems = key, {}
        folds = assign_folds(self.data, repeat)
        count, fitted = folds.max() + 1, 0
        loss, f1 = np.zeros((count, count)), np.zeros((count, count, len(LEVELS)))
        for pair in [(i, i) for i in range(count)] + list(combinations(range(count), 2)):
            problem = self._problems.get(pair) or training_problem(self.data, ~np.isin(folds, pair), setting)
            held = sum(len(kept.rows) for kept in self._problems.values()) + len(problem.rows)
            if held * self.data.vectors[0].nbytes < KEPT_BYTES:
                self._problems[pair] = problem
            fit = problem.fit(setting.C, quick=True)
            fitted += fit.fitted
            for i, j in {pair, pair[::-1]}:
                rows = some_views(self.data, np.flatnonzero((folds == j)[self.data.objects] & self.data.described))
                loss[i, j], f1[i, j] = _judge(problem.data, fit, rows)
        return Trial(setting, loss.tolist(), f1.tolist(), fitted)


def training_problem(data: Dataset, objects: np.ndarray, setting: Setting) -> Problem:
    """What a fold trains on: some views of `objects`, a mask."""
    rows = some_views(data, np.flatnonzero(objects[data.objects] & data.described))
    return Problem(with_fusion(data, objects), rows, setting)


def _judge(data: Dataset, fit: Fit, rows: np.ndarray) -> tuple[float, list[float]]:
    logits = fit.classifiers.logits(data.vectors[rows], data.has_depth[rows])
    counts, ideal = data.evidence(rows, fit.stems)
    weights = 1 / np.bincount(data.objects[rows])[data.objects[rows]]
    loss = float(np.average(-(log_sigmoid(-logits) + ideal * logits).sum(1), weights=weights))
    tested = (counts >= 2).any(0)
    logits, positive, negative = logits[:, tested], counts[:, tested] >= 2, counts[:, tested] == 0
    scores = []
    for level in LEVELS:
        passed = logits >= logit(fit.thresholds(level)[tested])
        hits = (passed & positive).sum(0)
        each = 2 * hits / (hits + positive.sum(0) + (passed & negative).sum(0))
        scores.append(float(each.mean()) if len(each) else 0.0)
    return loss, scores
