"""Scores on objects that nothing was fitted on."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from wordsight.transforms.evaluation.examples import Example, worst_mistakes
from wordsight.transforms.evaluation.metrics import metric_row, spread_of, tally, word_scores
from wordsight.transforms.evaluation.picking import Picks, pick
from wordsight.transforms.grounding.classifiers import Classifiers, sigmoid
from wordsight.transforms.grounding.phrases import Reader
from wordsight.transforms.text.words import tokeniser_for
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.fitting import Fit, grid
from wordsight.transforms.training.sampling import assign_folds
from wordsight.transforms.training.tuning import Trial, choose, training_problem

PROTOCOL = "held-out"
WORDS_AT_ONCE = 256


@dataclass(frozen=True)
class FoldScores:
    sums: dict[str, np.ndarray]  # see `tally`
    picks: Picks
    mistakes: list[Example]
    fitted: int


def fit_fold(data: Dataset, repeat: int, fold: int, trials: list[Trial]) -> tuple[Dataset, Fit, float | None]:
    """Everything that is fitted for a fold: its features, its classifiers and their threshold level."""
    setting, level = choose(data, trials, grid(data.config.train), fold)
    problem = training_problem(data, assign_folds(data, repeat) != fold, setting)
    return problem.data, problem.fit(setting.C), level


def score_fold(data: Dataset, repeat: int, fold: int, trials: list[Trial], stems: np.ndarray) -> FoldScores:
    """Test on every described frame of the fold. A word in `stems` that the fold did not learn finds nothing."""
    data, fit, level = fit_fold(data, repeat, fold, trials)
    classifiers, held = fit.at(level), assign_folds(data, repeat) == fold
    rows = np.flatnonzero(held[data.objects] & data.described)
    logits = classifiers.logits(data.vectors[rows], data.has_depth[rows])

    parts, mistakes = [], []
    for block in np.array_split(stems, 1 + len(stems) // WORDS_AT_ONCE):
        learnt = np.isin(block, fit.stems)
        columns = np.searchsorted(fit.stems, block[learnt])
        probability, thresholds = (np.zeros((len(rows), len(block)), np.float32), np.ones(len(block), np.float32))
        probability[:, learnt], thresholds[learnt] = (sigmoid(logits[:, columns]), classifiers.threshold[columns])
        counts, ideal = data.evidence(rows, block)
        parts.append(tally(probability, thresholds, counts, ideal))
        mistakes += worst_mistakes(data, rows, block, probability, thresholds, counts)

    picks = pick(data, rows, phrase_scorer(data, classifiers, logits), [data.config.seed, repeat, fold])
    sums = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return FoldScores(sums, picks, mistakes, fit.fitted)


def phrase_scorer(data: Dataset, classifiers: Classifiers, logits: np.ndarray) -> Callable[[int], np.ndarray]:
    """The function that scores some frames, whose logits are given, for one of the data's descriptions."""
    reader = Reader(classifiers, tokeniser_for(data.config))
    wordiness = reader.wordiness(logits)
    by_word = np.asfortranarray(logits)

    def score(description: int) -> np.ndarray:
        phrase = reader.read(data.corpus.texts[description])
        return reader.parts(phrase, by_word[:, phrase.words], wordiness).sum(1)

    return score


def summarise(
    data: Dataset, stems: np.ndarray, repeats: list[list[FoldScores]]
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Rows of the `metrics` table, and the overall scores. With no folds, nothing is tested and there are no scores."""
    objects = positive_objects(data, stems)
    words = data.corpus.spellings[stems]
    if not any(repeats):
        counts = [{"objects": int(count), "positives": 0, "negatives": 0} for count in objects]
        return [metric_row(word, PROTOCOL, "too few objects", c, {}) for word, c in zip(words, counts, strict=True)], {}

    sums = {
        name: np.array([sum(fold.sums[name] for fold in folds) for folds in repeats]) for name in repeats[0][0].sums
    }
    scores = word_scores(sums)  # (repeats, words)
    status = np.where(objects < 2, "too few objects", np.where(sums["negatives"].any(0), "tested", "no negatives"))
    totals = {"objects": objects, "positives": sums["positives"].sum(0), "negatives": sums["negatives"].sum(0)}
    rows = [
        metric_row(
            word,
            PROTOCOL,
            str(status[i]),
            {k: int(v[i]) for k, v in totals.items()},
            {k: v[:, i] for k, v in scores.items()},
        )
        for i, word in enumerate(words)
    ]
    tested = status == "tested"
    phrases = {
        name: [np.concatenate([fold.picks.scores[name] for fold in folds]).mean() for folds in repeats]
        for name in repeats[0][0].picks.scores
    }
    candidates = float(np.mean(phrases.pop("candidates")))
    overall = phrases | {name: values[:, tested].mean(1) for name, values in scores.items() if tested.any()}
    spreads = {name: spread_of(values) for name, values in overall.items()}
    if len(repeats) == 1:  # then folds are the only measure of spread
        for name, values in _by_fold(repeats[0], tested).items():
            if name in spreads:
                spreads[name]["std"] = spread_of(values)["std"]
    bins = sums["bins"].sum((0, 1))
    return rows, {
        "protocol": PROTOCOL,
        "repeats": len(repeats),
        "folds": len(repeats[0]),
        "candidates": candidates,
        "descriptions": len(data.corpus.texts),
        "tested_words": int(tested.sum()),
        "untested_words": int((~tested).sum()),
        "scores": spreads,
        "calibration": [{"frames": int(n), "probability": p / n, "observed": o / n} for n, p, o in bins.tolist() if n],
    }


def _by_fold(folds: list[FoldScores], tested: np.ndarray) -> dict[str, list[float]]:
    scores = defaultdict(list)
    for fold in folds:
        present = tested & (fold.sums["positives"] > 0)
        words = {name: values[present] for name, values in word_scores(fold.sums).items() if present.any()}
        for name, values in (fold.picks.scores | words).items():
            scores[name].append(values.mean())
    return scores


def positive_objects(data: Dataset, stems: np.ndarray) -> np.ndarray:
    """How many objects have a positive frame, for each stem."""
    rows = np.flatnonzero(data.described)
    rows = rows[np.unique(data.documents[0][rows], return_index=True)[1]]
    positive = data.evidence(rows, stems)[0] >= 2
    return np.array([len(np.unique(data.objects[rows[column]])) for column in positive.T], int)
