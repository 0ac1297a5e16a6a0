"""The tables that training reads, and the data sets that they make."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from wordsight.pipelines.train.texts import read_texts
from wordsight.schemas.config import Config, configure
from wordsight.schemas.records import Version
from wordsight.store import tables
from wordsight.store.frames import Frames
from wordsight.store.shards import to_rows
from wordsight.store.store import Store, fingerprint
from wordsight.store.tables import Table
from wordsight.store.vectors import read_vectors
from wordsight.transforms.inputs.matching import USED

if TYPE_CHECKING:
    from wordsight.transforms.training.dataset import Dataset

# Raise this when the same features, descriptions and settings would give other classifiers or scores.
CODE = 2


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

    def for_folds(self) -> "Dataset":
        """With features that no object has been fitted to, so that objects can be held out."""
        return self._dataset(self.streams, fused=False)

    def as_published(self) -> "Dataset":
        return self._dataset(self.features, fused=self.has_fusion)

    def _dataset(self, features: Table, fused: bool) -> "Dataset":
        from wordsight.transforms.training.recipes import make_dataset

        ids, vectors, has_depth = read_vectors(features)
        by_id = {frame.frame_id: (frame.frame_id, frame.object_id, frame.category) for frame in self.frames.all}
        data = make_dataset(self.config, [by_id[i] for i in ids], vectors, has_depth, list(self.said()), fused)
        split_of = {frame.frame_id: frame.split or "train" for frame in self.frames.all}
        splits = np.array([split_of[frame_id] for frame_id in ids])
        # Splits with no `train` among them, such as `val` and `test` alone, leave nothing else to learn from.
        is_split = "train" in splits and (splits != "train").any()
        texts = read_texts(self.texts) if self.texts else None
        return replace(data, texts=texts, splits=splits if is_split else None)

    def said(self) -> Iterator[tuple[str, str | None, str]]:
        """The object, frame and text of each description that is used."""
        for object_id, frame_id, text, match in to_rows(
            self.descriptions.read(["object_id", "frame_id", "text", "match"])
        ):
            if match in USED:
                yield object_id, frame_id, text
