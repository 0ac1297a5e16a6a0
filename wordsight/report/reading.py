"""Reading what a version was made from, and what it learnt. Nothing here needs an engine or a network."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from wordsight.schemas.records import Version
from wordsight.store import tables
from wordsight.store.frames import Frames
from wordsight.store.shards import to_rows
from wordsight.store.store import Store
from wordsight.store.tables import Table
from wordsight.store.vectors import read_some_vectors
from wordsight.transforms.grounding.classifiers import Classifiers
from wordsight.transforms.images.vector import VectorLayout
from wordsight.transforms.inputs.matching import USED
from wordsight.transforms.insight.contents import Contents, Description, View
from wordsight.transforms.insight.vocabulary import Entry
from wordsight.transforms.text.words import Tokeniser, tokeniser_of


@dataclass(frozen=True)
class Reading:
    """Each table is read when it is first needed."""

    store: Store
    version: Version

    def table(self, name: str) -> Table:
        return tables.open_table(self.store, self.version.tables[name])

    def rows(self, name: str) -> list[dict[str, Any]]:
        return self.table(name).read().to_pylist()

    @property
    def tokeniser(self) -> Tokeniser:
        return tokeniser_of(self.version.model_spec())

    @cached_property
    def contents(self) -> Contents:
        frames = Frames(self.table("frames")).all
        rows = to_rows(self.table("descriptions").read(["description_id", "object_id", "text", "match"]))
        seen = {frame.object_id for frame in frames}
        return Contents(
            views={frame.frame_id: View(frame.object_id, frame.pixels) for frame in frames},
            categories={frame.object_id: frame.category for frame in frames if frame.category},
            used=[Description(*row) for *row, match in rows if match in USED],
            without_images=[Description(*row) for *row, _ in rows if row[1] not in seen],
            splits={frame.frame_id: frame.split for frame in frames if frame.split},
        )

    @cached_property
    def vocabulary(self) -> list[Entry]:
        """The best supported words come first."""
        classifiers = Classifiers.from_arrow(self.table("classifiers").read())
        metrics = {row["word"]: row for row in self.rows("metrics")}
        names = [field.name for field in fields(Entry) if hasattr(classifiers, field.name)]
        entries = []
        for values in zip(*(getattr(classifiers, name).tolist() for name in names), strict=True):
            own = dict(zip(names, values, strict=True))
            if own["taught"]:
                entries.append(Entry(**own, support=0, status="taught"))
            else:
                row = metrics[own["word"]]
                scores = {name: row[name] for name in ("status", "precision", "recall", "f1", "average_precision")}
                entries.append(Entry(**own, **scores, support=row["objects"]))
        return sorted(entries, key=lambda entry: (not entry.taught, -entry.support, -entry.descriptions, entry.word))

    def looks(self, frame_ids: set[str]) -> tuple[list[str], np.ndarray]:
        """Those frames in the table's order, and their vectors from the pretrained colour stream."""
        ids, vectors, _ = read_some_vectors(
            self.table("streams" if "streams" in self.version.tables else "features"), frame_ids
        )
        text_width = self.table("memory").shards[0].read(["look"])["look"].type.list_size if self.has_text else 0
        layout = VectorLayout.of_vectors(self.version.model_spec().encoder, vectors.shape[1], text_width=text_width)
        return ids, vectors[:, : layout.blocks[0].width]

    @property
    def has_text(self) -> bool:
        return "memory" in self.version.tables
