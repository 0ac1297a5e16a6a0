"""The paper's labels: positives by repetition, and negatives by the distance between documents."""

from functools import cached_property

import numpy as np

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.text.words import paper_words
from wordsight.transforms.training.dataset import Dataset

FEWEST_POSITIVES = 3


def document_angles(documents: list[list[str]], seed: int) -> np.ndarray:
    """The angle between each pair of documents, by their paragraph vectors."""
    try:
        from gensim.models.doc2vec import Doc2Vec, TaggedDocument
    except ImportError:
        raise WordsightError("the paper's recipe needs gensim; install wordsight with its `paper` extra") from None
    if not any(documents):
        return np.zeros((len(documents), len(documents)))
    tagged = [TaggedDocument(words, [i]) for i, words in enumerate(documents)]
    model = Doc2Vec(tagged, vector_size=2000, window=10, min_count=1, workers=1, seed=seed)
    unit = model.dv.get_normed_vectors()
    return np.arccos(np.clip(unit @ unit.T, -1, 1))


def choose_negatives(angles: np.ndarray) -> np.ndarray:
    """Columns of (positives, candidates), most distant first.

    Each positive drops its nearest third and votes for the rest by angle. The best three quarters are kept.
    """
    votes = angles.copy()
    np.put_along_axis(votes, np.argsort(angles, axis=1, kind="stable")[:, : angles.shape[1] // 3], 0, axis=1)
    return np.argsort(-votes.sum(0), kind="stable")[: int(np.ceil(0.75 * angles.shape[1]))]


class PaperLabels:
    """Targets and weights for the frames in `rows`, from their documents alone."""

    def __init__(self, data: Dataset, rows: np.ndarray) -> None:
        index, members = data.documents
        wanted, self._documents = np.unique(index[rows], return_inverse=True)
        self._data, self._members = data, members[wanted].sorted_indices()
        self._counts = (self._members @ data.corpus.occurrences).tocsc()
        self.row_weights = np.ones(len(rows), np.float32)

    @cached_property
    def _angles(self) -> np.ndarray:
        texts, members = self._data.corpus.texts, np.split(self._members.indices, self._members.indptr[1:-1])
        return document_angles(
            [[word for i in part for word in paper_words(texts[i])] for part in members], self._data.config.seed
        )

    def positive_frames(self) -> np.ndarray:
        """How many each stem has."""
        return np.bincount(self._documents) @ (self._counts >= 2)

    def vocabulary(self) -> np.ndarray:
        return np.flatnonzero(self.positive_frames() >= FEWEST_POSITIVES)

    def examples(self, stem: int, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A stem's positives and negatives among these positions in `rows`. Negatives come most distant first."""
        counts = self._counts[:, [stem]].toarray()[:, 0]
        documents = self._documents[among]
        present = np.unique(documents)
        positive, candidates = present[counts[present] >= 2], present[counts[present] == 0]
        chosen = candidates[choose_negatives(self._angles[np.ix_(positive, candidates)])]
        rank = np.full(len(counts), len(chosen))
        rank[chosen] = np.arange(len(chosen))
        order = np.argsort(rank[documents], kind="stable")
        return among[counts[documents] >= 2], among[order[rank[documents[order]] < len(chosen)]]

    def __call__(self, stems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Targets and weights, each (stems, rows). The smaller class weighs as if repeated to match the larger."""
        targets, weights = np.zeros((2, len(stems), len(self._documents)), np.float32)
        for i, stem in enumerate(stems):
            positives, negatives = self.examples(stem, np.arange(len(self._documents)))
            targets[i, positives] = 1
            for rows in (positives, negatives):
                weights[i, rows] = max(len(positives), len(negatives)) / max(len(rows), 1)
        return targets, weights
