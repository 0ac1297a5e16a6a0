"""Reading a phrase with one vocabulary."""

from dataclasses import dataclass

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import DamerauLevenshtein

from wordsight.transforms.grounding.classifiers import Classifiers
from wordsight.transforms.text.languages import language
from wordsight.transforms.text.taught import TaughtPhrases
from wordsight.transforms.text.words import Tokeniser

# A word this long that is one slip from a known word is a misspelling of it. A shorter one may well be another word.
SHORTEST_MISSPELLING = 7


@dataclass(frozen=True)
class Phrase:
    """Words are rows of the classifiers, each once."""

    wanted: list[int]  # trained words that should suit the object
    taught: list[int]  # taught words that should
    denied: list[int]  # words of either kind that should not
    unknown_wanted: list[str]  # words with no classifier, as they were typed
    unknown_denied: list[str]
    misspelt: list[str]  # words that were read as a known one
    text: str  # what the text encoder is given: the phrase without what it denies

    @property
    def unknown(self) -> list[str]:
        return [*self.unknown_wanted, *self.unknown_denied, *self.misspelt]

    @property
    def wants_something(self) -> bool:
        return bool(self.wanted or self.taught or self.unknown_wanted)


class Reader:
    def __init__(self, classifiers: Classifiers, tokeniser: Tokeniser) -> None:
        self.classifiers, self.tokeniser = classifiers, tokeniser
        trained = np.flatnonzero(~classifiers.taught)
        # A version from 0.1.0 may have two spellings of one stem, such as "gray" and "grey". The commoner serves both.
        rarest_first = trained[np.argsort(classifiers.descriptions[trained], kind="stable")].tolist()
        self.rows = {tokeniser.stem(classifiers.word[row]): row for row in rarest_first}
        self._spellings = {row: classifiers.word[row] for row in reversed(rarest_first)}
        self._taught_rows = {classifiers.word[row]: row for row in np.flatnonzero(classifiers.taught).tolist()}
        self._taught = None
        if self._taught_rows:
            known = set(self._spellings.values())
            self._taught = TaughtPhrases(self._taught_rows, tokeniser.fold, tokeniser.stem, known)

    def read(self, text: str) -> Phrase:
        is_denied: dict[int | str, bool] = {}  # by row, or by the spelling of a word that has none
        misspelt = []
        for word in self.tokeniser.words(text, self.rows, self._taught):
            row = (self._taught_rows if word.taught else self.rows).get(word.stem)
            if row is None and word.spelling in language(self.tokeniser.language).doubtful:
                continue
            if row is None and (row := self._correction(word.spelling)) is not None:
                misspelt.append(word.spelling)
            key = word.spelling if row is None else row
            # In "the apple, not the green apple", the apple is still wanted.
            is_denied[key] = is_denied.get(key, True) and word.negated

        wanted = [key for key, denied in is_denied.items() if not denied]
        denied = [key for key, denied in is_denied.items() if denied]
        return Phrase(
            wanted=[key for key in wanted if isinstance(key, int) and not self.classifiers.taught[key]],
            taught=[key for key in wanted if isinstance(key, int) and self.classifiers.taught[key]],
            denied=[key for key in denied if isinstance(key, int)],
            unknown_wanted=[key for key in wanted if isinstance(key, str)],
            unknown_denied=[key for key in denied if isinstance(key, str)],
            misspelt=list(dict.fromkeys(misspelt)),
            text=self.tokeniser.asserted_text(text, self._taught),
        )

    def taught_spans(self, folded: str, idioms: list[range]) -> list[range]:
        """Where taught phrases stand in a lower-case text, unless as parts of the fixed expressions at `idioms`."""
        mentions = self._taught.mentions(folded, idioms, lambda word: False) if self._taught else []
        return [range(mention.start, mention.end) for mention in mentions]

    def _correction(self, spelling: str) -> int | None:
        if len(spelling) < SHORTEST_MISSPELLING:
            return None
        found = process.extractOne(spelling, self._spellings, scorer=DamerauLevenshtein.distance, score_cutoff=1)
        if found is None:
            return None
        _, _, row = found
        return row
