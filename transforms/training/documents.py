"""Which descriptions a frame is judged by, and what makes it a positive or a negative example of a word."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from wordsight.transforms.training.corpus import membership
from wordsight.transforms.training.dataset import Dataset

# One mention may be a slip, so it makes a frame neither a positive nor a negative.
MENTIONS_FOR_A_POSITIVE = 2


def is_positive[Counts: (np.ndarray, sparse.csr_array, sparse.csc_array)](mentions: Counts) -> Counts:
    return mentions >= MENTIONS_FOR_A_POSITIVE


def is_negative(mentions: np.ndarray) -> np.ndarray:
    return mentions == 0


@dataclass(frozen=True)
class Truth:
    """What the descriptions say of some frames. Each array is (frames, words)."""

    positive: np.ndarray
    negative: np.ndarray
    ideal: np.ndarray  # the probability that a perfect model would give


@dataclass(frozen=True)
class Documents:
    """A document is the set of descriptions that a frame is judged by. Frames may share one."""

    of_frame: np.ndarray  # each frame's document
    members: sparse.csr_array  # (documents, descriptions)

    @classmethod
    def of(cls, data: Dataset) -> "Documents":
        """A frame with enough descriptions of its own to be a positive has those. Any other has all of its object's."""
        own = np.flatnonzero(data.by_frame.sum(1) >= MENTIONS_FOR_A_POSITIVE)
        return cls.joining(data, data.by_object, own, data.by_frame[own])

    @classmethod
    def joining(
        cls, data: Dataset, of_objects: sparse.csr_array, rows: np.ndarray, of_rows: sparse.csr_array
    ) -> "Documents":
        """The frames in `rows` have the documents `of_rows`, and the others have their object's."""
        of_frame = data.objects.copy()
        of_frame[rows] = len(data.object_ids) + np.arange(len(rows))
        return cls(of_frame, sparse.vstack([of_objects, of_rows], format="csr"))

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many descriptions each document has."""
        return self.members.sum(1)

    @cached_property
    def described(self) -> np.ndarray:
        """Whether each frame's document has any description."""
        return self.sizes[self.of_frame] > 0

    def mentions(self, rows: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
        """(rows, words): the sum over each frame's document of `counts`, which is (descriptions, words)."""
        distinct, position = np.unique(self.of_frame[rows], return_inverse=True)
        return (self.members[distinct] @ counts).toarray()[position]

    def truth(self, rows: np.ndarray, uses: sparse.csr_array) -> Truth:
        """A perfect model gives the share of the document's descriptions that use the word."""
        mentions = self.mentions(rows, uses)
        shares = mentions / self.sizes[self.of_frame[rows], None]
        return Truth(is_positive(mentions), is_negative(mentions), shares)

    def positive_objects(self, objects: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
        """For each word, how many objects have a positive frame. `objects` has each frame's."""
        documents, first_frames = np.unique(self.of_frame, return_index=True)
        positive = is_positive(self.members[documents] @ counts).astype(np.float32)  # (documents, words)
        owners = membership(objects[first_frames], objects.max() + 1)  # (objects, documents)
        return (owners @ positive).sign().sum(0).astype(int)
