"""Word scores: counted in each fold, then summed over folds and averaged over repeats."""

from typing import Any

import numpy as np

BINS = 10


def average_precision(positives: np.ndarray, negatives: np.ndarray) -> float:
    """From the scores of each class."""
    hits, wrong = (len(scores) - np.searchsorted(np.sort(scores), positives) for scores in (positives, negatives))
    return float(np.mean(hits / (hits + wrong)))


def tally(
    probability: np.ndarray, thresholds: np.ndarray, counts: np.ndarray, ideal: np.ndarray
) -> dict[str, np.ndarray]:
    """Sums for each word, which add up over folds. The matrices are (frames, words), as `Dataset.evidence` gives."""
    positive, negative, passed = counts >= 2, counts == 0, probability >= thresholds
    words = probability.shape[1]
    precision_sum = np.zeros(words)
    for word in np.flatnonzero(positive.any(0)):
        scores = probability[:, word]
        positives = scores[positive[:, word]]
        precision_sum[word] = len(positives) * average_precision(positives, scores[negative[:, word]])
    cells = (np.minimum(probability * BINS, BINS - 1).astype(int) + BINS * np.arange(words)).ravel()
    bins = [np.bincount(cells, values, words * BINS) for values in (None, probability.ravel(), ideal.ravel())]
    return {
        "positives": positive.sum(0),
        "negatives": negative.sum(0),
        "hits": (passed & positive).sum(0),
        "false": (passed & negative).sum(0),
        "precision_sum": precision_sum,
        "bins": np.stack(bins, axis=1).reshape(words, BINS, 3),  # frames, summed probability, summed observation
    }


def rates(hits: np.ndarray, false: np.ndarray, positives: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "precision": hits / np.maximum(hits + false, 1),
        "recall": hits / np.maximum(positives, 1),
        "f1": 2 * hits / np.maximum(hits + false + positives, 1),
    }


def word_scores(sums: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    bins = sums["bins"]
    return rates(sums["hits"], sums["false"], sums["positives"]) | {
        "average_precision": sums["precision_sum"] / np.maximum(sums["positives"], 1),
        "calibration_error": np.abs(bins[..., 1] - bins[..., 2]).sum(-1) / np.maximum(bins[..., 0].sum(-1), 1),
    }


def spread_of(values: Any) -> dict[str, float | None]:
    """Mean and standard deviation over repeats."""
    return {"mean": float(np.mean(values)), "std": float(np.std(values, ddof=1)) if len(values) > 1 else None}


def metric_row(
    word: str, protocol: str, status: str, counts: dict[str, int], repeats: dict[str, Any]
) -> dict[str, Any]:
    """A row of the `metrics` table. `repeats` holds each score's value in every repeat."""
    row: dict[str, Any] = {"word": word, "protocol": protocol, "status": status} | counts
    if status == "tested":
        row |= {name: float(np.mean(values)) for name, values in repeats.items()}
        row["f1_std"] = spread_of(repeats["f1"])["std"]
    return row
