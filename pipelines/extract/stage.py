"""Extract: frames become the `features` table."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from wordsight.io.files import concurrently
from wordsight.pipelines.extract.actors import FeatureTask, encode_on_actors, write_features
from wordsight.pipelines.ingest.shards import frames_in
from wordsight.pipelines.job import Job
from wordsight.store import tables, weights
from wordsight.store.store import Record, fingerprint
from wordsight.store.tables import Table
from wordsight.store.vectors import to_vectors

# Raise this when the same pixels and settings would give other vectors.
CODE = 1


@dataclass(frozen=True)
class Extracted:
    features: Table
    streams: Table  # the pretrained streams' outputs, on which held-out folds are fitted; often the same table
    weights: dict[str, str]  # hashes


def extract(job: Job, frames: Table) -> Extracted:
    with job.stage("extract") as counts:
        hashes = job.run["weights"] = {"pretrained": weights.pretrained(job.store, job.config.encoder)}
        features = streams = encode(job, frames, hashes, counts)
        if job.config.fusion.streams != "none":
            from wordsight.pipelines.extract import network

            job.run["tables"]["streams"] = streams.folder
            if job.config.fusion.streams == "tuned":
                hashes |= network.tune_streams(job, frames, streams)
                job.run["tables"]["tuned"] = (features := encode(job, frames, hashes, counts)).folder
            hashes["fusion"] = network.fit_layers(job, frames, features)
            features = network.fuse(job, features, hashes["fusion"])
        job.run["tables"]["features"] = features.folder
        counts["reused"] = frames.rows - counts["computed"]
    return Extracted(features, streams, hashes)


def encode(job: Job, frames: Table, hashes: dict[str, str], counts: Record) -> Table:
    """Encode every frame, reusing the vectors whose pixels and encoder are unchanged."""
    store, settings = job.store, job.config.encoder
    encoder = fingerprint(CODE, settings.model_dump(exclude={"model", "revision"}), hashes)
    prefix = f"tables/features/{encoder}-"
    if table := tables.find(store, folder := prefix + frames.facts["layout"]):
        return table
    job.must_compute("extract")
    finished = tables.begin(store, folder)
    tasks = _plan(frames, folder, tables.earlier_shards(store, prefix, folder))
    pending = [task for name, task in tasks.items() if name not in finished]
    if fresh := [task for task in pending if task.fresh]:
        counts["workers"] = encode_on_actors(job.cluster, fresh, settings, hashes)
    counts["computed"] = max(counts["computed"], sum(len(task.fresh) for task in pending))
    concurrently(write_features, [task for task in pending if task.kept and not task.fresh], 4)
    if empty := [task for task in pending if not task.frame_ids]:  # every frame in them was rejected
        some = next(task for task in tasks.values() if task.frame_ids)
        concurrently(partial(write_features, width=to_vectors(tables.read_shard(store, some.path))[0].shape[1]), empty)
    return tables.seal(store, folder, len(tasks), {"encoder": encoder})


def _plan(frames: Table, folder: str, earlier: dict[str, list[str]]) -> dict[str, FeatureTask]:
    """One task for each shard of frames, by its name."""
    homes = {pixels: (path, row) for path, hashes in earlier.items() for row, pixels in enumerate(hashes)}
    tasks = {}
    for name, notes in frames.notes().items():
        members, kept, fresh = frames_in(notes), defaultdict(list), []
        for row, frame in enumerate(members):
            if home := homes.get(frame.pixels):
                kept[home[0]].append((row, home[1]))
            else:
                fresh.append(row)
        ids, pixels = [frame.frame_id for frame in members], [frame.pixels for frame in members]
        tasks[name] = FeatureTask(frames.store, f"{folder}/{name}", f"{frames.folder}/{name}", ids, pixels, kept, fresh)
    return tasks
