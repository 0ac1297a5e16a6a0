"""The paper's recipe: positives by repetition, and negatives by the distance between documents."""

from functools import cached_property

import numpy as np

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.text.words import paper_words
from wordsight.transforms.training.corpus import NO_GROUP, membership
from wordsight.transforms.training.documents import Documents, Truth, is_negative, is_positive
from wordsight.transforms.training.recipes.recipe import Labels, Recipe, Setting

FEWEST_POSITIVES = 3


class PaperRecipe(Recipe):
    tunes_thresholds = False

    @property
    def word_rule(self) -> str:
        return "twice in the documents of three frames"

    @cached_property
    def documents(self) -> Documents:
        """A frame's own descriptions are joined to those of its object as a whole, never to another frame's."""
        data, corpus = self.data, self.data.corpus
        of_whole_object = np.where(corpus.frames == NO_GROUP, corpus.objects, NO_GROUP)
        of_objects = membership(of_whole_object, len(data.object_ids))
        own = np.flatnonzero(data.by_frame.sum(1) > 0)
        return Documents.joining(data, of_objects, own, data.by_frame[own] + of_objects[data.objects[own]])

    def labels(self, rows: np.ndarray, own_weight: float) -> Labels:
        return PaperLabels(self, rows)

    def views(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def statistics_weight(self, setting: Setting) -> None:
        return None

    def truth(self, rows: np.ndarray, stems: np.ndarray) -> Truth:
        mentions = self.documents.mentions(rows, self.data.corpus.occurrences[:, stems])
        positive = is_positive(mentions)
        return Truth(positive, is_negative(mentions), ideal=positive.astype(np.float32))


class PaperLabels:
    """The labels of the frames in `rows`, by a recipe's documents. A frame is known by its position in `rows`."""

    def __init__(self, recipe: Recipe, rows: np.ndarray) -> None:
        self._data = recipe.data
        distinct, self._document_of = np.unique(recipe.documents.of_frame[rows], return_inverse=True)
        self._members = recipe.documents.members[distinct].sorted_indices()  # (documents, descriptions)
        self._mentions = (self._members @ self._data.corpus.occurrences).tocsc()  # (documents, stems)
        self.row_weights = np.ones(len(rows), np.float32)

    @cached_property
    def _angles(self) -> np.ndarray:
        texts = self._data.corpus.texts
        descriptions_of_each = np.split(self._members.indices, self._members.indptr[1:-1])
        documents = [[word for i in indices for word in paper_words(texts[i])] for indices in descriptions_of_each]
        return document_angles(documents, self._data.config.seed)

    def positive_frames(self) -> np.ndarray:
        """How many each stem has."""
        frames_of_document = np.bincount(self._document_of)
        return frames_of_document @ is_positive(self._mentions)

    def vocabulary(self) -> np.ndarray:
        return np.flatnonzero(self.positive_frames() >= FEWEST_POSITIVES)

    def examples(self, stem: int, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A stem's positives and negatives among these frames. Negatives come most distant first."""
        mentions = self._mentions[:, [stem]].toarray().ravel()
        documents = self._document_of[frames]
        present = np.unique(documents)
        positive, candidates = present[is_positive(mentions[present])], present[is_negative(mentions[present])]
        chosen = candidates[choose_negatives(self._angles[np.ix_(positive, candidates)])]

        rank_of_document = np.zeros(len(mentions), int)
        rank_of_document[chosen] = np.arange(len(chosen))
        negatives = frames[np.isin(documents, chosen)]
        most_distant_first = np.argsort(rank_of_document[self._document_of[negatives]], kind="stable")
        return frames[is_positive(mentions[documents])], negatives[most_distant_first]

    def __call__(self, stems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The smaller class weighs as if it were repeated to match the larger."""
        frames = np.arange(len(self._document_of))
        targets = np.zeros((len(stems), len(frames)), np.float32)
        weights = np.zeros_like(targets)
        for word, stem in enumerate(stems):
            positives, negatives = self.examples(stem, frames)
            targets[word, positives] = 1
            for examples in (positives, negatives):
                weights[word, examples] = max(len(positives), len(negatives)) / max(len(examples), 1)
        return targets, weights


def document_angles(documents: list[list[str]], seed: int) -> np.ndarray:
    """The angle between each pair of documents, by their paragraph vectors."""
    try:
        from gensim.models.doc2vec import Doc2Vec, TaggedDocument
    except ImportError:
        raise WordsightError("the paper's recipe needs gensim; run `make paper`, or see docs/paper.md") from None
    if not any(documents):
        return np.zeros((len(documents), len(documents)))
    tagged = [TaggedDocument(words, [number]) for number, words in enumerate(documents)]
    model = Doc2Vec(tagged, vector_size=2000, window=10, min_count=1, workers=1, seed=seed)
    unit_vectors = model.dv.get_normed_vectors()
    return np.arccos(np.clip(unit_vectors @ unit_vectors.T, -1, 1))


def choose_negatives(angles: np.ndarray) -> np.ndarray:
    """The columns of `angles` (positives, candidates) to use as negatives, most distant first.

    Each positive drops its nearest third and votes for the rest by angle. The best three quarters are kept.
    """
    candidates = angles.shape[1]
    nearest_third = np.argsort(angles, axis=1, kind="stable")[:, : candidates // 3]
    votes = angles.copy()
    np.put_along_axis(votes, nearest_third, 0, axis=1)
    return np.argsort(-votes.sum(0), kind="stable")[: int(np.ceil(0.75 * candidates))]
