"""Evaluation's own labels. They are the same for every recipe, so that word scores can be compared between recipes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from wordsight.transforms.text.languages import language
from wordsight.transforms.text.words import Tokeniser
from wordsight.transforms.training.corpus import NO_GROUP, Corpus, membership
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.documents import Documents, Truth
from wordsight.transforms.training.recipes import recipe_for, tokeniser_for

# A word must be learnt from one object to be found on another.
FEWEST_OBJECTS = 2


@dataclass(frozen=True)
class AnswerKey:
    """The words that are scored: each that the recipe trains, and each that could be tested though it does not."""

    words: np.ndarray  # spellings
    stems: np.ndarray  # each one's column in the recipe's corpus, or NO_GROUP if it is not trained
    objects: np.ndarray  # how many objects have a positive frame
    is_variant: np.ndarray  # whether a commoner spelling of it is scored instead, as for a recipe that does not stem
    documents: Documents
    uses: sparse.csr_array  # (descriptions, words)

    @classmethod
    def of(cls, data: Dataset) -> "AnswerKey":
        corpus, documents = _standard_corpus(data), Documents.of(data)
        positive_objects = documents.positive_objects(data.objects, corpus.uses)
        column_of = {form.spelling: column for form, column in zip(corpus.forms, corpus.stem_of_form, strict=True)}

        recipe = recipe_for(data)
        trained = recipe.vocabulary()
        trained_words = data.corpus.spelt_by(data.objects[recipe.frames])[trained]
        trained_columns = np.array([column_of.get(word, NO_GROUP) for word in trained_words], int)
        stop_list = language(data.config.language).doubtful
        testable = np.flatnonzero(positive_objects >= FEWEST_OBJECTS)
        missed = np.array(
            [c for c in np.setdiff1d(testable, trained_columns) if corpus.spellings[c] not in stop_list], int
        )

        columns = np.concatenate([trained_columns, missed])
        word_of_column = membership(columns, len(corpus.stems))  # (standard stems, words)
        descriptions = np.concatenate([data.corpus.uses.sum(0)[trained], np.zeros(len(missed))])
        return cls(
            words=np.concatenate([trained_words, corpus.spellings[missed]]),
            stems=np.concatenate([trained, np.full(len(missed), NO_GROUP)]),
            objects=(positive_objects @ word_of_column).astype(int),
            is_variant=_is_variant(columns, descriptions),
            documents=documents,
            uses=corpus.uses @ word_of_column,
        )

    def truth(self, rows: np.ndarray, words: np.ndarray) -> Truth:
        return self.documents.truth(rows, self.uses[:, words])


def _standard_corpus(data: Dataset) -> Corpus:
    standard, corpus = Tokeniser(data.config.language), data.corpus
    if tokeniser_for(data.config) == standard:
        return corpus
    return Corpus.of(corpus.texts, corpus.objects, corpus.frames, standard)


def _is_variant(columns: np.ndarray, descriptions: np.ndarray) -> np.ndarray:
    """Of the words that share a column, all but the one that most descriptions use."""
    commonest_first = np.argsort(-descriptions, kind="stable")
    _, first_of_column = np.unique(columns[commonest_first], return_index=True)
    is_variant = columns != NO_GROUP
    is_variant[commonest_first[first_of_column]] = False
    return is_variant
