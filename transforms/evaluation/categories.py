"""Category recognition from colour, depth and both: the UW set's own benchmark."""

from dataclasses import dataclass

import numpy as np

from wordsight.schemas.errors import WordsightError
from wordsight.schemas.scores import CategoryScores
from wordsight.transforms.evaluation.metrics import TESTED, Metric, over_repeats, rates, spread_of
from wordsight.transforms.images.vector import VectorLayout
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.heads import Head
from wordsight.transforms.training.sampling import among
from wordsight.transforms.training.scaling import Scaled

PROTOCOL = "category"
OFFICIAL_FRAMES, OFFICIAL_OBJECTS = 41_877, 300
# The weight of one object's frames together, and the scale of the statistics.
# They are fixed, so nothing is chosen on test objects.
C, STATISTICS_WEIGHT = 1000.0, 0.3


@dataclass(frozen=True)
class Recognised:
    rows: np.ndarray  # the test frames
    predicted: dict[str, np.ndarray]  # their categories, by input: colour, depth or both


def read_trials(text: str) -> list[list[str]]:
    """The test objects of each trial in `testinstance_ids.txt`."""
    trials: list[list[str]] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("*"):
            trials.append([])
        elif trials:
            trials[-1].append(line)
    if not any(trials):
        raise WordsightError(
            "the trials file names no object; expected lines under headings like ****** trial 1 ******"
        )
    return trials


def each_object_in_turn(data: Dataset) -> list[list[str]]:
    return [[name] for name in data.object_ids[np.unique(data.objects[_usable(data)])]]


def _usable(data: Dataset) -> np.ndarray:
    """The frames with depth, so that the three inputs are compared on the same ones; all frames if none has it."""
    return data.has_depth if data.has_depth.any() else np.ones(len(data.has_depth), bool)


def recognise(data: Dataset, test_objects: list[str]) -> Recognised:
    """A frame is tested only if its category has another object to learn from."""
    is_held, category = among(data.object_ids, test_objects)[data.objects], data.categories[data.objects]
    train = np.flatnonzero(_usable(data) & ~is_held)
    names = np.unique(category[train])
    test = np.flatnonzero(_usable(data) & is_held & among(category, names))
    if not len(test):
        return Recognised(test, {})
    weights = data.view_weights(train).astype(np.float32)
    targets = (names[:, None] == category[train]).astype(np.float32)

    def predict(vectors: np.ndarray, layout: VectorLayout, has_depth: np.ndarray | None) -> np.ndarray:
        fit = Head(Scaled.of(vectors, train, has_depth, layout, weights, STATISTICS_WEIGHT)).fit(
            targets, C * weights[None]
        )
        return names[(vectors[test] @ fit.weights.T + fit.bias).argmax(1)]

    layout = data.layout
    predicted = {"colour": predict(data.vectors, layout, None)}
    if data.has_depth.any():
        predicted["depth"] = predict(data.vectors[:, layout.colour_width :], layout.depth_alone(), None)
        predicted["both"] = predict(data.vectors, layout, data.has_depth[train])
    return Recognised(test, predicted)


def summarise(data: Dataset, trials: list[Recognised], official: bool) -> tuple[list[Metric], CategoryScores]:
    """Official trials are averaged. Objects left out one at a time are pooled into one trial."""
    trials = [trial for trial in trials if len(trial.rows)]
    if not trials:
        raise WordsightError("no test object has another object of its category to learn from")
    if not official:
        trials = [_pooled(trials)]
    category = data.categories[data.objects]
    tested_objects = np.unique(data.objects[np.concatenate([trial.rows for trial in trials])])

    metrics, scores = [], {}
    for source in trials[0].predicted:
        right = [category[trial.rows] == trial.predicted[source] for trial in trials]
        by_object = [
            np.average(r, weights=data.view_weights(trial.rows)) for r, trial in zip(right, trials, strict=True)
        ]
        scores[source] = spread_of([is_right.mean() for is_right in right])
        scores[f"{source}_by_object"] = spread_of(by_object)
        for name, objects in zip(*np.unique(data.categories[tested_objects], return_counts=True), strict=True):
            outcomes = [(category[trial.rows] == name, trial.predicted[source] == name) for trial in trials]
            metrics.append(_metric(name, f"{PROTOCOL}-{source}", int(objects), outcomes))
    return metrics, CategoryScores(
        official=official,
        repeats=len(trials),
        frames=len(data.frame_ids),
        objects=len(data.object_ids),
        whole_set=len(data.frame_ids) >= OFFICIAL_FRAMES and len(data.object_ids) >= OFFICIAL_OBJECTS,
        tested_objects=len(tested_objects),
        chance=1 / len(np.unique(category[_usable(data)])),
        scores=scores,
    )


def _pooled(trials: list[Recognised]) -> Recognised:
    predicted = {name: np.concatenate([trial.predicted[name] for trial in trials]) for name in trials[0].predicted}
    return Recognised(np.concatenate([trial.rows for trial in trials]), predicted)


def _metric(category: str, protocol: str, objects: int, outcomes: list[tuple[np.ndarray, np.ndarray]]) -> Metric:
    """`outcomes` has, for each trial, which frames are of the category and which were said to be."""
    outcomes = [(true, said) for true, said in outcomes if true.any()]
    hits = np.array([(true & said).sum() for true, said in outcomes])
    false_alarms = np.array([(~true & said).sum() for true, said in outcomes])
    positives = np.array([true.sum() for true, _ in outcomes])
    negatives = sum(int((~true).sum()) for true, _ in outcomes)
    scores = over_repeats(rates(hits, false_alarms, positives))
    return Metric(category, protocol, TESTED, objects, int(positives.sum()), negatives, **scores)
