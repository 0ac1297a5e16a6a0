"""Cross-validating one setting, and choosing among settings.

Settings are judged on each fold for the published model, and inside each fold's training objects for the held-out
scores. The inner folds are the outer ones over again, so a model that leaves out two folds serves both of them.
"""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, product

import numpy as np

from wordsight.schemas.config import TrainConfig
from wordsight.transforms.grounding.classifiers import log_sigmoid, logit
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.fitting import Fit, Problem, quick_problem
from wordsight.transforms.training.recipes import recipe_for
from wordsight.transforms.training.recipes.recipe import Setting
from wordsight.transforms.training.sampling import assign_folds, fold_count, some_objects

# Candidate levels for `Fit.thresholds`, and the one that is used where there is nothing to choose by.
LEVELS = (0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8)
UNTUNED_LEVEL = 0.5
# Levels whose F1 is within this of the best are as good as it.
F1_NOISE = 0.005
# A fit is judged on at most this many of a fold's objects.
MOST_JUDGED = 500
# Features kept for the next trial, in bytes of training vectors; each is held about four times over.
KEPT_BYTES = 150_000_000


def grid(settings: TrainConfig) -> list[Setting]:
    """Every setting to try. Those that differ only in C are neighbours, since they share their features."""
    choices = product(settings.own_weight, settings.statistics_weight, settings.text_weight, settings.C)
    return list(dict.fromkeys(Setting(C, statistics, own, text) for own, statistics, text, C in choices))


def has_choice(data: Dataset) -> bool:
    """Whether there is anything to choose, and folds to choose it by."""
    return fold_count(data) > 0 and (len(grid(data.config.train)) > 1 or recipe_for(data).tunes_thresholds)


@dataclass(frozen=True)
class Trial:
    """One setting's results. Entry [i][j] is for test fold j and a model that saw neither fold i nor fold j."""

    setting: Setting
    loss: list[list[float]]  # log loss for each description, summed over words
    f1: list[list[list[float]]]  # mean over words, at each of LEVELS
    fitted: int

    def mean_loss(self, held_out: int | None = None) -> float:
        return float(np.mean([self.loss[i][j] for i, j in self._cells(held_out)]))

    def mean_f1(self, held_out: int | None = None) -> np.ndarray:
        return np.mean([self.f1[i][j] for i, j in self._cells(held_out)], axis=0)

    def _cells(self, held_out: int | None) -> list[tuple[int, int]]:
        """Every fold, or every other fold by models that never saw the one that is `held_out`."""
        folds = range(len(self.loss))
        if held_out is None:
            return [(fold, fold) for fold in folds]
        return [(held_out, fold) for fold in folds if fold != held_out]


@dataclass(frozen=True)
class Choice:
    setting: Setting
    level: float | None  # for `Fit.at`


def choose(data: Dataset, trials: list[Trial], held_out: int | None = None) -> Choice:
    """The best setting and threshold level, with no help from the fold `held_out`. With no trials, middling ones."""
    settings = grid(data.config.train)
    setting, level = settings[len(settings) // 2], UNTUNED_LEVEL
    if trials:
        best = min(trials, key=lambda trial: round(trial.mean_loss(held_out), 4))
        setting, f1 = best.setting, best.mean_f1(held_out)
        if f1.any():
            # The highest level that is about as good as any, so that noise does not lower thresholds.
            level = max(each for each, score in zip(LEVELS, f1, strict=True) if score >= f1.max() - F1_NOISE)
    return Choice(setting, level if recipe_for(data).tunes_thresholds else None)


def _family(repeat: int, setting: Setting) -> tuple[int, Setting]:
    """The same for trials that differ only in C, which share their features."""
    return repeat, replace(setting, C=0)


def running_order(points: list[tuple[int, Setting]], workers: int) -> list[int]:
    """Indices of (repeat, setting) pairs, in the order that ends soonest.

    Each worker has one family at a time. A larger C takes longer, so it goes first, and no worker is left with
    a long trial at the end.
    """
    families = dict.fromkeys(_family(repeat, setting) for repeat, setting in points)
    turn_of = {family: number // workers for number, family in enumerate(families)}
    places = [(turn_of[_family(repeat, setting)], -setting.C) for repeat, setting in points]
    return sorted(range(len(points)), key=places.__getitem__)


class Validator:
    """Runs trials on one data set, keeping what the next trial can use again."""

    def __init__(self, data: Dataset) -> None:
        self.data, self.recipe = data, recipe_for(data)
        self._family: tuple[int, Setting] | None = None
        self._problems: dict[tuple[int, int], Problem] = {}  # by the folds left out

    def trial(self, repeat: int, setting: Setting) -> Trial:
        if self._family != _family(repeat, setting):
            self._family, self._problems = _family(repeat, setting), {}
        folds, count = assign_folds(self.data, repeat), fold_count(self.data)
        loss, f1 = np.zeros((count, count)), np.zeros((count, count, len(LEVELS)))
        fitted = 0
        for first, second in combinations_with_replacement(range(count), 2):
            problem = self._problem(folds, (first, second), setting)
            fit = problem.quick_fit(setting.C)
            fitted += fit.fitted
            for other, tested in {(first, second), (second, first)}:
                loss[other, tested], f1[other, tested] = self._judge(problem.data, fit, folds == tested)
        return Trial(setting, loss.tolist(), f1.tolist(), fitted)

    def _problem(self, folds: np.ndarray, left_out: tuple[int, int], setting: Setting) -> Problem:
        if left_out in self._problems:
            return self._problems[left_out]
        problem = quick_problem(self.data, ~np.isin(folds, left_out), setting)
        rows_kept = sum(len(kept.rows) for kept in [*self._problems.values(), problem])
        if rows_kept * self.data.vectors[0].nbytes < KEPT_BYTES:
            self._problems[left_out] = problem
        return problem

    def _judge(self, data: Dataset, fit: Fit, objects: np.ndarray) -> tuple[float, list[float]]:
        """The log loss on some views of `objects`, a mask, and the F1 at each level. `data` has the fit's features."""
        rows = self.recipe.views(self.recipe.frames_of(some_objects(data, objects, MOST_JUDGED)))
        logits = fit.classifiers.logits(data.vectors[rows], data.has_depth[rows])
        truth = self.recipe.truth(rows, fit.stems)
        loss_of_frame = -(log_sigmoid(-logits) + truth.ideal * logits).sum(1)
        loss = float(np.average(loss_of_frame, weights=data.view_weights(rows)))

        tested = truth.positive.any(0)
        if not tested.any():
            return loss, [0.0] * len(LEVELS)
        logits, positive, negative = logits[:, tested], truth.positive[:, tested], truth.negative[:, tested]
        scores = []
        for level in LEVELS:
            passed = logits >= logit(fit.thresholds(level)[tested])
            hits, false_alarms = (passed & positive).sum(0), (passed & negative).sum(0)
            scores.append(float(f1_score(hits, false_alarms, positive.sum(0)).mean()))
        return loss, scores


def f1_score(hits: np.ndarray, false_alarms: np.ndarray, positives: np.ndarray) -> np.ndarray:
    return 2 * hits / np.maximum(hits + false_alarms + positives, 1)
