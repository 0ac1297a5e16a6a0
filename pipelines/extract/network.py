"""Training the network of Eitel et al. on Ray: each stream, and then the fusion layers."""

from contextlib import suppress
from functools import cache, partial

import numpy as np
import pyarrow as pa

from wordsight.pipelines.extract.features import FeatureFacts
from wordsight.pipelines.job import Job
from wordsight.schemas.config import Config
from wordsight.schemas.records import Dated
from wordsight.store import weights
from wordsight.store.building import Draft, build
from wordsight.store.frames import Frames
from wordsight.store.shards import Shard, to_rows
from wordsight.store.store import fingerprint, now
from wordsight.store.tables import Table
from wordsight.store.vectors import from_vectors, read_some_vectors, to_vectors

# Raise this when the same frames and settings would give other weights.
CODE = 1
STREAMS = ("colour", "depth")


def tune_streams(job: Job, frames: Frames, outputs: Table, pretrained: str) -> dict[str, str]:
    """The hash of each stream's fine-tuned weights. `outputs` are those of the `pretrained` ones."""
    config = job.config
    settings = config.fusion.model_dump(include={"stream_epochs", "batch", "rate"})
    encoder = outputs.facts["encoder"]
    keys = {name: fingerprint(CODE, name, frames.content, encoder, settings, config.seed) for name in STREAMS}

    @cache
    def tune_both() -> dict[str, bytes]:
        job.must_compute("extract")
        tasks = [(config, pretrained, name, key, frames.kept_out) for name, key in keys.items()]
        return dict(
            zip(STREAMS, job.cluster.map("Fine-tuning streams", _tune_stream, frames.table, tasks), strict=True)
        )

    def tuned(name: str) -> bytes:
        return tune_both()[name]

    return {name: weights.remembered(job.store, key, partial(tuned, name)) for name, key in keys.items()}


def _tune_stream(frames: Table, config: Config, pretrained: str, name: str, key: str, kept_out: set[str]) -> bytes:
    """A checkpoint is kept after each epoch. A stream that has no images keeps its pretrained weights."""
    import safetensors.torch

    from wordsight.transforms.encoders.finetune import finetune
    from wordsight.transforms.encoders.streams import Stream
    from wordsight.transforms.images.pixels import Pixels, decode

    store, table = frames.store, frames.read()
    if kept_out:
        table = table.filter([frame_id not in kept_out for frame_id in table["frame_id"].to_pylist()])
    if name == "depth":
        table = table.filter(table["has_depth"]) if config.encoder.depth != "none" else table.slice(0, 0)
    classes = table["category"].fill_null(table["object_id"]).to_numpy()
    images = table.select(["colour", "depth", "mask"])

    def read(row: int) -> Pixels:
        [files] = to_rows(images.slice(row, 1))
        return decode(*files)

    stream = Stream(weights.read(store, pretrained))
    if len(set(classes)) > 1:
        resume = None
        with suppress(FileNotFoundError):
            resume = store.read(f"work/{key}.safetensors")
        store.save(f"work/{key}.json", Dated(created=now()))
        for checkpoint in finetune(stream, name, read, classes, config, resume):
            store.write(f"work/{key}.safetensors", checkpoint)
    return safetensors.torch.save({name: tensor.contiguous() for name, tensor in stream.state_dict().items()})


def fit_layers(job: Job, frames: Frames, outputs: Table) -> str:
    """The hash of the fusion layers, fitted on every frame that may be trained on."""
    config = job.config

    def fit() -> bytes:
        job.must_compute("extract")
        trainable = [frame for frame in frames.all if frame.frame_id not in frames.kept_out]
        classes = {frame.frame_id: frame.category or frame.object_id for frame in trainable}
        [layers] = job.cluster.map("Fitting fusion layers", _fit_layers, outputs, [(classes, config)])
        return layers

    settings = config.fusion.model_dump(include={"width", "epochs", "batch", "rate"})
    key = fingerprint(CODE, frames.content, outputs.facts["encoder"], settings, config.seed)
    return weights.remembered(job.store, key, fit)


def _fit_layers(outputs: Table, class_of: dict[str, str], config: Config) -> bytes:
    from wordsight.transforms.encoders.fusion import fit_fusion
    from wordsight.transforms.images.vector import VectorLayout

    ids, vectors, has_depth = read_some_vectors(outputs, class_of)
    classes = np.array([class_of[frame_id] for frame_id in ids])
    layout = VectorLayout.of_vectors(config.encoder, vectors.shape[1])
    return fit_fusion(vectors, has_depth, classes, layout, config.fusion, config.seed)


def fuse(job: Job, outputs: Table, layers: str) -> Table:
    """The streams' outputs, through the fusion layers."""
    encoder = fingerprint(outputs.facts["encoder"], layers, job.config.fusion.output)

    def write(draft: Draft) -> FeatureFacts:
        from wordsight.transforms.encoders.fused import Fusion

        fusion = Fusion(weights.read(job.store, layers), job.config.fusion.output)

        def fused(shard: Shard) -> pa.Table:
            rows = shard.read()
            vectors, has_depth = to_vectors(rows)
            return from_vectors(rows["frame_id"].to_pylist(), fusion(vectors, has_depth), has_depth)

        draft.put(map(fused, outputs.shards))
        return FeatureFacts(encoder=encoder)

    return build(job.store, f"tables/features/{fingerprint(encoder, outputs.folder)}", write)
