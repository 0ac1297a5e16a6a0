"""The paper's published protocol, for comparison with the paper only. docs/paper.md says why."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from wordsight.transforms.evaluation.heldout import positive_objects
from wordsight.transforms.evaluation.metrics import metric_row, spread_of
from wordsight.transforms.grounding.classifiers import sigmoid
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.fitting import Problem, Setting
from wordsight.transforms.training.recipes.paper import PaperLabels
from wordsight.transforms.training.sampling import some_views

PROTOCOL = "published"
SCORES = ("precision", "recall", "f1")
DRAWS = 10


def score_word(
    positives: Sequence[Any], negatives: Sequence[Any], passed: Collection[Any], rng: np.random.Generator
) -> np.ndarray:
    """Precision, recall and F1, averaged over ten draws of 4 to 6 test frames, 1 to 3 of them positive.

    Frames are taken in order from the second, wrapping round. One taken twice is one hit, but two to find.
    """
    draws = []
    for total, wanted in zip(rng.integers(4, 7, DRAWS), rng.integers(1, 4, DRAWS), strict=True):
        hits, false = (
            len({frames[(i + 1) % len(frames)] for i in range(count if len(frames) else 0)}.intersection(passed))
            for frames, count in ((positives, wanted), (negatives, total - wanted))
        )
        draws.append((hits / max(hits + false, 1), hits / wanted, 2 * hits / (hits + false + wanted)))
    return np.mean(draws, axis=0)


def authors_split(categories: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One random position in each category."""
    return np.array([rng.choice(np.flatnonzero(categories == name)) for name in np.unique(categories)])


def score_split(data: Dataset, repeat: int, setting: Setting, level: float | None) -> dict[int, np.ndarray]:
    """Train as the authors did, with the test frames among the positives, and score one of their splits."""
    rng = np.random.default_rng([data.config.seed, repeat])
    described = np.flatnonzero(data.described)
    held = described[authors_split(data.categories[data.objects[described]], rng)]
    rows = np.union1d(some_views(data, described), held)
    test = np.searchsorted(rows, held)
    problem = Problem(data, rows, setting)
    fit = problem.fit(setting.C, never_negative=np.isin(rows, held))
    classifiers = fit.at(level)
    passes = sigmoid(classifiers.logits(data.vectors[held], data.has_depth[held])) >= classifiers.threshold
    passed = {stem: test[column] for stem, column in zip(fit.stems, passes.T, strict=True)}
    labels = problem.labels if isinstance(problem.labels, PaperLabels) else PaperLabels(data, rows)
    return score_test(labels, test, passed, rng)


def score_test(
    labels: PaperLabels, test: np.ndarray, passed: Mapping[int, Collection[int]], rng: np.random.Generator
) -> dict[int, np.ndarray]:
    """For each stem with a positive test frame: its three scores, a perfect classifier's, and its frame counts.

    `passed` holds the test frames that pass each trained stem. An untrained one scores 0.
    """
    scores = {}
    for stem in np.flatnonzero(labels.positive_frames()).tolist():
        positives, negatives = (rows.tolist() for rows in labels.examples(stem, test))
        if len(positives):
            seed = rng.integers(2**32)
            answers = (passed[stem], positives) if stem in passed else ((), ())
            both = [score_word(positives, negatives, answer, np.random.default_rng(seed)) for answer in answers]
            scores[stem] = np.concatenate([*both, [len(positives), len(negatives)]])
    return scores


def summarise(data: Dataset, repeats: list[dict[int, np.ndarray]]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Rows of the `metrics` table, and the overall scores beside their ceiling."""
    stems = np.array(sorted({stem for repeat in repeats for stem in repeat}), int)
    rows = []
    for stem, objects in zip(stems, positive_objects(data, stems), strict=True):
        values = np.array([repeat[stem] for repeat in repeats if stem in repeat]).T
        counts = {"objects": int(objects), "positives": int(values[6].sum()), "negatives": int(values[7].sum())}
        rows.append(
            metric_row(data.corpus.spellings[stem], PROTOCOL, "tested", counts, dict(zip(SCORES, values, strict=False)))
        )
    means = np.array([np.mean(list(repeat.values()), axis=0) if repeat else np.zeros(8) for repeat in repeats]).T
    return rows, {
        "protocol": PROTOCOL,
        "repeats": len(repeats),
        "described_frames": int(data.described.sum()),
        "scores": {name: spread_of(means[i]) for i, name in enumerate(SCORES)},
        "ceiling": {name: spread_of(means[3 + i]) for i, name in enumerate(SCORES)},
    }
