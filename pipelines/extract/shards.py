"""Writing one shard of vectors."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordsight.store import shards
from wordsight.store.reuse import ShardPlan
from wordsight.store.shards import Shard
from wordsight.store.vectors import from_vectors, to_vectors


@dataclass(frozen=True)
class FeatureTask:
    plan: ShardPlan
    frames: Shard  # of the same frames, in the same order

    def fresh_images(self) -> list[tuple[bytes, bytes | None, bytes | None]]:
        """The colour, depth and mask of each frame that must be encoded."""
        row_of = {frame_id: row for row, frame_id in enumerate(self.plan.frame_ids)}
        rows = [row_of[frame_id] for frame_id in self.plan.fresh]
        return shards.to_rows(self.frames.read(["colour", "depth", "mask"]).take(rows))


def write_features(task: FeatureTask, encoded: tuple[np.ndarray, np.ndarray] | None = None) -> None:
    """Join the fresh frames' `encoded` vectors, and whether each has depth, to the kept ones."""
    parts = [from_vectors(task.plan.fresh, *encoded)] if encoded else []
    for kept in task.plan.kept:
        earlier = _in_order(kept.shard.read(), list(kept.earlier_ids.values()))
        parts.append(from_vectors(list(kept.earlier_ids), *to_vectors(earlier)))
    shards.write(task.frames.store, task.plan.path, _in_order(pa.concat_tables(parts), task.plan.frame_ids))


def _in_order(rows: pa.Table, frame_ids: list[str]) -> pa.Table:
    return rows.take(pc.index_in(pa.array(frame_ids, pa.string()), value_set=rows["frame_id"]))
