"""How well a phrase suits each candidate, and whether it fits. `resolve`, `find` and the evaluation all come here."""

from dataclasses import dataclass

import numpy as np

from wordsight.transforms.grounding.classifiers import Classifiers, log_sigmoid, logit, sigmoid
from wordsight.transforms.grounding.memory import Neighbours
from wordsight.transforms.grounding.phrases import Phrase, Reader
from wordsight.transforms.text.words import Tokeniser

SCORED_AT_ONCE = 2048
# How far below their thresholds a phrase's words may fall in all, in log-odds for each word after the first, and fit.
SLACK = 0.5


@dataclass(frozen=True)
class Candidates:
    """What is worked out once for some images, whatever is then asked of them."""

    logits: np.ndarray  # (candidates, words), stored word by word
    wordiness: np.ndarray  # the log of how many words people would use for each
    looks: np.ndarray | None = None  # (candidates, width): unit vectors in the space of texts
    neighbours: Neighbours | None = None


@dataclass(frozen=True)
class Scored:
    """Each array has an entry for each candidate."""

    phrase: Phrase
    parts: dict[str, np.ndarray]  # the terms of the score, by name
    scores: np.ndarray  # their sum: a log-probability, but for a constant
    fits: np.ndarray
    is_understood: bool


class Scorer:
    """For a model that knows only the words that it was trained on or taught."""

    def __init__(self, classifiers: Classifiers, tokeniser: Tokeniser) -> None:
        self.classifiers = classifiers
        self.reader = Reader(classifiers, tokeniser)
        self.cutoffs = logit(classifiers.threshold)

    def see(self, vectors: np.ndarray, has_depth: np.ndarray) -> Candidates:
        logits = np.empty((len(vectors), len(self.classifiers)), np.float32, order="F")
        wordiness = np.empty(len(vectors), np.float32)
        is_trained = (~self.classifiers.taught).astype(np.float32)
        for start in range(0, len(vectors), SCORED_AT_ONCE):
            rows = slice(start, start + SCORED_AT_ONCE)
            logits[rows] = block = self.classifiers.logits(vectors[rows], has_depth[rows])
            wordiness[rows] = np.log1p(sigmoid(block) @ is_trained)
        return Candidates(logits, wordiness)

    def score(self, text: str, candidates: Candidates) -> Scored:
        phrase = self.reader.read(text)
        parts, fits = self._judge_wanted(phrase, candidates)
        for name, margin in self._denials(phrase, candidates).items():
            # A taught "not red" and the negation of "red" share a name, and so a part.
            parts[f"not {name}"] = parts.get(f"not {name}", 0) + log_sigmoid(-2 * margin)
            fits = fits & (margin < 0)
        is_understood = self._understands(phrase)
        scores = sum(parts.values(), np.zeros(len(fits)))
        return Scored(phrase, parts, scores, fits & is_understood, is_understood)

    def _understands(self, phrase: Phrase) -> bool:
        """A word that it does not know might be the one that matters. A request that only forbids asks for nothing."""
        return phrase.wants_something and not (phrase.unknown_wanted or phrase.unknown_denied)

    def _judge_wanted(self, phrase: Phrase, candidates: Candidates) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """A word's term is the log of its share of what people would say of the candidate."""
        words = phrase.wanted + phrase.taught
        terms = log_sigmoid(candidates.logits[:, words]) - candidates.wordiness[:, None]
        shortfall = np.maximum(-self._margins(phrase.wanted, candidates), 0).sum(1)
        fits = shortfall <= SLACK * max(len(words) - 1, 0)
        return self._named(words, terms), fits & self._pass_all(phrase.taught, candidates)

    def _denials(self, phrase: Phrase, candidates: Candidates) -> dict[str, np.ndarray]:
        """How far each denied word is over its threshold, in log-odds."""
        return self._named(phrase.denied, self._margins(phrase.denied, candidates))

    def _margins(self, words: list[int], candidates: Candidates) -> np.ndarray:
        return candidates.logits[:, words] - self.cutoffs[words]

    def _pass_all(self, words: list[int], candidates: Candidates) -> np.ndarray:
        return self._margins(words, candidates).min(1, initial=0) >= 0

    def _named(self, words: list[int], columns: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.classifiers.word[words], columns.T, strict=True))
