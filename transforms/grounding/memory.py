"""The training objects, as they look and as people speak of them.

They tell how familiar a candidate is, and whether it looks like the objects that a phrase sounds like.
"""

from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa

from wordsight.schemas import columns
from wordsight.transforms.grounding.classifiers import from_matrix, to_matrix

NEIGHBOURS = 8
# A neighbour's weight falls by a factor of e for each 1/SHARPNESS by which its cosine is lower.
SHARPNESS = 40
# Keeps a phrase that sounds like none of the neighbours from ruling a candidate out.
FLOOR = 0.3
# Candidates are compared with the objects in blocks of about this many pairs.
PAIRS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Neighbours:
    """Each candidate's nearest training objects."""

    memory: "Memory"  # of those objects alone, so that a phrase costs no more as the whole memory grows
    objects: np.ndarray  # (candidates, NEIGHBOURS), in that memory
    weights: np.ndarray  # the same; each row sums to 1
    nearest: np.ndarray  # (candidates,): the highest cosine


@dataclass(frozen=True)
class Memory:
    """The columns of the `memory` table, with one entry an object."""

    object_id: np.ndarray
    look: np.ndarray
    sound: np.ndarray
    sound_bias: np.ndarray

    def neighbours(self, looks: np.ndarray) -> Neighbours:
        blocks = np.array_split(looks, 1 + len(looks) * len(self.look) // PAIRS_AT_ONCE)
        objects, cosines = (np.concatenate(parts) for parts in zip(*map(self._nearest, blocks), strict=True))
        nearest = cosines.max(1)
        weights = np.exp(SHARPNESS * (cosines - nearest[:, None]))
        distinct = np.unique(objects)
        theirs = Memory(*(getattr(self, field.name)[distinct] for field in fields(self)))
        return Neighbours(theirs, np.searchsorted(distinct, objects), weights / weights.sum(1, keepdims=True), nearest)

    def _nearest(self, looks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest objects and their cosines, each (looks, NEIGHBOURS)."""
        cosines = looks @ self.look.T
        count = min(NEIGHBOURS, len(self.look))
        objects = np.argpartition(-cosines, count - 1, axis=1)[:, :count].copy()  # a view would keep every pair
        return objects, np.take_along_axis(cosines, objects, axis=1)

    def recall(self, text: np.ndarray, neighbours: Neighbours) -> np.ndarray:
        """For each candidate, the log of how much likelier than usual the text is to be said of its neighbours."""
        lift = np.maximum(neighbours.memory.sound @ text + neighbours.memory.sound_bias, 0)
        return np.log((lift[neighbours.objects] * neighbours.weights).sum(1) + FLOOR)

    def to_arrow(self) -> pa.Table:
        arrays = [self.object_id, from_matrix(self.look), from_matrix(self.sound), self.sound_bias]
        return pa.table(arrays, schema=columns.memory(self.look.shape[1]))

    @classmethod
    def from_arrow(cls, table: pa.Table) -> "Memory":
        look, sound = to_matrix(table["look"]), to_matrix(table["sound"])
        return cls(table["object_id"].to_numpy(), look, sound, table["sound_bias"].to_numpy())
