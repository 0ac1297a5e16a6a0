"""Extract: frames become the `features` table."""

from dataclasses import dataclass

from wordsight.pipelines.extract import network
from wordsight.pipelines.extract.exports import export
from wordsight.pipelines.extract.features import encode
from wordsight.pipelines.job import Job
from wordsight.schemas.config import Config
from wordsight.schemas.records import Folders
from wordsight.schemas.runs import ExtractStage
from wordsight.store import weights
from wordsight.store.frames import Frames
from wordsight.store.tables import Table


@dataclass(frozen=True)
class Extracted:
    features: Table
    streams: Table  # the pretrained streams' outputs, on which held-out folds are fitted; often the same table
    folders: Folders
    weights: dict[str, str]  # the hash of each network's
    summary: ExtractStage


def usable_config(job: Job) -> Config:
    """The configuration without a text encoder, unless the model has one and the recipe can use it.

    Fusion layers magnify rounding, so with them a GPU and a robot's CPU agree only in float32.
    """
    config, encoder = job.config, job.config.encoder
    if config.fusion.streams != "none":
        return config.with_encoder(precision="float32").without_text()
    can_use_text = encoder.text and config.train.recipe == "shares"
    if can_use_text and weights.text_side(job.store, encoder.model, encoder.revision):
        return config
    return config.without_text()


def extract(job: Job, frames: Frames) -> Extracted:
    encoder = job.config.encoder
    hashes = {"pretrained": weights.pretrained(job.store, encoder.model, encoder.revision)}
    if job.config.fusion.streams != "none":
        return _extract_with_fusion(job, frames, hashes)
    if encoder.text and encoder.depth != "none":
        hashes["depth_pretrained"] = weights.pretrained(job.store, encoder.depth_model)
    text = encoder.text and weights.text_side(job.store, encoder.model, encoder.revision)
    with_text = hashes | {"text": text} if text else hashes
    graphs = export(job.store, encoder, with_text)
    features, summary = encode(job, frames, hashes, graphs)
    return Extracted(features, features, {"features": features.folder}, with_text | graphs, summary)


def _extract_with_fusion(job: Job, frames: Frames, hashes: dict[str, str]) -> Extracted:
    streams, summary = encode(job, frames, hashes, {})
    outputs, folders = streams, {"streams": streams.folder}
    if job.config.fusion.streams == "tuned":
        hashes |= network.tune_streams(job, frames, streams, hashes["pretrained"])
        outputs, second_pass = encode(job, frames, hashes, {})
        folders["tuned"] = outputs.folder
        summary = max(summary, second_pass, key=lambda each: each.computed)
    hashes["fusion"] = network.fit_layers(job, frames, outputs)
    features = network.fuse(job, outputs, hashes["fusion"])
    hashes |= export(job.store, job.config.encoder, hashes)
    return Extracted(features, streams, folders | {"features": features.folder}, hashes, summary)
