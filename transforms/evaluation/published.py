"""The paper's published protocol, for comparison with the paper only. docs/paper.md says why."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from wordsight.schemas.scores import PublishedScores, Spread
from wordsight.transforms.evaluation.metrics import TESTED, Metric, over_repeats, spread_of
from wordsight.transforms.grounding.classifiers import sigmoid
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.fitting import Problem
from wordsight.transforms.training.recipes import recipe_for
from wordsight.transforms.training.recipes.paper import PaperLabels
from wordsight.transforms.training.tuning import Choice

PROTOCOL = "published"
DRAWS = 10


class Rates(NamedTuple):
    precision: float
    recall: float
    f1: float

    @classmethod
    def mean(cls, many: Sequence["Rates"]) -> "Rates":
        return cls(*np.mean(many, axis=0).tolist()) if many else cls(0, 0, 0)


@dataclass(frozen=True)
class WordResult:
    model: Rates
    ceiling: Rates  # a perfect classifier's
    positives: int  # test frames
    negatives: int


def score_word(
    positives: Sequence[Hashable], negatives: Sequence[Hashable], passed: Collection[Hashable], rng: np.random.Generator
) -> Rates:
    """The mean over ten draws of 4 to 6 test frames, 1 to 3 of them positive.

    A frame that is taken twice is one hit, but two to find.
    """
    draws = []
    for total, wanted in zip(rng.integers(4, 7, DRAWS), rng.integers(1, 4, DRAWS), strict=True):
        hits = len(_take(positives, wanted).intersection(passed))
        false_alarms = len(_take(negatives, total - wanted).intersection(passed))
        precision = hits / max(hits + false_alarms, 1)
        draws.append(Rates(precision, recall=hits / wanted, f1=2 * hits / (hits + false_alarms + wanted)))
    return Rates.mean(draws)


def _take(frames: Sequence[Hashable], count: int) -> set[Hashable]:
    """In order from the second, wrapping round."""
    return set(islice(cycle(frames), 1, 1 + count))


def authors_split(categories: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One random position in each category."""
    return np.array([rng.choice(np.flatnonzero(categories == name)) for name in np.unique(categories)])


def score_split(data: Dataset, repeat: int, choice: Choice) -> dict[int, WordResult]:
    """Train as the authors did, with the test frames among the positives, and score one of their splits."""
    rng, recipe = np.random.default_rng([data.config.seed, repeat]), recipe_for(data)
    test_rows = recipe.frames[authors_split(data.categories[data.objects[recipe.frames]], rng)]
    rows = np.union1d(recipe.views(recipe.frames), test_rows)
    problem = Problem(data, rows, choice.setting)
    fit = problem.fit(choice.setting.C, never_negative=np.isin(rows, test_rows))

    classifiers = fit.at(choice.level)
    probability = sigmoid(classifiers.logits(data.vectors[test_rows], data.has_depth[test_rows]))
    test = np.searchsorted(rows, test_rows)
    passes_of_each = (probability >= classifiers.threshold).T
    passed = {stem: test[passes] for stem, passes in zip(fit.stems, passes_of_each, strict=True)}
    # The protocol needs the paper's labels whatever was trained on, and their document vectors are slow to make twice.
    labels = problem.labels if isinstance(problem.labels, PaperLabels) else PaperLabels(recipe, rows)
    return score_test(labels, test, passed, rng)


def score_test(
    labels: PaperLabels, test: np.ndarray, passed: Mapping[int, Collection[int]], rng: np.random.Generator
) -> dict[int, WordResult]:
    """The result of each stem that has a positive test frame.

    `passed` holds the test frames that pass each trained stem. An untrained one scores 0, and so does its ceiling.
    """
    results = {}
    for stem in np.flatnonzero(labels.positive_frames()).tolist():
        positives, negatives = (frames.tolist() for frames in labels.examples(stem, test))
        if positives:
            same_draws = rng.integers(2**32)
            perfect = positives if stem in passed else ()
            model = score_word(positives, negatives, passed.get(stem, ()), np.random.default_rng(same_draws))
            ceiling = score_word(positives, negatives, perfect, np.random.default_rng(same_draws))
            results[stem] = WordResult(model, ceiling, len(positives), len(negatives))
    return results


def summarise(data: Dataset, repeats: list[dict[int, WordResult]]) -> tuple[list[Metric], PublishedScores]:
    """Rows of the `metrics` table, and the overall scores beside their ceiling."""
    recipe = recipe_for(data)
    objects = recipe.documents.positive_objects(data.objects, data.corpus.occurrences)
    metrics = []
    for stem in sorted({stem for repeat in repeats for stem in repeat}):
        results = [repeat[stem] for repeat in repeats if stem in repeat]
        counts = int(objects[stem]), sum(r.positives for r in results), sum(r.negatives for r in results)
        scores = over_repeats(_by_name([result.model for result in results]))
        metrics.append(Metric(data.corpus.spellings[stem], PROTOCOL, TESTED, *counts, **scores))
    return metrics, PublishedScores(
        repeats=len(repeats),
        described_frames=len(recipe.frames),
        scores=_spreads([Rates.mean([result.model for result in repeat.values()]) for repeat in repeats]),
        ceiling=_spreads([Rates.mean([result.ceiling for result in repeat.values()]) for repeat in repeats]),
    )


def _by_name(repeats: list[Rates]) -> dict[str, list[float]]:
    return {name: [getattr(rates, name) for rates in repeats] for name in Rates._fields}


def _spreads(repeats: list[Rates]) -> dict[str, Spread]:
    return {name: spread_of(values) for name, values in _by_name(repeats).items()}
