"""Scores on objects that nothing was fitted on."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from wordsight.schemas.scores import CalibrationBin, HeldOutScores, Spread
from wordsight.transforms.evaluation.answers import FEWEST_OBJECTS, AnswerKey
from wordsight.transforms.evaluation.examples import Example, worst_mistakes
from wordsight.transforms.evaluation.metrics import TESTED, Metric, Tally, over_repeats, spread_of
from wordsight.transforms.evaluation.picking import Picks, phrase_scorer, pick
from wordsight.transforms.grounding.classifiers import sigmoid
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.fitting import Fit, fold_problem
from wordsight.transforms.training.recipes import recipe_for
from wordsight.transforms.training.sampling import assign_folds
from wordsight.transforms.training.tuning import Trial, choose

PROTOCOL = "held-out"
WORDS_AT_ONCE = 256


@dataclass(frozen=True)
class FoldScores:
    tally: Tally  # of the answer key's words
    picks: Picks
    mistakes: list[Example]
    fitted: int


def fit_fold(data: Dataset, repeat: int, fold: int, trials: list[Trial]) -> tuple[Dataset, Fit, float | None]:
    """Everything that is fitted for a fold: its features, its classifiers and their threshold level."""
    choice = choose(data, trials, held_out=fold)
    problem = fold_problem(data, assign_folds(data, repeat) != fold, choice.setting)
    return problem.data, problem.fit(choice.setting.C), choice.level


def score_fold(data: Dataset, repeat: int, fold: int, trials: list[Trial]) -> FoldScores:
    """Test on every frame of the fold. A word that the fold did not learn finds nothing."""
    key = AnswerKey.of(data)
    data, fit, level = fit_fold(data, repeat, fold, trials)
    classifiers, held = fit.at(level), assign_folds(data, repeat) == fold
    rows = np.flatnonzero(held[data.objects])
    logits = classifiers.logits(data.vectors[rows], data.has_depth[rows])

    tallies, mistakes = [], []
    for words in np.array_split(np.arange(len(key.words)), 1 + len(key.words) // WORDS_AT_ONCE):
        is_learnt = np.isin(key.stems[words], fit.stems)
        learnt = np.searchsorted(fit.stems, key.stems[words][is_learnt])
        probability = np.zeros((len(rows), len(words)), np.float32)
        probability[:, is_learnt] = sigmoid(logits[:, learnt])
        thresholds = np.ones(len(words), np.float32)
        thresholds[is_learnt] = classifiers.threshold[learnt]
        truth = key.truth(rows, words)
        tallies.append(Tally.of(probability, thresholds, truth))
        mistakes += worst_mistakes(data, rows, key.words[words], probability, thresholds, truth)

    # A recipe may hold that a description speaks of its own frame alone, so scenes show the frames that it describes.
    shown = np.isin(rows, recipe_for(data).frames)
    picks = pick(data, rows[shown], phrase_scorer(data, classifiers, logits[shown]), [data.config.seed, repeat, fold])
    return FoldScores(Tally.join(tallies), picks, mistakes, fit.fitted)


def summarise(data: Dataset, repeats: list[list[FoldScores]]) -> tuple[list[Metric], HeldOutScores | None]:
    """Rows of the `metrics` table, and the overall scores, from each repeat's folds. With no folds there are none."""
    key = AnswerKey.of(data)
    if not any(repeats):
        counted = zip(key.words, key.objects.tolist(), strict=True)
        return [Metric(word, PROTOCOL, "too few objects", objects) for word, objects in counted], None

    tallies = [Tally.total([fold.tally for fold in folds]) for folds in repeats]
    total = Tally.total(tallies)
    metrics = _metrics(key, tallies, total)
    tested = np.array([metric.status == TESTED for metric in metrics], bool)

    scores = _spreads([_means(folds, tally, tested) for folds, tally in zip(repeats, tallies, strict=True)])
    if len(repeats) == 1:  # then folds are the only measure of spread
        by_fold = _spreads([_means([fold], fold.tally, tested & (fold.tally.positives > 0)) for fold in repeats[0]])
        scores = {name: Spread(mean=score.mean, std=by_fold[name].std) for name, score in scores.items()}

    every_picks = [fold.picks for folds in repeats for fold in folds]
    candidates = np.average([p.candidates for p in every_picks], weights=[len(p.top1) for p in every_picks])
    return metrics, HeldOutScores(
        repeats=len(repeats),
        folds=len(repeats[0]),
        candidates=float(candidates),
        descriptions=len(data.corpus.texts),
        tested_words=int(tested.sum()),
        untested_words=int((~tested).sum()),
        scores=scores,
        calibration=_calibration(total),
    )


def _metrics(key: AnswerKey, repeats: list[Tally], total: Tally) -> list[Metric]:
    scores = [tally.scores() for tally in repeats]
    metrics = []
    for index, word in enumerate(key.words):
        if key.objects[index] < FEWEST_OBJECTS:
            status = "too few objects"
        elif key.is_variant[index]:
            status = "another spelling is tested"
        else:
            status = TESTED if total.negatives[index] else "no negatives"
        counts = int(key.objects[index]), int(total.positives[index]), int(total.negatives[index])
        own_scores = {name: [repeat[name][index] for repeat in scores] for name in scores[0]}
        metrics.append(Metric(word, PROTOCOL, status, *counts, **over_repeats(own_scores) if status == TESTED else {}))
    return metrics


def _means(folds: list[FoldScores], tally: Tally, words: np.ndarray) -> dict[str, float]:
    """Each phrase score over these folds' descriptions, and each word score over `words`, a mask."""
    picks = [fold.picks.scores() for fold in folds]
    means = {name: float(np.concatenate([each[name] for each in picks]).mean()) for name in picks[0]}
    if words.any():
        means |= {name: float(values[words].mean()) for name, values in tally.scores().items()}
    return means


def _spreads(measurements: list[dict[str, float]]) -> dict[str, Spread]:
    values = defaultdict(list)
    for means in measurements:
        for name, mean in means.items():
            values[name].append(mean)
    return {name: spread_of(each) for name, each in values.items()}


def _calibration(total: Tally) -> list[CalibrationBin]:
    bins = zip(total.frames_in_bin.sum(0), total.predicted_in_bin.sum(0), total.observed_in_bin.sum(0), strict=True)
    return [
        CalibrationBin(frames=int(frames), probability=predicted / frames, observed=observed / frames)
        for frames, predicted, observed in bins
        if frames
    ]
