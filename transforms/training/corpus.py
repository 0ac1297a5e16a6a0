"""Descriptions as counts of words."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from wordsight.transforms.text.words import Tokeniser, Word

NO_GROUP = -1


def membership(groups: np.ndarray, count: int) -> sparse.csr_array:
    """(count, items), with a 1 where the item is in the group. `groups` has each item's, or NO_GROUP."""
    items = np.flatnonzero(groups != NO_GROUP)
    return sparse.csr_array((np.ones(len(items), np.float32), (groups[items], items)), (count, len(groups)))


@dataclass(frozen=True)
class Corpus:
    """The descriptions that are used, in a fixed order. A form is one spelling of a stem."""

    texts: list[str]
    objects: np.ndarray  # the index of each description's object
    frames: np.ndarray  # the index of its frame, or NO_GROUP if it describes the whole object
    stems: np.ndarray  # every stem, sorted
    forms: list[Word]  # every form, by stem and then shortest first
    form_counts: sparse.csr_array  # (descriptions, forms)

    @classmethod
    def of(cls, texts: list[str], objects: np.ndarray, frames: np.ndarray, tokeniser: Tokeniser) -> "Corpus":
        words_of = {text: tokeniser.description(text) for text in set(texts)}
        distinct = {word for words in words_of.values() for word in words}
        forms = sorted(distinct, key=lambda form: (form.stem, len(form.spelling), form.spelling))
        column_of = {form: column for column, form in enumerate(forms)}

        rows = np.array([row for row, text in enumerate(texts) for _ in words_of[text]], int)
        columns = np.array([column_of[word] for text in texts for word in words_of[text]], int)
        counts = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (len(texts), len(forms)))
        stems = np.array(sorted({form.stem for form in forms}), object)
        return cls(texts, objects, frames, stems, forms, counts)

    @cached_property
    def stem_of_form(self) -> np.ndarray:
        return np.searchsorted(self.stems, np.array([form.stem for form in self.forms], object))

    def spelt_by(self, objects: np.ndarray) -> np.ndarray:
        """Each stem's commonest spelling in the descriptions of these objects. The shortest wins a tie."""
        uses_of_form = np.isin(self.objects, objects) @ self.form_counts
        by_stem_then_uses = np.lexsort((-uses_of_form, self.stem_of_form))
        _, first_of_stem = np.unique(self.stem_of_form[by_stem_then_uses], return_index=True)
        return np.array([self.forms[form].spelling for form in by_stem_then_uses[first_of_stem]], object)

    @cached_property
    def spellings(self) -> np.ndarray:
        """Each stem's commonest spelling."""
        return self.spelt_by(self.objects)

    @cached_property
    def occurrences(self) -> sparse.csr_array:
        """(descriptions, stems): how many times the description has the stem."""
        return (self.form_counts @ membership(self.stem_of_form, len(self.stems)).T).tocsr()

    @cached_property
    def uses(self) -> sparse.csr_array:
        """(descriptions, stems): 1 where the description has the stem."""
        return self.occurrences.sign()
