"""Word scores: counted in each fold, then summed over folds and averaged over repeats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from wordsight.schemas.scores import Spread
from wordsight.transforms.training.documents import Truth
from wordsight.transforms.training.tuning import f1_score

BINS = 10
TESTED = "tested"


@dataclass(frozen=True)
class Tally:
    """Counts for each word, which add up over folds."""

    positives: np.ndarray
    negatives: np.ndarray
    hits: np.ndarray
    false_alarms: np.ndarray
    precision_sum: np.ndarray  # average precision, times the positives
    squared_error: np.ndarray  # of the probability against the observed share
    squared_observed: np.ndarray
    # These are (words, BINS), by predicted probability.
    frames_in_bin: np.ndarray
    predicted_in_bin: np.ndarray
    observed_in_bin: np.ndarray

    @classmethod
    def of(cls, probability: np.ndarray, thresholds: np.ndarray, truth: Truth) -> "Tally":
        """`probability` is (frames, words)."""
        words = probability.shape[1]
        passed = probability >= thresholds
        precision_sum = np.zeros(words)
        for word in np.flatnonzero(truth.positive.any(0)):
            positives = probability[truth.positive[:, word], word]
            negatives = probability[truth.negative[:, word], word]
            precision_sum[word] = len(positives) * average_precision(positives, negatives)

        bins = np.minimum(probability * BINS, BINS - 1).astype(int)
        cells = (np.arange(words) * BINS + bins).ravel()

        def sum_in_bins(values: np.ndarray | None) -> np.ndarray:
            return np.bincount(cells, values, words * BINS).reshape(words, BINS)

        return cls(
            positives=truth.positive.sum(0),
            negatives=truth.negative.sum(0),
            hits=(passed & truth.positive).sum(0),
            false_alarms=(passed & truth.negative).sum(0),
            precision_sum=precision_sum,
            squared_error=np.square(probability - truth.ideal).sum(0),
            squared_observed=np.square(truth.ideal).sum(0),
            frames_in_bin=sum_in_bins(None),
            predicted_in_bin=sum_in_bins(probability.ravel()),
            observed_in_bin=sum_in_bins(truth.ideal.ravel()),
        )

    @classmethod
    def join(cls, parts: Sequence["Tally"]) -> "Tally":
        """Tallies of different words, as one."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @classmethod
    def total(cls, parts: Sequence["Tally"]) -> "Tally":
        """Tallies of the same words, added up."""
        return cls(*(np.sum([getattr(part, field.name) for part in parts], axis=0) for field in fields(cls)))

    def skill(self, words: np.ndarray) -> float:
        """The share of the squared error of the best model that never sees an image that this one removes."""
        blind_error = self.squared_observed - self.observed_in_bin.sum(1) ** 2 / np.maximum(
            self.frames_in_bin.sum(1), 1
        )
        return float(1 - self.squared_error[words].sum() / max(blind_error[words].sum(), 1e-9))

    def scores(self) -> dict[str, np.ndarray]:
        """Each word's, by their names in the `metrics` table."""
        misjudged = np.abs(self.predicted_in_bin - self.observed_in_bin).sum(1)
        return rates(self.hits, self.false_alarms, self.positives) | {
            "average_precision": self.precision_sum / np.maximum(self.positives, 1),
            "calibration_error": misjudged / np.maximum(self.frames_in_bin.sum(1), 1),
        }


@dataclass(frozen=True)
class Metric:
    """A row of the `metrics` table."""

    word: str
    protocol: str
    status: str
    objects: int
    positives: int = 0
    negatives: int = 0
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    f1_std: float | None = None
    average_precision: float | None = None
    calibration_error: float | None = None


def over_repeats(scores: Mapping[str, Sequence[float] | np.ndarray]) -> dict[str, Any]:
    """A tested word's columns in `metrics`, from each score's value in every repeat."""
    means: dict[str, Any] = {name: float(np.mean(values)) for name, values in scores.items()}
    return means | {"f1_std": spread_of(scores["f1"]).std}


def average_precision(positives: np.ndarray, negatives: np.ndarray) -> float:
    """From the scores of each class."""
    hits = len(positives) - np.searchsorted(np.sort(positives), positives)
    false_alarms = len(negatives) - np.searchsorted(np.sort(negatives), positives)
    return float(np.mean(hits / (hits + false_alarms)))


def rates(hits: np.ndarray, false_alarms: np.ndarray, positives: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "precision": hits / np.maximum(hits + false_alarms, 1),
        "recall": hits / np.maximum(positives, 1),
        "f1": f1_score(hits, false_alarms, positives),
    }


def spread_of(values: Sequence[float] | np.ndarray) -> Spread:
    return Spread(mean=float(np.mean(values)), std=float(np.std(values, ddof=1)) if len(values) > 1 else None)
