"""Training the network of Eitel et al. on Ray: each stream, and then the fusion layers."""

from contextlib import suppress
from functools import cache, partial

import numpy as np

from wordsight.pipelines.ingest.shards import all_frames
from wordsight.pipelines.job import Job
from wordsight.schemas.config import Config
from wordsight.store import tables, weights
from wordsight.store.store import Store, dump, fingerprint, now
from wordsight.store.tables import Table
from wordsight.store.vectors import from_vectors, read_vectors, to_vectors

# Raise this when the same frames and settings would give other weights.
CODE = 1
STREAMS = ("colour", "depth")


def tune_streams(job: Job, frames: Table, outputs: Table) -> dict[str, str]:
    """The hash of each stream's fine-tuned weights. `outputs` are the pretrained streams'."""
    config = job.config
    settings = config.fusion.model_dump(include={"stream_epochs", "batch", "rate"})
    keys = {
        name: fingerprint(CODE, name, frames.facts["content"], outputs.facts["encoder"], settings, config.seed)
        for name in STREAMS
    }

    @cache
    def train() -> dict[str, bytes]:
        job.must_compute("extract")
        tasks = [(config, job.run["weights"]["pretrained"], name, key) for name, key in keys.items()]
        return dict(zip(STREAMS, job.cluster.map("Fine-tuning streams", _tune_stream, frames, tasks), strict=True))

    def tuned(name: str) -> bytes:
        return train()[name]

    return {name: weights.remembered(job.store, key, partial(tuned, name)) for name, key in keys.items()}


def _tune_stream(frames: Table, config: Config, pretrained: str, name: str, key: str) -> bytes:
    """A checkpoint is kept after each epoch. A stream that has no images keeps its pretrained weights."""
    import safetensors.torch

    from wordsight.transforms.encoders.finetune import finetune
    from wordsight.transforms.encoders.streams import Stream
    from wordsight.transforms.images.pixels import decode

    store, table = (frames.store, frames.read(["colour", "depth", "mask", "category", "object_id", "has_depth"]))
    rows = np.flatnonzero(table["has_depth"].to_numpy() & (config.encoder.depth != "none") | (name == "colour"))
    classes = table["category"].fill_null(table["object_id"]).to_numpy()[rows]
    stream = Stream(weights.read(store, pretrained))
    if len(set(classes)) > 1:
        resume = None
        with suppress(FileNotFoundError):
            resume = store.read(f"work/{key}.safetensors")
        store.write(f"work/{key}.json", dump({"created": now()}))
        for checkpoint in finetune(
            stream, name, lambda i: decode(*(table[c][int(rows[i])].as_py() for c in range(3))), classes, config, resume
        ):
            store.write(f"work/{key}.safetensors", checkpoint)
    return safetensors.torch.save({name: tensor.contiguous() for name, tensor in stream.state_dict().items()})


def fit_layers(job: Job, frames: Table, outputs: Table) -> str:
    """The hash of the fusion layers, fitted on every frame."""
    config = job.config

    def fit() -> bytes:
        job.must_compute("extract")
        classes = {frame.frame_id: frame.category or frame.object_id for frame in all_frames(frames)}
        return job.cluster.map("Fitting fusion layers", _fit_layers, outputs, [(classes, config)])[0]

    settings = config.fusion.model_dump(include={"width", "epochs", "batch", "rate"})
    return weights.remembered(
        job.store, fingerprint(CODE, frames.facts["content"], outputs.facts["encoder"], settings, config.seed), fit
    )


def _fit_layers(outputs: Table, classes: dict[str, str], config: Config) -> bytes:
    from wordsight.transforms.encoders.fusion import fit_fusion
    from wordsight.transforms.images.prepare import Blocks

    ids, vectors, has_depth = read_vectors(outputs)
    blocks = Blocks.of(vectors.shape[1], config.encoder)
    return fit_fusion(vectors, has_depth, np.array([classes[i] for i in ids]), blocks, config.fusion, config.seed)


def fuse(job: Job, outputs: Table, layers: str) -> Table:
    """The streams' outputs, through the fusion layers."""
    store: Store = job.store
    encoder = fingerprint(outputs.facts["encoder"], layers, job.config.fusion.output)
    if table := tables.find(store, folder := f"tables/features/{fingerprint(encoder, outputs.folder)}"):
        return table
    job.must_compute("extract")
    from wordsight.transforms.encoders.fusion import Fusion

    fusion = Fusion(weights.read(store, layers), job.config.fusion)
    shards = (tables.read_shard(store, path) for path in outputs.paths)
    parts = (from_vectors(s["frame_id"].to_pylist(), fusion(*to_vectors(s)), s["has_depth"].to_numpy()) for s in shards)
    return tables.put(store, folder, parts, {"encoder": encoder})
