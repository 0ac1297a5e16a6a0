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
# Margins: of a candidate that nothing speaks against, and the most for one that is ruled out.
SURE, NO_FIT = 5.0, -1.0
# A candidate that fits is a rival to the best unless it scores this much lower, in log-odds.
CLEAR_LEAD = 1.0
# So is one with this margin and half of the best one's, since two plain bowls are both "the bowl".
PLAIN_FIT = 2.0


def contenders(scores: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Which candidates fit and are not clearly behind the best that does. The last axis is the candidates'."""
    fits = margins >= 0
    best = np.where(fits, scores, -np.inf).max(-1, keepdims=True, initial=-np.inf)
    is_plain = (margins >= PLAIN_FIT) & (2 * margins >= margins.max(-1, keepdims=True, initial=0))
    return fits & ((scores > best - CLEAR_LEAD) | is_plain)


def denied(margins: np.ndarray) -> np.ndarray:
    """The term of a score for something that must not fit."""
    return log_sigmoid(-2 * margins)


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
    margins: np.ndarray  # how far each is over the threshold for fitting, in log-odds
    is_understood: bool

    @property
    def fits(self) -> np.ndarray:
        return self.margins >= 0


class Scorer:
    """For a model that knows only the words that it was trained on or taught."""

    reads_whole_texts = False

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
        parts, margins = self._judge_wanted(phrase, candidates)
        for name, denial in self._denials(phrase, candidates).items():
            # A taught "not red" and the negation of "red" share a name, and so a part.
            parts[f"not {name}"] = parts.get(f"not {name}", 0) + denied(denial)
            margins = np.where(denial >= 0, np.minimum(margins, NO_FIT - denial), margins)
        is_understood = self._understands(phrase)
        scores = sum(parts.values(), np.zeros(len(margins)))
        return Scored(phrase, parts, scores, margins if is_understood else np.minimum(margins, NO_FIT), is_understood)

    def _understands(self, phrase: Phrase) -> bool:
        """A word that it does not know might be the one that matters. A request that only forbids asks for nothing."""
        return phrase.wants_something and not (phrase.unknown_wanted or phrase.unknown_denied)

    def _judge_wanted(self, phrase: Phrase, candidates: Candidates) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The parts and the margins. A word's part is the log of its share of what people would say."""
        words = phrase.wanted + phrase.taught
        terms = log_sigmoid(candidates.logits[:, words]) - candidates.wordiness[:, None]
        each = self._margins(phrase.wanted, candidates)
        shortfall = np.maximum(-each, 0).sum(1)
        together = np.where(shortfall > 0, -shortfall, each.min(1, initial=SURE)) + SLACK * max(len(words) - 1, 0)
        return self._named(words, terms), np.minimum(together, self._weakest(phrase.taught, candidates))

    def _denials(self, phrase: Phrase, candidates: Candidates) -> dict[str, np.ndarray]:
        """How far each denied word is over its threshold, in log-odds."""
        return self._named(phrase.denied, self._margins(phrase.denied, candidates))

    def _margins(self, words: list[int], candidates: Candidates) -> np.ndarray:
        return candidates.logits[:, words] - self.cutoffs[words]

    def _weakest(self, words: list[int], candidates: Candidates) -> np.ndarray:
        return self._margins(words, candidates).min(1, initial=SURE)

    def _named(self, words: list[int], columns: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.classifiers.word[words], columns.T, strict=True))
