"""The vectors of the texts that training needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordsight.transforms.text.words import Tokeniser


@dataclass(frozen=True)
class TextVectors:
    texts: list[str]
    vectors: np.ndarray  # (texts, width), each of length 1

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {text: row for row, text in enumerate(self.texts)}

    def of(self, text: str) -> np.ndarray:
        return self.vectors[self._row_of[text]]

    def of_all(self, texts: Iterable[str]) -> np.ndarray:
        return self.vectors[[self._row_of[text] for text in texts]]


def texts_needed(descriptions: Iterable[str], tokeniser: Tokeniser) -> list[str]:
    """Each description as the text encoder is given it, and each of its words alone."""
    needed = set()
    for description in set(descriptions):
        needed.add(tokeniser.asserted_text(description))
        needed.update(word.spelling for word in tokeniser.words(description))
    return sorted(needed)
