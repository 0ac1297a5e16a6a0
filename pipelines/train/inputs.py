"""The tables that training reads, and the data sets that they make."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from wordsight.pipelines.train.texts import read_texts
from wordsight.schemas.config import Config, configure
from wordsight.schemas.records import Version
from wordsight.store import tables
from wordsight.store.frames import Frame, Frames
from wordsight.store.shards import to_rows
from wordsight.store.store import Store, fingerprint
from wordsight.store.tables import Table
from wordsight.store.vectors import read_some_vectors, read_vectors
from wordsight.transforms.inputs.matching import USED

if TYPE_CHECKING:
    from wordsight.transforms.training.dataset import Dataset

# Raise this when the same features, descriptions and settings would give other classifiers or scores.
CODE = 3
# Beyond this many frames, each object gives a sample of its views, which bounds training's memory and time.
MOST_FRAMES = 60_000


@dataclass(frozen=True)
class Inputs:
    config: Config
    frames: Frames
    descriptions: Table
    features: Table  # what the published classifiers take
    streams: Table  # the pretrained streams' outputs. It is the same table unless there are fusion layers.
    texts: Table | None = None  # with a text encoder

    @classmethod
    def of_version(cls, store: Store, version: Version) -> "Inputs":
        folders = version.tables
        return cls(
            config=configure([version.config]),
            frames=Frames(tables.open_table(store, folders["frames"])),
            descriptions=tables.open_table(store, folders["descriptions"]),
            features=tables.open_table(store, folders["features"]),
            streams=tables.open_table(store, folders.get("streams", folders["features"])),
            texts=tables.open_table(store, folders["texts"]) if "texts" in folders else None,
        )

    @property
    def has_fusion(self) -> bool:
        return self.config.fusion.streams != "none"

    @property
    def trial_key(self) -> str:
        """Stands for all that a trial depends on, apart from its own setting."""
        config = self.config
        untuned = config.train.model_dump(
            exclude={"C", "statistics_weight", "own_weight", "text_weight", "false_acceptance"}
        )
        layers = self.has_fusion and config.fusion.model_dump(exclude={"streams", "stream_epochs"})
        data = (self.frames.content, self.descriptions.facts["content"], self.streams.facts["encoder"])
        return fingerprint(CODE, data, untuned, layers, config.language, config.seed)

    def for_folds(self, every_frame: bool = False) -> "Dataset":
        """With features that no object has been fitted to, so that objects can be held out."""
        return self._dataset(self.streams, False, every_frame)

    def as_published(self, every_frame: bool = False) -> "Dataset":
        return self._dataset(self.features, self.has_fusion, every_frame)

    def _dataset(self, features: Table, fused: bool, every_frame: bool) -> "Dataset":
        from wordsight.transforms.training.recipes import make_dataset

        said, frames = list(self.said()), self.frames.all
        is_sampled = len(frames) > MOST_FRAMES and not every_frame
        by_id = {frame.frame_id: frame for frame in (self._sample(said) if is_sampled else frames)}
        ids, vectors, has_depth = read_some_vectors(features, by_id) if is_sampled else read_vectors(features)
        kept = [by_id[frame_id] for frame_id in ids]
        names = [(frame.frame_id, frame.object_id, frame.category) for frame in kept]
        data = make_dataset(self.config, names, vectors, has_depth, said, fused)

        splits = np.array([frame.split or "train" for frame in kept]) if self.frames.kept_out else None
        others = Counter((frame.object_id, frame.has_depth) for frame in frames if frame.frame_id not in by_id)
        left_out = np.array([[others[name, False], others[name, True]] for name in data.object_ids]) if others else None
        texts = read_texts(self.texts) if self.texts else None
        pa.default_memory_pool().release_unused()  # or Arrow keeps as much again as it has read
        return replace(data, texts=texts, splits=splits, left_out=left_out)

    def _sample(self, said: list[tuple[str, str | None, str]]) -> list[Frame]:
        """Random views of each object in each split, and every frame that has descriptions of its own."""
        from wordsight.transforms.training.sampling import fair_sample, lots

        frames, seed = self.frames.all, [self.config.seed]
        groups = lots((f"{frame.split} {frame.object_id}" for frame in frames), seed)
        drawn = fair_sample(groups, lots((frame.frame_id for frame in frames), seed), MOST_FRAMES)
        described = {frame_id for _, frame_id, _ in said}
        return [frame for frame, is_drawn in zip(frames, drawn, strict=True) if is_drawn or frame.frame_id in described]

    def said(self) -> Iterator[tuple[str, str | None, str]]:
        """The object, frame and text of each description that is used."""
        for object_id, frame_id, text, match in to_rows(
            self.descriptions.read(["object_id", "frame_id", "text", "match"])
        ):
            if match in USED:
                yield object_id, frame_id, text
