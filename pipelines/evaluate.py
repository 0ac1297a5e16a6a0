"""Evaluate: score a version's recipe again, under any protocol, into `evaluations/`."""

import numpy as np
import pyarrow as pa

from wordsight.pipelines.engines.cluster import Cluster
from wordsight.pipelines.job import Job
from wordsight.pipelines.train.fit import chosen_setting, load_dataset, score_folds
from wordsight.pipelines.train.stage import data_key
from wordsight.pipelines.train.tune import search
from wordsight.schemas.columns import METRICS
from wordsight.schemas.config import Config
from wordsight.store import runs, tables
from wordsight.store.store import Record, Store, fingerprint
from wordsight.transforms.evaluation import categories, heldout, published
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.fitting import vocabulary

Scores = tuple[list[Record], Record]  # rows of `metrics`, and the overall scores


def evaluate(store: Store, version: Record, config: Config, protocol: str, trials: list[list[str]] | None) -> Record:
    """`trials` holds the test objects of the category protocol; without it, each object is left out in turn."""
    with runs.recorded(store, "evaluate", config) as record, Cluster(config.engine) as cluster:
        job = Job(config, store, cluster, record)
        frames, descriptions, features = (
            tables.open_table(store, version["tables"][n]) for n in ("frames", "descriptions", "features")
        )
        streams = tables.open_table(store, version["tables"].get("streams", features.folder))
        key = data_key(config, frames, descriptions, streams)
        splits = trials if protocol == "category" else config.evaluate
        folder = f"evaluations/{version['model']}/{protocol}-{fingerprint(key, splits)}"
        with job.stage("evaluate") as counts:
            if not (table := tables.find(store, folder)):
                if protocol == published.PROTOCOL:  # here the network is trained once, on everything
                    data = load_dataset(config, frames, descriptions, features, fused=features != streams)
                    rows, scores = _published(job, data, version)
                else:
                    data = load_dataset(config, frames, descriptions, streams)
                    rows, scores = (
                        _category(job, data, trials) if protocol == "category" else _held_out(job, data, key, counts)
                    )
                table = tables.put(store, folder, [pa.Table.from_pylist(rows, METRICS)], scores)
        record |= {
            "model": version["model"],
            "protocol": protocol,
            "evaluation": table.facts or None,
            "tables": {"metrics": folder},
        }
        record |= {
            "outcome": "done",
            "message": f"Scores for each {'category' if protocol == 'category' else 'word'} are in {folder}.",
        }
    return record


def _held_out(job: Job, data: Dataset, key: str, counts: Record) -> Scores:
    stems, trials = vocabulary(data), search(job, data, key, job.config.evaluate.repeats, counts)
    return heldout.summarise(data, stems, score_folds(job, data, trials, stems, counts))


def _published(job: Job, data: Dataset, version: Record) -> Scores:
    setting, level = chosen_setting(version), version["chosen"]["threshold_level"]
    tasks = [(repeat, setting, level) for repeat in range(job.config.evaluate.repeats)]
    return published.summarise(data, job.cluster.map("Scoring splits", published.score_split, data, tasks))


def _category(job: Job, data: Dataset, trials: list[list[str]] | None) -> Scores:
    tests = trials or [[name] for name in data.object_ids[np.unique(data.objects[categories.usable(data)])]]
    results = job.cluster.map("Recognising categories", categories.recognise, data, [(test,) for test in tests])
    return categories.summarise(data, results, official=bool(trials))
