"""Category recognition from colour, depth and both: the UW set's own benchmark."""

from typing import Any

import numpy as np

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.evaluation.metrics import metric_row, rates, spread_of
from wordsight.transforms.images.prepare import Blocks
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.heads import Head

# The evaluation set's size.
FRAMES, OBJECTS = 41_877, 300
# The weight of one object's frames together. It is fixed, so nothing is chosen on test objects.
C = 1000.0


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


def usable(data: Dataset) -> np.ndarray:
    """The frames with depth, so that the three inputs are compared on the same ones; all frames if none has it."""
    return data.has_depth if data.has_depth.any() else np.ones(len(data.has_depth), bool)


def recognise(data: Dataset, test_objects: list[str]) -> dict[str, np.ndarray]:
    """For the test frames: their "rows", and the category that each input predicts.

    A frame is tested only if its category has another object to learn from.
    """
    held, classes = np.isin(data.object_ids, test_objects)[data.objects], data.categories[data.objects]
    train = np.flatnonzero(usable(data) & ~held)
    names = np.unique(classes[train])
    result = {"rows": (test := np.flatnonzero(usable(data) & held & np.isin(classes, names)))}
    if not len(test):
        return result
    weights = (1 / np.bincount(data.objects[train])[data.objects[train]]).astype(np.float32)
    targets = (names[:, None] == classes[train]).astype(np.float32)
    blocks, split = data.blocks, data.blocks.depth.start
    inputs: dict[str, tuple[np.ndarray, np.ndarray | None, Blocks]] = {"colour": (data.vectors, None, blocks)}
    if data.has_depth.any():
        stream, width = blocks.depth.stop - split, data.vectors.shape[1] - split
        alone = Blocks(slice(0, stream), slice(stream, width), slice(width, width), slice(width, width))
        inputs |= {
            "depth": (data.vectors[:, split:], None, alone),
            "both": (data.vectors, data.has_depth[train], blocks),
        }
    for name, (vectors, has_depth, layout) in inputs.items():
        fit = Head(vectors, train, has_depth, layout, weights, 0.3).fit(targets, C * weights[None])
        result[name] = names[(vectors[test] @ fit["weights"].T + fit["bias"]).argmax(1)]
    return result


def summarise(
    data: Dataset, results: list[dict[str, np.ndarray]], official: bool
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Official trials are averaged. Objects left out one at a time are pooled into one trial."""
    results = [result for result in results if len(result["rows"])]
    if not results:
        raise WordsightError("no test object has another object of its category to learn from")
    if not official:
        results = [{name: np.concatenate([result[name] for result in results]) for name in results[0]}]
    classes = data.categories[data.objects]
    tested = np.unique(np.concatenate([result["rows"] for result in results]))
    rows, scores = [], {}
    for name in [key for key in results[0] if key != "rows"]:
        trials = [(classes[result["rows"]], result[name], data.objects[result["rows"]]) for result in results]
        scores[name] = spread_of([np.mean(true == said) for true, said, _ in trials])
        scores[f"{name}_by_object"] = spread_of(
            [np.mean([np.mean((true == said)[owner == o]) for o in np.unique(owner)]) for true, said, owner in trials]
        )
        for category in np.unique(classes[tested]):
            pairs = [(true == category, said == category) for true, said, _ in trials if category in true]
            hits, false, positives, negatives = np.array(
                [[(t & s).sum(), (~t & s).sum(), t.sum(), (~t).sum()] for t, s in pairs]
            ).T
            objects = len(np.unique(data.objects[tested[classes[tested] == category]]))
            counts = {"objects": objects, "positives": int(positives.sum()), "negatives": int(negatives.sum())}
            rows.append(metric_row(category, f"category-{name}", "tested", counts, rates(hits, false, positives)))
    return rows, {
        "protocol": "category",
        "official": official,
        "repeats": len(results),
        "frames": len(data.frame_ids),
        "objects": len(data.object_ids),
        "whole_set": len(data.frame_ids) >= FRAMES and len(data.object_ids) >= OBJECTS,
        "tested_objects": len(np.unique(data.objects[tested])),
        "chance": 1 / len(np.unique(classes[usable(data)])),
        "scores": scores,
    }
