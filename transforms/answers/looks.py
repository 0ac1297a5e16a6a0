"""How well the words of one noun phrase suit each candidate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wordsight.transforms.grounding.scoring import Candidates, Scored, Scorer
from wordsight.transforms.images.hues import SHADES, colour_shares
from wordsight.transforms.images.pixels import Pixels

COLOUR_PART = "(colour)"
# An object is not of a colour, unless the model says that it is, if a smaller share of its pixels has that colour,
# or this much less than in another object that fits.
LEAST_SHARE, FAR_LESS = 0.1, 0.3
MOST_OF_IT = 0.5
WRONG_COLOUR, PLAIN_COLOUR = -4.0, 2.5  # in log-odds
# A landmark or an excluded object is said to be there, so it is taken to be, even this far under the threshold.
BENEFIT_OF_DOUBT = 2.0
RULED_OUT = -BENEFIT_OF_DOUBT - 1  # the highest margin of a candidate that no such benefit may bring back


@dataclass(frozen=True)
class Looks:
    """`pixels` is empty for stored frames, whose colours are then left to the model."""

    scorer: Scorer
    candidates: Candidates
    pixels: Sequence[Pixels] = ()

    def __len__(self) -> int:
        return len(self.candidates.logits)

    @cached_property
    def shares(self) -> dict[str, np.ndarray]:
        """For each basic colour, how much of each candidate has it."""
        shares = np.array([colour_shares(pixels) for pixels in self.pixels]).reshape(-1, len(SHADES))
        return dict(zip(SHADES, shares.T, strict=True))

    def score(self, words: str, colours: Sequence[str] = ()) -> Scored:
        """A text encoder lets the noun outweigh a colour, so that "black cap" would fit a white one."""
        scored = self.scorer.score(words, self.candidates)
        if not (colours and self.pixels and self.scorer.reads_whole_texts):
            return scored
        is_wrong = np.all([self._lacks(colour, scored.fits) for colour in colours], axis=0)
        part = np.where(is_wrong, WRONG_COLOUR, 0)
        if len(words.split()) == len(colours) == 1:  # and it is shy of a colour alone, as in "the blue one"
            part = part + np.where(self.shares[colours[0]] >= MOST_OF_IT, PLAIN_COLOUR, 0)
        margins = np.where(is_wrong, np.minimum(scored.margins + part, RULED_OUT), scored.margins + part)
        return replace(scored, parts=scored.parts | {COLOUR_PART: part}, scores=scored.scores + part, margins=margins)

    def _lacks(self, colour: str, fits: np.ndarray) -> np.ndarray:
        """The model has the last word, since it may have learnt that a purple cabbage is called red."""
        shares = self.shares[colour]
        is_unseen = shares < max(LEAST_SHARE, FAR_LESS * shares[fits].max(initial=0))
        return is_unseen & ~self.scorer.score(colour, self.candidates).fits if is_unseen.any() else is_unseen
