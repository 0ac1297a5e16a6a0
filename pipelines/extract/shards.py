"""Writing one shard of vectors, of frames or of texts."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordsight.schemas import columns
from wordsight.store import shards
from wordsight.store.reuse import ShardPlan
from wordsight.store.shards import Shard
from wordsight.store.store import Store
from wordsight.store.vectors import from_vectors, to_vectors
from wordsight.transforms.grounding.classifiers import from_matrix


@dataclass(frozen=True)
class FeatureTask:
    plan: ShardPlan
    frames: Shard  # of the same frames, in the same order

    @property
    def store(self) -> Store:
        return self.frames.store

    def fresh_images(self) -> list[tuple[bytes, bytes | None, bytes | None]]:
        """The colour, depth and mask of each frame that must be encoded."""
        row_of = {frame_id: row for row, frame_id in enumerate(self.plan.ids)}
        rows = [row_of[frame_id] for frame_id in self.plan.fresh]
        return shards.to_rows(self.frames.read(["colour", "depth", "mask"]).take(rows))

    def write(self, encoded: tuple[np.ndarray, np.ndarray] | None = None) -> None:
        """Join the fresh frames' `encoded` vectors, and whether each has depth, to the kept ones."""
        parts = [from_vectors(self.plan.fresh, *encoded)] if encoded else []
        for kept in self.plan.kept:
            earlier = _in_order(kept.shard.read(), "frame_id", list(kept.earlier_ids.values()))
            parts.append(from_vectors(list(kept.earlier_ids), *to_vectors(earlier)))
        shards.write(self.store, self.plan.path, _in_order(pa.concat_tables(parts), "frame_id", self.plan.ids))


@dataclass(frozen=True)
class TextTask:
    store: Store
    plan: ShardPlan  # a text is its own id

    def write(self, vectors: np.ndarray | None = None) -> None:
        """Join the fresh texts' `vectors` to the kept ones."""
        parts = [kept.shard.read() for kept in self.plan.kept]
        if vectors is not None:
            parts.append(pa.table([self.plan.fresh, from_matrix(vectors)], schema=columns.texts(vectors.shape[1])))
        shards.write(self.store, self.plan.path, _in_order(pa.concat_tables(parts), "text", self.plan.ids))


def _in_order(rows: pa.Table, column: str, ids: list[str]) -> pa.Table:
    return rows.take(pc.index_in(pa.array(ids, pa.string()), value_set=rows[column]))
