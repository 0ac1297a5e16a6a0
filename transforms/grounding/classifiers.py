"""A vocabulary's fitted classifiers. Scoring needs only NumPy."""

from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa

from wordsight.schemas import columns as schemas


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(logits, -80)))


def log_sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))


def logit(probability: np.ndarray) -> np.ndarray:
    return np.log(probability) - np.log1p(-probability)


def to_matrix(column: pa.ChunkedArray) -> np.ndarray:
    return column.combine_chunks().flatten().to_numpy().reshape(len(column), column.type.list_size)


def from_matrix(matrix: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel(), pa.float32()), matrix.shape[1])


@dataclass(frozen=True)
class Classifiers:
    """The columns of the `classifiers` table, as arrays with one entry a word."""

    word: np.ndarray
    stem: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    colour_weights: np.ndarray
    colour_bias: np.ndarray
    threshold: np.ndarray
    descriptions: np.ndarray
    objects: np.ndarray
    converged: np.ndarray
    taught: np.ndarray
    visual: np.ndarray

    def __len__(self) -> int:
        return len(self.word)

    def take(self, words: np.ndarray | list[int] | slice) -> "Classifiers":
        return Classifiers(*(getattr(self, field.name)[words] for field in fields(self)))

    def logits(self, vectors: np.ndarray, has_depth: np.ndarray) -> np.ndarray:
        """(frames, words). A frame without depth is scored by classifiers that never saw any."""
        # Picking out rows copies them, so all are scored as the commoner kind, and the others again.
        most_have_depth = has_depth.sum() > len(has_depth) / 2
        logits = self._logits(vectors, most_have_depth)
        others = np.flatnonzero(has_depth != most_have_depth)
        if len(others):
            logits[others] = self._logits(vectors[others], not most_have_depth)
        return logits

    def _logits(self, vectors: np.ndarray, with_depth: bool) -> np.ndarray:
        if with_depth:
            return vectors @ self.weights.T + self.bias
        return vectors @ self.colour_weights.T + self.colour_bias

    def to_arrow(self) -> pa.Table:
        columns = [getattr(self, field.name) for field in fields(self)]
        arrays = [from_matrix(column) if column.ndim == 2 else column for column in columns]
        return pa.table(arrays, schema=schemas.classifiers(self.weights.shape[1]))

    @classmethod
    def from_arrow(cls, table: pa.Table) -> "Classifiers":
        if "visual" not in table.column_names:  # 0.1.0 did not tell them apart
            table = table.append_column("visual", pa.array(np.ones(len(table), bool)))
        columns = [table[field.name] for field in fields(cls)]
        return cls(*(to_matrix(c) if pa.types.is_fixed_size_list(c.type) else c.to_numpy() for c in columns))
