"""The train stage's work: search, score on held-out objects, refit on everything, and annotate."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict

import numpy as np
import pyarrow as pa

from wordsight.io.files import concurrently
from wordsight.pipelines.extract.stage import Extracted
from wordsight.pipelines.ingest.shards import all_frames
from wordsight.pipelines.ingest.stage import Ingested
from wordsight.pipelines.job import Job
from wordsight.pipelines.train.tune import search
from wordsight.schemas.columns import ANNOTATIONS, EXAMPLES, METRICS, RIVALS, THUMBNAILS
from wordsight.schemas.config import Config
from wordsight.schemas.errors import WordsightError
from wordsight.store.store import Record
from wordsight.store.tables import Table, from_rows, read_shard, to_rows
from wordsight.store.vectors import from_vectors, read_vectors
from wordsight.transforms.evaluation import examples, heldout
from wordsight.transforms.grounding.classifiers import Classifiers, sigmoid
from wordsight.transforms.inputs.matching import USED
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.fitting import Setting, grid, refit, vocabulary
from wordsight.transforms.training.sampling import assign_folds, overview
from wordsight.transforms.training.teaching import BACKGROUND_FRAMES
from wordsight.transforms.training.tuning import Trial, choose

ANNOTATED_AT_ONCE = 4096


def fit_and_score(
    job: Job, ingested: Ingested, extracted: Extracted, key: str, counts: Record
) -> tuple[dict[str, Iterable[pa.Table]], Record]:
    """The parts of each table, and the facts that go into the version's record."""
    data = final = load_dataset(job.config, ingested.frames, ingested.descriptions, extracted.streams)
    if extracted.features is not extracted.streams:
        final = load_dataset(job.config, ingested.frames, ingested.descriptions, extracted.features, fused=True)
    if not len(stems := vocabulary(final)):
        rule = (
            "twice in the documents of three frames"
            if data.paper
            else f"by {job.config.train.min_descriptions} descriptions"
        )
        raise WordsightError(
            f"no word is used {rule}, so there is nothing to learn; add descriptions, or lower train.min_descriptions"
        )

    [trials] = search(job, data, key, 1, counts)
    [folds] = score_folds(job, data, [trials], stems, counts)
    setting, level = choose(data, trials, grid(job.config.train), None)
    [fit] = job.cluster.map("Fitting on everything", refit, final, [(setting,)])
    counts["computed"] += fit.fitted

    classifiers, (metrics, scores) = fit.at(level), heldout.summarise(data, stems, [folds])
    shown = examples.best_matches(final, classifiers) + [mistake for fold in folds for mistake in fold.mistakes]
    sample = overview(final.objects, BACKGROUND_FRAMES)
    parts: dict[str, Iterable[pa.Table]] = {
        "classifiers": [classifiers.to_arrow()],
        "metrics": [pa.Table.from_pylist(metrics, METRICS)],
        "annotations": _annotations(final, classifiers),
        "rivals": [from_rows((row for fold in folds for row in fold.picks.rivals), RIVALS)],
        "background": [from_vectors(final.frame_ids[sample], final.vectors[sample], final.has_depth[sample])],
        "examples": [from_rows(shown, EXAMPLES)],
        "thumbnails": [_thumbnails(ingested.frames, {row[1] for row in shown})],
    }
    return parts, {
        "held_out": scores or None,
        "chosen": asdict(setting) | {"threshold_level": level},
        "search": [asdict(trial.setting) | {"loss": trial.judged(None)[0]} for trial in trials],
        "not_converged": classifiers.word[~classifiers.converged].tolist(),
        "fitted": counts["computed"] + counts["reused"],
    }


def load_dataset(config: Config, frames: Table, descriptions: Table, features: Table, fused: bool = False) -> Dataset:
    ids, vectors, has_depth = read_vectors(features)
    known = {frame.frame_id: frame[:3] for frame in all_frames(frames)}
    used = [row[:3] for row in to_rows(descriptions.read(["object_id", "frame_id", "text", "match"])) if row[3] in USED]
    return Dataset.of(config, [known[frame_id] for frame_id in ids], vectors, has_depth, used, fused)


def chosen_setting(version: Record) -> Setting:
    return Setting(**{name: value for name, value in version["chosen"].items() if name != "threshold_level"})


def score_folds(
    job: Job, data: Dataset, trials: list[list[Trial]], stems: np.ndarray, counts: Record
) -> list[list[heldout.FoldScores]]:
    """Each repeat's folds; none where there are too few objects."""
    count = assign_folds(data, 0).max() + 1
    tasks = [(repeat, fold, found, stems) for repeat, found in enumerate(trials) for fold in range(count)]
    results = job.cluster.map("Scoring held-out objects", heldout.score_fold, data, tasks) if tasks else []
    counts["computed"] += sum(result.fitted for result in results)
    return [results[repeat * count : (repeat + 1) * count] for repeat in range(len(trials))]


def _annotations(data: Dataset, classifiers: Classifiers) -> Iterator[pa.Table]:
    for start in range(0, len(data.frame_ids), ANNOTATED_AT_ONCE):
        rows = slice(start, start + ANNOTATED_AT_ONCE)
        probability = sigmoid(classifiers.logits(data.vectors[rows], data.has_depth[rows]))
        frames, words = np.nonzero(probability >= classifiers.threshold)
        ids, spellings = pa.array(data.frame_ids[rows]).take(frames), pa.array(classifiers.word).take(words)
        yield pa.table([ids, spellings, probability[frames, words]], schema=ANNOTATIONS)


def _thumbnails(frames: Table, wanted: set[str]) -> pa.Table:
    def of_shard(path: str) -> list[tuple[str, bytes]]:
        shard = read_shard(frames.store, path, ["frame_id", "colour"])
        return [(frame_id, examples.thumbnail(image)) for frame_id, image in to_rows(shard) if frame_id in wanted]

    return from_rows((row for rows in concurrently(of_shard, frames.paths, 4) for row in rows), THUMBNAILS)
