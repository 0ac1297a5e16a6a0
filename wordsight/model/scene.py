"""Candidates that have been encoded, and the questions that can be asked of them."""

import numpy as np
import polars as pl

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.grounding.classifiers import sigmoid
from wordsight.transforms.grounding.phrases import Reader
from wordsight.transforms.images.pixels import Pixels

SCORED_AT_ONCE = 2048


class Scene:
    """Made by `Model.look`. `vectors` and `has_depth` have one entry for each candidate, in the order given."""

    def __init__(
        self, reader: Reader, vectors: np.ndarray, has_depth: np.ndarray, pixels: list[Pixels], encoder: str
    ) -> None:
        self.vectors, self.has_depth, self.pixels, self.encoder = vectors, has_depth, pixels, encoder
        self._reader = reader
        self._logits = np.empty((len(vectors), len(reader.classifiers)), np.float32, order="F")
        self._wordiness = np.empty(len(vectors), np.float32)
        for start in range(0, len(vectors), SCORED_AT_ONCE):
            rows = slice(start, start + SCORED_AT_ONCE)
            self._logits[rows] = logits = reader.classifiers.logits(vectors[rows], has_depth[rows])
            self._wordiness[rows] = reader.wordiness(logits)

    def __len__(self) -> int:
        return len(self.vectors)

    def resolve(self, phrase: str, top: int | None = None) -> pl.DataFrame:
        """Every candidate, or the `top` few, best first.

        `probability` sums to 1 over the scene, and `fits` says whether the candidate matches the phrase at all.
        `parts` has each word's term in the candidate's log-probability. `unknown` lists the words that the model
        does not know.
        """
        _check(top)
        read = self._reader.read(phrase)
        logits = self._logits[:, read.words]
        parts = self._reader.parts(read, logits, self._wordiness)
        scores = parts.sum(1, dtype=np.float64)
        odds = np.exp(scores - scores.max(initial=-np.inf))
        order = np.argsort(-scores, kind="stable")[:top]
        # A taught "not red" and the negation of "red" share a name, and so a field.
        named: dict[str, np.ndarray] = {}
        for word, negated, term in zip(
            self._reader.classifiers.word[read.words], read.negated, parts[order].T, strict=True
        ):
            name = f"not {word}" if negated else word
            named[name] = named[name] + term if name in named else term
        terms = pl.DataFrame([pl.Series(name, term) for name, term in named.items()])
        return pl.DataFrame(
            [
                pl.Series("index", order),
                pl.Series("probability", odds[order] / odds.sum()),
                pl.Series("fits", self._reader.fits(read, logits[order])),
                terms.to_struct("parts") if named else pl.Series("parts", [None] * len(order)),
                pl.Series("unknown", [pl.Series(read.unknown, dtype=pl.String)]).new_from_index(0, len(order)),
            ]
        )

    def describe(self, top: int = 5) -> pl.DataFrame:
        """Each candidate's likeliest words. `applies` says whether the word passes its threshold."""
        _check(top)
        classifiers, probability = self._reader.classifiers, sigmoid(self._logits)
        applies = probability >= classifiers.threshold
        # A taught word's probability is not a share of descriptions, so it is listed only where it applies.
        words = np.argsort(np.where(classifiers.taught & ~applies, 0, -probability), axis=1, kind="stable")[:, :top]
        index, words = np.repeat(np.arange(len(self)), words.shape[1]), words.ravel()
        spellings = pl.Series(classifiers.word[words].tolist(), dtype=pl.String)
        return pl.DataFrame(
            {
                "index": index,
                "word": spellings,
                "probability": probability[index, words],
                "applies": applies[index, words],
            }
        )


def _check(top: int | None) -> None:
    if top is not None and top < 1:
        raise WordsightError(f"top is {top}; expected 1 or more")
