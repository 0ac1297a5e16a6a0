"""Frames, vectors and descriptions together, as training and evaluation take them."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from wordsight.schemas.config import Config
from wordsight.transforms.images.vector import VectorLayout
from wordsight.transforms.text.words import Tokeniser
from wordsight.transforms.training.corpus import NO_GROUP, Corpus, membership
from wordsight.transforms.training.texts import TextVectors


@dataclass(frozen=True)
class Dataset:
    """A frame is known by its row, and an object by its index in `object_ids`."""

    config: Config
    frame_ids: np.ndarray
    objects: np.ndarray  # each frame's object
    object_ids: np.ndarray  # sorted
    categories: np.ndarray  # each object's; its own id if it has none
    vectors: np.ndarray  # (frames, width) float32
    has_depth: np.ndarray
    corpus: Corpus
    fused: bool = False  # whether the vectors are already the output of fusion layers
    texts: TextVectors | None = None  # with a text encoder
    splits: np.ndarray | None = None  # each frame's "train", "val" or "test", if the input has a fixed split
    left_out: np.ndarray | None = None  # if the frames are a sample: each object's others, (without depth, with it)

    @classmethod
    def of(
        cls,
        config: Config,
        tokeniser: Tokeniser,
        frames: Sequence[tuple[str, str, str | None]],
        vectors: np.ndarray,
        has_depth: np.ndarray,
        descriptions: Sequence[tuple[str, str | None, str]],
        fused: bool = False,
    ) -> "Dataset":
        """`frames` gives id, object and category for each vector; `descriptions` gives object, frame and text."""
        row_of = {frame_id: row for row, (frame_id, _, _) in enumerate(frames)}
        category_of = {object_id: category for _, object_id, category in frames if category}
        object_ids = sorted({object_id for _, object_id, _ in frames})
        index_of = {object_id: index for index, object_id in enumerate(object_ids)}

        ordered = sorted(
            (index_of[object_id], row_of[frame_id] if frame_id else NO_GROUP, text)
            for object_id, frame_id, text in descriptions
        )
        corpus = Corpus.of(
            texts=[text for _, _, text in ordered],
            objects=np.array([index for index, _, _ in ordered], int),
            frames=np.array([row for _, row, _ in ordered], int),
            tokeniser=tokeniser,
        )
        return cls(
            config=config,
            frame_ids=np.array(list(row_of), object),
            objects=np.array([index_of[object_id] for _, object_id, _ in frames]),
            object_ids=np.array(object_ids, object),
            categories=np.array([category_of.get(object_id, object_id) for object_id in object_ids], object),
            vectors=vectors,
            has_depth=has_depth,
            corpus=corpus,
            fused=fused,
        )

    def __getstate__(self) -> dict[str, Any]:
        """Ray shares arrays read-only, and SciPy sorts a sparse matrix in place. So those travel by value."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"corpus": pickle.dumps(self.corpus)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, corpus=pickle.loads(state["corpus"]))

    @property
    def layout(self) -> VectorLayout:
        text_width = self.texts.vectors.shape[1] if self.texts else 0
        return VectorLayout.of_vectors(self.config.encoder, self.vectors.shape[1], self.fused, text_width)

    @property
    def looks(self) -> np.ndarray:
        """The colour stream's vectors, which with a text encoder lie in the space of texts."""
        return self.vectors[:, : self.layout.blocks[0].width]

    @cached_property
    def is_trainable(self) -> np.ndarray:
        """For each frame. A fixed split keeps its `val` and `test` frames out of all training."""
        return np.ones(len(self.objects), bool) if self.splits is None else self.splits == "train"

    @cached_property
    def test_rows(self) -> np.ndarray:
        """A fixed split's described `test` frames, or its `val` frames if it has none."""
        for name in ("test", "val") if self.splits is not None else ():
            if len(rows := np.flatnonzero((self.splits == name) & np.isin(self.objects, self.corpus.objects))):
                return rows
        return np.zeros(0, int)

    @cached_property
    def by_object(self) -> sparse.csr_array:
        """(objects, descriptions): 1 where the description is of the object, or of one of its frames."""
        return membership(self.corpus.objects, len(self.object_ids))

    @cached_property
    def by_frame(self) -> sparse.csr_array:
        """(frames, descriptions): 1 where the description is the frame's own."""
        return membership(self.corpus.frames, len(self.frame_ids))

    @cached_property
    def described_objects(self) -> list[str]:
        return self.object_ids[np.unique(self.corpus.objects)].tolist()

    @cached_property
    def said(self) -> list[tuple[str, str]]:
        """Each description's object and text."""
        return list(zip(self.object_ids[self.corpus.objects], self.corpus.texts, strict=True))

    def shown_in(self, rows: np.ndarray) -> np.ndarray:
        """A mask of the objects that these frames show."""
        return np.bincount(self.objects[rows], minlength=len(self.object_ids)) > 0

    def frame_counts(self) -> np.ndarray:
        """(objects, 2): how many frames each has without depth and with it, any that were left out included."""
        counts = np.zeros((len(self.object_ids), 2), int) if self.left_out is None else self.left_out.copy()
        np.add.at(counts, (self.objects, self.has_depth.astype(int)), 1)
        return counts

    def view_weights(self, rows: np.ndarray) -> np.ndarray:
        """Weights for these frames under which each object weighs 1, however many views it has."""
        owners = self.objects[rows]
        return 1 / np.bincount(owners)[owners]
