"""Candidates that have been encoded, and the questions that can be asked of them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.grounding.classifiers import sigmoid
from wordsight.transforms.grounding.decision import Answer, decide
from wordsight.transforms.grounding.scoring import Scored, Scorer
from wordsight.transforms.images.pixels import Pixels


class Scene:
    """Made by `Model.look`. `vectors` and `has_depth` have one entry for each candidate, in the order given."""

    def __init__(
        self, scorer: Scorer, vectors: np.ndarray, has_depth: np.ndarray, pixels: list[Pixels], encoder: str
    ) -> None:
        self.vectors, self.has_depth, self.pixels, self.encoder = vectors, has_depth, pixels, encoder
        self.rest: list[Scene] = []  # what else was in view, if this was picked out of a larger scene
        self.candidates = scorer.see(vectors, has_depth)
        self._scorer = scorer

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, indices: int | Sequence[int]) -> "Scene":
        """Some of the candidates, for teaching. The others are then taken as counter-examples."""
        chosen = np.zeros(len(self), bool)
        chosen[np.asarray(indices, int)] = True
        picked = self._part(chosen)
        picked.rest = [self._part(~chosen)] if not chosen.all() else []
        return picked

    def _part(self, chosen: np.ndarray) -> "Scene":
        pixels = [self.pixels[index] for index in np.flatnonzero(chosen)]
        return Scene(self._scorer, self.vectors[chosen], self.has_depth[chosen], pixels, self.encoder)

    def find(self, phrase: str) -> Answer:
        """Which candidate is meant: `found`, `ambiguous`, `absent` or `not_understood`, with a sentence to say."""
        return decide(self._scorer.score(phrase, self.candidates))

    def resolve(self, phrase: str, top: int | None = None) -> pl.DataFrame:
        """Every candidate, or the `top` few, best first.

        `probability` sums to 1 over the scene, and `fits` says whether the candidate matches the phrase at all.
        `parts` has the terms of the candidate's log-probability. `unknown` lists the words that have no classifier.
        """
        return ranking(self._scorer.score(phrase, self.candidates), top)

    def describe(self, top: int = 5) -> pl.DataFrame:
        """Each candidate's likeliest words. `applies` says whether the word passes its threshold."""
        _check(top)
        classifiers = self._scorer.classifiers
        visual = np.flatnonzero(classifiers.visual)
        probability = sigmoid(self.candidates.logits[:, visual])
        applies = probability >= classifiers.threshold[visual]
        # A taught word's probability is not a share of descriptions, so it is listed only where it applies.
        merit = np.where(classifiers.taught[visual] & ~applies, 0, probability)
        likeliest = np.argsort(-merit, axis=1, kind="stable")[:, :top]  # (candidates, top)
        index, columns = np.repeat(np.arange(len(self)), likeliest.shape[1]), likeliest.ravel()
        return pl.DataFrame(
            {
                "index": index,
                "word": pl.Series(classifiers.word[visual[columns]].tolist(), dtype=pl.String),
                "probability": probability[index, columns],
                "applies": applies[index, columns],
            }
        )


def ranking(scored: Scored, top: int | None) -> pl.DataFrame:
    _check(top)
    odds = np.exp(scored.scores - scored.scores.max(initial=-np.inf))
    order = np.argsort(-scored.scores, kind="stable")[:top]
    terms = pl.DataFrame([pl.Series(name, term[order]) for name, term in scored.parts.items()])
    unknown = pl.Series("unknown", [pl.Series(scored.phrase.unknown, dtype=pl.String)])
    return pl.DataFrame(
        [
            pl.Series("index", order),
            pl.Series("probability", odds[order] / odds.sum()),
            pl.Series("fits", scored.fits[order]),
            terms.to_struct("parts") if scored.parts else pl.Series("parts", [None] * len(order)),
            unknown.new_from_index(0, len(order)),
        ]
    )


def _check(top: int | None) -> None:
    if top is not None and top < 1:
        raise WordsightError(f"top is {top}; expected 1 or more")
