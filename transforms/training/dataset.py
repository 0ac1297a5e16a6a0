"""Frames, vectors and descriptions together, as the recipes and the evaluation take them."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from wordsight.schemas.config import Config
from wordsight.transforms.images.prepare import Blocks
from wordsight.transforms.text.words import Tokeniser, Word, tokeniser_for


def membership(groups: np.ndarray, count: int) -> sparse.csr_array:
    """(count, items), with a 1 where the item is in the group. A negative group is none."""
    items = np.flatnonzero(groups >= 0)
    return sparse.csr_array((np.ones(len(items), np.float32), (groups[items], items)), (count, len(groups)))


@dataclass(frozen=True)
class Corpus:
    """The descriptions that are used, in a fixed order."""

    texts: list[str]
    objects: np.ndarray  # index of each one's object
    frames: np.ndarray  # index of its frame, or -1
    stems: np.ndarray  # every stem, sorted
    forms: list[Word]  # every spelling, by stem and then shortest first
    form_counts: sparse.csr_array  # (descriptions, forms)

    @classmethod
    def of(cls, texts: list[str], objects: np.ndarray, frames: np.ndarray, tokeniser: Tokeniser) -> "Corpus":
        read = {text: tokeniser.description(text) for text in set(texts)}
        forms = sorted({word for words in read.values() for word in words}, key=lambda w: (w.stem, len(w.spelling), w))
        columns = {form: column for column, form in enumerate(forms)}
        cells = [(row, columns[word]) for row, text in enumerate(texts) for word in read[text]]
        rows, cols = np.array(cells, int).reshape(-1, 2).T
        counts = sparse.csr_array((np.ones(len(rows), np.float32), (rows, cols)), (len(texts), len(forms)))
        return cls(texts, objects, frames, np.array(sorted({form.stem for form in forms}), object), forms, counts)

    @cached_property
    def _stem_of_form(self) -> np.ndarray:
        return np.searchsorted(self.stems, np.array([form.stem for form in self.forms], object))

    def spelt_by(self, objects: np.ndarray) -> np.ndarray:
        """Each stem's commonest spelling in the descriptions of these objects."""
        order = np.lexsort((-(np.isin(self.objects, objects) @ self.form_counts), self._stem_of_form))
        firsts = order[np.unique(self._stem_of_form[order], return_index=True)[1]]
        return np.array([self.forms[form].spelling for form in firsts], object)

    @cached_property
    def spellings(self) -> np.ndarray:
        return self.spelt_by(self.objects)

    @cached_property
    def occurrences(self) -> sparse.csr_array:
        """(descriptions, stems)"""
        return (self.form_counts @ membership(self._stem_of_form, len(self.stems)).T).tocsr()

    @cached_property
    def uses(self) -> sparse.csr_array:
        """(descriptions, stems): 1 where the description uses the stem."""
        return self.occurrences.sign()


@dataclass(frozen=True)
class Dataset:
    config: Config
    frame_ids: np.ndarray
    objects: np.ndarray  # index of each frame's object
    object_ids: np.ndarray  # sorted
    categories: np.ndarray  # each object's; its own id if it has none
    vectors: np.ndarray  # (frames, width) float32
    has_depth: np.ndarray
    corpus: Corpus
    fused: bool = False  # whether the vectors are already the output of fusion layers

    @classmethod
    def of(
        cls,
        config: Config,
        frames: Sequence[tuple[str, str, str | None]],
        vectors: np.ndarray,
        has_depth: np.ndarray,
        descriptions: Sequence[tuple[str, str | None, str]],
        fused: bool = False,
    ) -> "Dataset":
        """`frames` gives id, object and category for each vector; `descriptions` gives object, frame and text."""
        rows = {frame_id: row for row, (frame_id, _, _) in enumerate(frames)}
        named = {object_id: category for _, object_id, category in frames if category}
        index = {object_id: i for i, object_id in enumerate(sorted({frame[1] for frame in frames}))}
        ordered = sorted((index[thing], rows[frame] if frame else -1, text) for thing, frame, text in descriptions)
        objects, described = (np.array([row[i] for row in ordered], int) for i in (0, 1))
        return cls(
            config,
            np.array(list(rows), object),
            np.array([index[frame[1]] for frame in frames]),
            np.array(list(index), object),
            np.array([named.get(object_id, object_id) for object_id in index], object),
            vectors,
            has_depth,
            Corpus.of([row[2] for row in ordered], objects, described, tokeniser_for(config)),
            fused,
        )

    def __getstate__(self) -> dict[str, Any]:
        """Ray shares arrays read-only, and SciPy sorts a sparse matrix in place. So those travel by value."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"corpus": pickle.dumps(self.corpus)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, corpus=pickle.loads(state["corpus"]))

    @property
    def blocks(self) -> Blocks:
        return Blocks.of(self.vectors.shape[1], None if self.fused else self.config.encoder)

    @property
    def paper(self) -> bool:
        return self.config.train.recipe == "paper"

    @cached_property
    def by_object(self) -> sparse.csr_array:
        """(objects, descriptions)"""
        return membership(self.corpus.objects, len(self.object_ids))

    @cached_property
    def by_frame(self) -> sparse.csr_array:
        """(frames, descriptions): a frame's own."""
        return membership(self.corpus.frames, len(self.frame_ids))

    @cached_property
    def documents(self) -> tuple[np.ndarray, sparse.csr_array]:
        """Each frame's document, and (documents, descriptions). A frame is judged by its document.

        The paper joins a frame's own descriptions to those of its object as a whole. Otherwise a frame
        with two or more of its own has just those, and any other frame has all of its object's.
        """
        own = np.flatnonzero(self.by_frame.sum(1) >= (1 if self.paper else 2))
        shared, particular = self.by_object, self.by_frame[own]
        if self.paper:
            shared = membership(np.where(self.corpus.frames < 0, self.corpus.objects, -1), len(self.object_ids))
            particular = particular + shared[self.objects[own]]
        index = self.objects.copy()
        index[own] = len(self.object_ids) + np.arange(len(own))
        return index, sparse.vstack([shared, particular], format="csr")

    @cached_property
    def described(self) -> np.ndarray:
        """Whether each frame has a document."""
        index, members = self.documents
        return (members.sum(1) > 0)[index]

    @cached_property
    def described_objects(self) -> list[str]:
        return self.object_ids[np.unique(self.corpus.objects)].tolist()

    @cached_property
    def said(self) -> list[tuple[str, str]]:
        """Each description's object and text."""
        return list(zip(self.object_ids[self.corpus.objects], self.corpus.texts, strict=True))

    def evidence(self, rows: np.ndarray, stems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows, stems) each: a count that is positive from 2 and negative at 0, and what a perfect model would say."""
        index, members = self.documents
        wanted, place = np.unique(index[rows], return_inverse=True)
        counts = (members[wanted] @ (self.corpus.occurrences if self.paper else self.corpus.uses)[:, stems]).toarray()
        ideal = (counts >= 2).astype(np.float32) if self.paper else counts / members[wanted].sum(1)[:, None]
        return counts[place], ideal[place]
