"""Cross-validating one setting, and choosing among settings.

Settings are judged on each fold for the published model, and inside each fold's training objects for the held-out
scores. The inner folds are the outer ones over again, so a model that leaves out two folds serves both of them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from wordsight.schemas.config import TrainConfig
from wordsight.transforms.grounding.classifiers import log_sigmoid, logit
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.fitting import LABEL_CELLS, MOST_QUICK_OBJECTS, Fit, quick_problem
from wordsight.transforms.training.recipes import recipe_for
from wordsight.transforms.training.recipes.recipe import Setting
from wordsight.transforms.training.sampling import assign_folds, fold_count, some_objects

# Candidate levels for `Fit.thresholds`, and the one that is used where there is nothing to choose by.
LEVELS = (0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8)
UNTUNED_LEVEL = 0.5
# Levels whose F1 is within this of the best are as good as it.
F1_NOISE = 0.002
# A fit is judged on at most this many of a fold's objects.
MOST_JUDGED = 500
# A guess at what a process needs on a GPU, in bytes: for CUDA itself, for each feature of each row, and for each label.
GPU_START, GPU_FOR_A_FEATURE, GPU_FOR_A_LABEL = 1_000_000_000, 32, 100

Split = tuple[int, int]  # the folds that a fit leaves out: two, or the same one twice


def grid(settings: TrainConfig) -> list[Setting]:
    """Every setting to try."""
    choices = product(settings.own_weight, settings.statistics_weight, settings.text_weight, settings.C)
    return list(dict.fromkeys(Setting(C, statistics, own, text) for own, statistics, text, C in choices))


def has_choice(data: Dataset) -> bool:
    """Whether there is anything to choose, and folds to choose it by."""
    return fold_count(data) > 0 and (len(grid(data.config.train)) > 1 or recipe_for(data).tunes_thresholds)


@dataclass(frozen=True)
class SplitScores:
    """One setting's results on one split. The lists follow the split's folds."""

    loss: list[float]
    f1: list[list[float]]
    fitted: int


@dataclass(frozen=True)
class Trial:
    """One setting's results. Entry [i][j] is for test fold j and a model that saw neither fold i nor fold j."""

    setting: Setting
    loss: list[list[float]]  # log loss for each description, summed over words
    f1: list[list[list[float]]]  # mean over words, at each of LEVELS
    fitted: int

    @classmethod
    def of(cls, setting: Setting, scores: Mapping[Split, SplitScores]) -> "Trial":
        count = 1 + max(map(max, scores))
        loss, f1 = np.zeros((count, count)), np.zeros((count, count, len(LEVELS)))
        for (first, second), each in scores.items():
            cells = [second, first], [first, second]
            loss[cells], f1[cells] = each.loss, each.f1
        return cls(setting, loss.tolist(), f1.tolist(), sum(each.fitted for each in scores.values()))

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


def families(settings: Iterable[Setting]) -> list[list[Setting]]:
    """Settings that share their features and labels, in the order to fit them: each is then a start for a later one."""
    found: dict[tuple[float, float], list[Setting]] = {}
    for setting in sorted(settings, key=lambda setting: (setting.text_weight, setting.C)):
        found.setdefault((setting.own_weight, setting.statistics_weight), []).append(setting)
    return list(found.values())


def splits(data: Dataset) -> list[Split]:
    """Each fold and each pair of folds. The longest fits come first, so that no worker is left with one at the end."""
    folds = range(fold_count(data))
    return [*zip(folds, folds, strict=True), *combinations(folds, 2)]


def gpu_bytes(data: Dataset) -> int:
    """A generous guess at what fitting one split takes, which allows for the solver's float64."""
    recipe = recipe_for(data)
    objects = some_objects(data, data.shown_in(recipe.frames), MOST_QUICK_OBJECTS)
    rows = len(recipe.views(recipe.frames_of(objects)))
    labels = min(rows * len(data.corpus.stems), LABEL_CELLS)
    return GPU_START + GPU_FOR_A_FEATURE * rows * data.vectors.shape[1] + GPU_FOR_A_LABEL * labels


class Validator:
    """Cross-validates settings on one data set. No result depends on what it was asked before."""

    def __init__(self, data: Dataset) -> None:
        self.data, self.recipe = data, recipe_for(data)

    def trial(self, repeat: int, setting: Setting) -> Trial:
        """One setting on every split, in this process."""
        return Trial.of(setting, {split: self.score(repeat, [setting], split)[0] for split in splits(self.data)})

    def score(self, repeat: int, family: list[Setting], split: Split) -> list[SplitScores]:
        """Each setting of a family, on one split."""
        folds = assign_folds(self.data, repeat)
        problem = quick_problem(self.data, ~np.isin(folds, split), family[0])
        scores = []
        for fit in problem.quick_fits(family):
            judged = {fold: self._judge(problem.data, fit, folds == fold) for fold in set(split)}
            loss, f1 = zip(*(judged[fold] for fold in split), strict=True)
            scores.append(SplitScores(list(loss), list(f1), fit.fitted))
        return scores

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
