"""The `annotations` table: every frame's words, scored shard by shard so that no process holds all the features."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from wordsight.pipelines.job import Job
from wordsight.schemas.columns import ANNOTATIONS
from wordsight.store.tables import Table
from wordsight.store.vectors import to_vectors
from wordsight.transforms.grounding.classifiers import Classifiers, sigmoid

# About this many frames make one task, and one shard of annotations.
FRAMES_FOR_EACH_TASK = 16_000


def annotate(job: Job, features: Table, classifiers: Classifiers) -> Iterator[pa.Table]:
    """The table's shards. A single task is not worth sending to a worker."""
    shared = features, classifiers.take(np.flatnonzero(classifiers.visual))
    count = min(1 + features.rows // FRAMES_FOR_EACH_TASK, len(features.shards))
    tasks = [(numbers,) for numbers in np.array_split(np.arange(len(features.shards)), count)]
    parts = job.cluster.map("Annotating", _annotate, shared, tasks) if count > 1 else [_annotate(shared, *tasks[0])]
    for part in parts:
        yield part.cast(ANNOTATIONS)


def _annotate(shared: tuple[Table, Classifiers], numbers: np.ndarray) -> pa.Table:
    """For the shards with these numbers. Ids and words stay as indices, which take a third of the memory."""
    features, classifiers = shared
    shards, spellings, parts = features.shards, pa.array(classifiers.word, pa.string()), []
    for number in numbers:
        [rows] = features.read_each([shards[number]])
        probability = sigmoid(classifiers.logits(*to_vectors(rows)))
        frames, words = np.nonzero(probability >= classifiers.threshold)
        columns = [
            pa.DictionaryArray.from_arrays(frames.astype(np.int32), rows["frame_id"].combine_chunks()),
            pa.DictionaryArray.from_arrays(words.astype(np.int32), spellings),
            probability[frames, words],
        ]
        parts.append(pa.table(columns, names=ANNOTATIONS.names))
    return pa.concat_tables(parts).combine_chunks()
