"""How well a phrase suits each candidate. `resolve`, `search` and the evaluation all score through here."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from rapidfuzz import fuzz, process

from wordsight.transforms.grounding.classifiers import Classifiers, log_sigmoid, logit, sigmoid
from wordsight.transforms.text.languages import language
from wordsight.transforms.text.taught import TaughtPhrases
from wordsight.transforms.text.words import Tokeniser

# A word this long that is this like a known one (in percent) is read as a misspelling of it.
SHORTEST_GUESS, LIKENESS = 5, 80
# How far below their thresholds a phrase's words may fall in all, in log-odds for each word, and still fit.
SLACK = 0.5


@dataclass(frozen=True)
class Phrase:
    words: list[int]  # rows of the classifiers, each once
    negated: np.ndarray  # for each of those
    unknown: list[str]  # as typed; those read as misspellings are among them
    sure: np.ndarray  # for each word, whether it was known as typed


class Reader:
    """Reads phrases with one vocabulary, and scores them."""

    def __init__(self, classifiers: Classifiers, tokeniser: Tokeniser) -> None:
        self.classifiers, self.tokeniser = classifiers, tokeniser
        self.rows = {classifiers.stem[row]: int(row) for row in np.flatnonzero(~classifiers.taught)}
        self._taught_rows = {classifiers.word[row]: int(row) for row in np.flatnonzero(classifiers.taught)}
        self._taught = None
        if self._taught_rows:
            trained = set(classifiers.word[~classifiers.taught])
            self._taught = TaughtPhrases(self._taught_rows, tokeniser.fold, tokeniser.stem, trained)
        self.cutoffs = logit(classifiers.threshold)
        self._by_initial = defaultdict(list)
        for stem in classifiers.stem[~classifiers.taught]:
            self._by_initial[stem[0]].append(stem)

    def read(self, text: str) -> Phrase:
        negated: dict[int, bool] = {}
        unknown, sure = [], set()
        for word in self.tokeniser.words(text, self.rows, self._taught):
            row = (self._taught_rows if word.taught else self.rows).get(word.stem)
            sure.add(row)
            if row is None and word.spelling not in language(self.tokeniser.language).doubtful:
                unknown.append(word.spelling)
                row = self._guess(word.stem) if len(word.spelling) >= SHORTEST_GUESS else None
            if row is not None:  # in "the apple, not the green apple", the apple is still wanted
                negated[row] = negated.get(row, True) and word.negated
        flags = np.array([(no, row in sure) for row, no in negated.items()], bool).reshape(-1, 2).T
        return Phrase(list(negated), flags[0], list(dict.fromkeys(unknown)), flags[1])

    def _guess(self, stem: str) -> int | None:
        found = process.extractOne(stem, self._by_initial.get(stem[0], ()), scorer=fuzz.ratio, score_cutoff=LIKENESS)
        return self.rows[found[0]] if found else None

    def wordiness(self, logits: np.ndarray) -> np.ndarray:
        """The log of how many words people would use for each candidate, given the logits of all words."""
        return np.log1p(sigmoid(logits) @ (~self.classifiers.taught).astype(logits.dtype))

    def parts(self, phrase: Phrase, logits: np.ndarray, wordiness: np.ndarray) -> np.ndarray:
        """Each word's term in each candidate's score, given the logits of the phrase's words: (candidates, words).

        A word's term is the log of its share of what people would say of the candidate.
        A negated word's is the log-probability that the candidate is under the word's threshold.
        """
        parts = log_sigmoid(logits) - wordiness[:, None]
        if phrase.negated.any():
            parts = np.where(phrase.negated, log_sigmoid(2 * (self.cutoffs[phrase.words] - logits)), parts)
        return parts

    def fits(self, phrase: Phrase, logits: np.ndarray) -> np.ndarray:
        """Whether each candidate matches at all, given the logits of the phrase's words."""
        margins = logits - self.cutoffs[phrase.words]
        wanted = phrase.sure & ~phrase.negated
        shortfall = np.maximum(-margins[:, wanted], 0).sum(1)
        denied = (margins[:, phrase.sure & phrase.negated] >= 0).any(1)
        return phrase.sure.any() & ~denied & (shortfall <= SLACK * max(wanted.sum() - 1, 0))
