"""Training and publishing on large sets of generated features and descriptions. Nothing is ingested or encoded.

WORDSIGHT_SCALE lists the sizes as objects x views, in pairs of a set and one ten times as large.
WORDSIGHT_SCALE_PRESET may name `fast`, which has no text side.
"""

import os
import sys
from collections.abc import Iterator
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from benchmarks import harness
from wordsight.pipelines import run as pipeline
from wordsight.pipelines.extract.features import FeatureFacts
from wordsight.pipelines.extract.stage import Extracted
from wordsight.pipelines.ingest.stage import Ingested
from wordsight.schemas import columns
from wordsight.schemas.config import PRESETS, configure
from wordsight.schemas.records import Value
from wordsight.schemas.runs import ExtractStage, IngestStage
from wordsight.store import building, tables, weights
from wordsight.store.frames import Frames
from wordsight.store.shards import from_rows
from wordsight.store.store import Store
from wordsight.store.vectors import from_vectors
from wordsight.transforms.grounding.classifiers import from_matrix
from wordsight.transforms.images.pixels import encode
from wordsight.transforms.text.words import tokeniser_of
from wordsight.transforms.training.texts import texts_needed

SIZES = "300x140 300x1400 3000x14 30000x14"
STREAM, WIDTH = 768, 1554
DESCRIPTIONS, TRAITS = 5, 3  # of each object
SHARD = 384
NAME = "generated"


class Content(Value):
    content: str = NAME


class World:
    """Each object has a category and a few traits. Each is a word, and a direction in the features.

    There are as many categories for 300 objects as in the UW set, and the vocabulary grows as a square root.
    """

    def __init__(self, objects: int, views: int) -> None:
        self.rng, self.views, self.frames = np.random.default_rng(0), views, objects * views
        kinds = round(3 * objects**0.5)
        self.words = [f"kind{number}x" for number in range(kinds)] + [f"trait{number}x" for number in range(kinds)]
        popularity = 1 / np.arange(1, kinds + 1)
        traits = kinds + self.rng.choice(kinds, (objects, TRAITS), p=popularity / popularity.sum())
        self.words_of_object = np.column_stack([np.arange(objects) % kinds, traits])
        self.directions = self._noise(len(self.words))
        self.looks = self.directions[self.words_of_object].sum(1) + self._noise(objects)

    def _noise(self, count: int) -> np.ndarray:
        """The variance of each stream's columns falls as 1/k."""
        spread = (1 + np.arange(WIDTH, dtype=np.float32) % (WIDTH // 2)) ** -0.5
        return self.rng.standard_normal((count, WIDTH), np.float32) * spread

    def _shards(self) -> Iterator[np.ndarray]:
        return (np.arange(start, min(start + SHARD, self.frames)) for start in range(0, self.frames, SHARD))

    def frame_shards(self) -> Iterator[pa.Table]:
        image = encode(np.zeros((8, 8, 3), np.uint8), "PNG")
        for frames in self._shards():
            rows = []
            for frame in frames:
                owner = frame // self.views
                names = (f"frame{frame}", f"object{owner}", self.words[self.words_of_object[owner, 0]], f"{frame}.png")
                rows.append((*names, True, False, 8, 8, None, None, f"{frame:064x}", None, image, None, None))
            yield from_rows(rows, columns.FRAMES)

    def feature_shards(self) -> Iterator[pa.Table]:
        for frames in self._shards():
            vectors = self.looks[frames // self.views] + self._noise(len(frames))
            vectors[:, :STREAM] = _unit(vectors[:, :STREAM])
            yield from_vectors([f"frame{frame}" for frame in frames], vectors, np.ones(len(frames), bool))

    def descriptions(self) -> pa.Table:
        rows = []
        for owner, (category, *traits) in enumerate(self.words_of_object):
            for _ in range(DESCRIPTIONS):
                text = " ".join(self.words[word] for word in [*self.rng.permutation(traits)[:2], category])
                rows.append((str(len(rows)), NAME, len(rows), f"object{owner}", None, text, "object"))
        return from_rows(rows, columns.DESCRIPTIONS)

    def text_shards(self, texts: list[str]) -> Iterator[pa.Table]:
        """As in SigLIP, most of a text's vector is common to all texts."""
        direction_of = dict(zip(self.words, self.directions[:, :STREAM], strict=True))
        for start in range(0, len(texts), SHARD):
            some = texts[start : start + SHARD]
            vectors = 0.2 * _unit(np.array([sum(direction_of[word] for word in text.split()) for text in some]))
            vectors[:, -1] = 1
            yield pa.table([some, from_matrix(_unit(vectors))], schema=columns.texts(STREAM))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _folder(table: str) -> str:
    return f"tables/{table}/{NAME}"


def generate(path: str, objects: int, views: int) -> None:
    """Make a store with the tables that ingest, extract and the text encoder would have left."""
    store, world = Store.open(path), World(objects, views)
    said = world.descriptions()
    texts = texts_needed(said["text"].to_pylist(), tokeniser_of(configure([PRESETS["default"]]).model_spec()))
    building.put(store, _folder("frames"), world.frame_shards(), Content())
    building.put(store, _folder("descriptions"), [said], Content())
    building.put(store, _folder("rejects"), [from_rows([], columns.REJECTS)])
    building.put(store, _folder("features"), world.feature_shards(), FeatureFacts(encoder=NAME))
    building.put(store, _folder("texts"), world.text_shards(texts))
    store.write(weights.path(NAME), b"")


def train(path: str, preset: str) -> None:
    """A whole run, in which the stages before training give the generated tables."""
    store, config = Store.open(path), configure([PRESETS[preset], {"store": path}])
    frames, said, features, texts = (
        tables.open_table(store, _folder(name)) for name in ("frames", "descriptions", "features", "texts")
    )
    folders = {name: _folder(name) for name in ("frames", "descriptions", "rejects")}
    ingested = Ingested(Frames(frames), said, folders, IngestStage())
    hashes = {"text": NAME} if config.encoder.text else {}
    extracted = Extracted(features, features, {"features": features.folder}, hashes, ExtractStage())
    with (
        patch.multiple(pipeline, ingest=lambda *_: ingested, extract=lambda *_: extracted),
        patch.object(pipeline, "usable_config", lambda job: job.config),
        patch("wordsight.pipelines.train.stage.build_texts", lambda *_: texts),
    ):
        record = pipeline.run(config)
    stage, top1 = record.stages.train, record.held_out.scores["top1"].mean
    print(f"{record.outcome}; {stage.words:,} words, {stage.annotations:,} annotations, top-1 {top1:.3f}")


def run(bench: harness.Bench) -> None:
    preset, seconds = os.environ.get("WORDSIGHT_SCALE_PRESET", "default"), []
    for size in os.environ.get("WORDSIGHT_SCALE", SIZES).split():
        objects, views = map(int, size.split("x"))
        generate(store := bench.store(), objects, views)
        usage, outcome = harness.command("-m", "benchmarks.scale", store, preset)
        seconds.append(usage.seconds)
        ratio = f", {seconds[-1] / seconds[-2]:.1f} times the last" if len(seconds) % 2 == 0 else ""
        print(
            f"{objects:,} objects, {objects * views:,} generated frames, {preset}: {usage.seconds:.0f} s{ratio}. "
            f"Peak {usage.peak_gb:.2f} GB. {outcome.strip()}",
            flush=True,
        )


if __name__ == "__main__":
    train(*sys.argv[1:])
