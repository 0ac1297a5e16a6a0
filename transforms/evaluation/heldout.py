"""Scores on objects that nothing was fitted on."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from wordsight.schemas.scores import CalibrationBin, HeldOutScores, Spread
from wordsight.transforms.evaluation.answers import FEWEST_OBJECTS, AnswerKey
from wordsight.transforms.evaluation.examples import Example, worst_mistakes
from wordsight.transforms.evaluation.metrics import TESTED, Metric, Tally, over_repeats, spread_of
from wordsight.transforms.evaluation.phrase_scores import ByDescription, PhraseScores, score_phrases
from wordsight.transforms.grounding.classifiers import sigmoid
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.fitting import Problem, fold_problem
from wordsight.transforms.training.grounder import Grounder, InnerFold, fit_blend, inner_folds
from wordsight.transforms.training.recipes import recipe_for
from wordsight.transforms.training.sampling import assign_folds, fold_count
from wordsight.transforms.training.tuning import Trial, choose

PROTOCOL = "held-out"
WORDS_AT_ONCE = 256


@dataclass(frozen=True)
class FoldScores:
    tally: Tally  # of the answer key's words
    phrases: PhraseScores
    mistakes: list[Example]
    fitted: int


def tests_of(data: Dataset) -> list[int | None]:
    """The folds to score. None stands for the test frames of a fixed split, which take their place."""
    if len(np.unique(data.objects[data.test_rows])) >= 2:
        return [None]
    return list(range(fold_count(data)))


def fit_fold(
    data: Dataset, repeat: int, fold: int | None, trials: list[Trial]
) -> tuple[Problem, Grounder, list[InnerFold]]:
    """Everything that is fitted for a fold, with the inner fits that calibrated it."""
    choice = choose(data, trials, held_out=fold)
    inner = inner_folds(data, repeat, fold, choice, most=None if data.texts else 1)
    blend = fit_blend(data, inner) if data.texts else None
    problem = fold_problem(data, assign_folds(data, repeat) != fold, choice.setting)
    grounder = Grounder.of(problem, problem.fit(choice.setting.C), choice, blend)
    return problem, grounder, inner


def score_fold(data: Dataset, repeat: int, fold: int | None, trials: list[Trial]) -> FoldScores:
    """Test on every frame of the fold. A word that the fold did not learn finds nothing."""
    key = AnswerKey.of(data)
    problem, fit, inner = fit_fold(data, repeat, fold, trials)
    data, classifiers = problem.data, fit.classifiers
    rows = data.test_rows if fold is None else np.flatnonzero((assign_folds(data, repeat) == fold)[data.objects])
    vectors, has_depth = data.vectors[rows], data.has_depth[rows]

    tallies, mistakes = [], []
    for words in np.array_split(np.arange(len(key.words)), 1 + len(key.words) // WORDS_AT_ONCE):
        is_learnt = np.isin(key.stems[words], fit.stems)
        learnt = np.searchsorted(fit.stems, key.stems[words][is_learnt])
        probability = np.zeros((len(rows), len(words)), np.float32)
        probability[:, is_learnt] = sigmoid(classifiers.take(learnt).logits(vectors, has_depth))
        thresholds = np.ones(len(words), np.float32)
        thresholds[is_learnt] = classifiers.threshold[learnt]
        truth = key.truth(rows, words)
        tallies.append(Tally.of(probability, thresholds, truth))
        mistakes += worst_mistakes(data, rows, key.words[words], probability, thresholds, truth)

    # A recipe may hold that a description speaks of its own frame alone, so scenes show the frames that it describes.
    shown = rows[recipe_for(data).documents.described[rows]]
    trained = data.shown_in(problem.rows)
    # Until they are given the fold's blend, the inner fits have only the default one.
    rematches = [] if fold is None else [each.blended(fit.blend) for each in inner]
    phrases = score_phrases(data, fit, shown, trained, rematches, [data.config.seed, repeat, fold or 0])
    fitted = fit.fitted + sum(each.grounder.fitted for each in inner)
    return FoldScores(Tally.join(tallies), phrases, mistakes, fitted)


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
        scores = {
            name: Spread(mean=score.mean, std=by_fold[name].std if name in by_fold else None)
            for name, score in scores.items()
        }

    phrases = [fold.phrases for folds in repeats for fold in folds]
    candidates = np.average(
        [each.candidates for each in phrases], weights=[len(each.model["top1"]) for each in phrases]
    )
    fixed_split = tests_of(data) == [None]
    return metrics, HeldOutScores(
        repeats=len(repeats),
        folds=len(repeats[0]),
        candidates=float(candidates),
        descriptions=len(data.corpus.texts),
        tested_words=int(tested.sum()),
        untested_words=int((~tested).sum()),
        scores=scores,
        chance=_pooled([each.chance for each in phrases]),
        zero_shot=_pooled([each.zero_shot for each in phrases]),
        fixed_split=fixed_split,
        unseen=not (fixed_split and np.isin(data.objects[data.test_rows], data.objects[data.is_trainable]).any()),
        calibration=_calibration(total),
    )


def _metrics(key: AnswerKey, repeats: list[Tally], total: Tally) -> list[Metric]:
    scores = [tally.scores() for tally in repeats]
    metrics = []
    for index, word in enumerate(key.words):
        if key.objects[index] < FEWEST_OBJECTS:
            status = "too few objects"
        elif not total.positives[index]:
            status = "no positives"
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
    means = _pooled([fold.phrases.model for fold in folds])
    if words.any():
        means |= {name: float(values[words].mean()) for name, values in tally.scores().items()}
        means["skill"] = tally.skill(words)
    return means


def _pooled(folds: list[ByDescription]) -> dict[str, float]:
    """The mean of each score that applies to any description."""
    pooled = {name: np.concatenate([fold[name] for fold in folds]) for name in folds[0]}
    return {name: float(values.mean()) for name, values in pooled.items() if len(values)}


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
