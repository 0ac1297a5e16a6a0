"""The `features` table as arrays."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from wordsight.schemas.columns import features
from wordsight.store.tables import Table
from wordsight.transforms.grounding.classifiers import from_matrix, to_matrix

SHARDS_AT_ONCE = 16


def from_vectors(frame_ids: Sequence[str] | np.ndarray, vectors: np.ndarray, has_depth: np.ndarray) -> pa.Table:
    return pa.table(
        [pa.array(frame_ids, pa.string()), has_depth, from_matrix(vectors)], schema=features(vectors.shape[1])
    )


def to_vectors(table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """The vectors, and whether each has depth."""
    return to_matrix(table["vector"]), table["has_depth"].to_numpy()


def read_vectors(table: Table) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Frame ids, vectors and whether each has depth. Shards are copied into place a few at a time."""
    ids: list[str] = []
    vectors, has_depth, shards = np.zeros((0, 0), np.float32), np.zeros(table.rows, bool), table.shards
    for start in range(0, len(shards), SHARDS_AT_ONCE):
        for part in table.read_each(shards[start : start + SHARDS_AT_ONCE]):
            if not ids:
                vectors = np.empty((table.rows, part["vector"].type.list_size), np.float32)
            rows = slice(len(ids), len(ids) + len(part))
            vectors[rows], has_depth[rows] = to_vectors(part)
            ids += part["frame_id"].to_pylist()
    return ids, vectors, has_depth


def read_some_vectors(features: Table, wanted: Collection[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """`read_vectors` for some of the frames. It holds only one shard of the others at a time."""
    parts = []
    for shard in features.shards:
        [part] = features.read_each([shard])
        parts.append(part.filter(pa.array([name in wanted for name in part["frame_id"].to_pylist()], pa.bool_())))
    rows = pa.concat_tables(parts)
    return rows["frame_id"].to_pylist(), *to_vectors(rows)
