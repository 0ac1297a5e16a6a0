"""Scoring for a model with a text encoder, which knows every word.

Three kinds of evidence are blended: the trained words, the likeness of the whole text to the image, and the training
objects that the candidate resembles. One set of weights serves where much training data stands behind the phrase
and the candidate, and another, close to zero-shot, where little does.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from wordsight.schemas.blend import Blend, Weights
from wordsight.transforms.grounding.classifiers import Classifiers, log_sigmoid, sigmoid
from wordsight.transforms.grounding.memory import Memory
from wordsight.transforms.grounding.phrases import Phrase
from wordsight.transforms.grounding.scoring import NO_FIT, SURE, Candidates, Scorer
from wordsight.transforms.text.words import Tokeniser

# Turns a cosine between a text and an image into SigLIP's log-odds, and centres it on a weak match.
TEXT_SCALE, TEXT_CENTRE = 112.0, 10.0
# The same for a candidate's cosine to the nearest training object.
IMAGE_SCALE, IMAGE_CENTRE = 10.0, 8.0
# A word that this many descriptions use has half of the full support.
HALF_SUPPORT = 10
# A word that fewer use says too little to vouch for a candidate, so the text must do that alone.
FEWEST_TO_VOUCH = 3
# Beside a taught word, others only rule out a candidate that they suit this much less than usual, in log-odds.
CONTRADICTION = -2.0

TEXT_PART, MEMORY_PART = "(text)", "(similar objects)"  # no word has brackets


@dataclass(frozen=True)
class Evidence:
    """For one phrase. Each array has an entry or a row for each candidate."""

    words: np.ndarray  # (candidates, wanted words): how much likelier than usual each is to be said, as a log
    text: np.ndarray
    memory: np.ndarray
    image_support: np.ndarray
    phrase_support: float  # from 0 to 1, by its rarest word
    known_share: float  # of its wanted words. Nothing that was learnt stands behind the others.
    is_vouched_for: bool


class OpenScorer(Scorer):
    """`embed` gives a text's unit vector."""

    reads_whole_texts = True

    def __init__(
        self,
        classifiers: Classifiers,
        tokeniser: Tokeniser,
        memory: Memory,
        blend: Blend,
        embed: Callable[[str], np.ndarray],
    ) -> None:
        super().__init__(classifiers, tokeniser)
        self.memory, self.blend, self.embed = memory, blend, embed
        shares = classifiers.descriptions / blend.descriptions
        self._usual = np.log(shares) - np.log1p(shares[~classifiers.taught].sum())

    def see(self, vectors: np.ndarray, has_depth: np.ndarray) -> Candidates:
        looks = np.ascontiguousarray(vectors[:, : self.memory.look.shape[1]])  # the colour block comes first
        return replace(super().see(vectors, has_depth), looks=looks, neighbours=self.memory.neighbours(looks))

    def evidence(self, phrase: Phrase, candidates: Candidates) -> Evidence:
        assert candidates.neighbours is not None
        text = self.embed(phrase.text)
        rarest = 0 if phrase.unknown_wanted or not phrase.wanted else self.classifiers.descriptions[phrase.wanted].min()
        return Evidence(
            words=self._lifts(phrase, candidates),
            text=self._likeness(text, candidates),
            memory=self.memory.recall(text, candidates.neighbours),
            image_support=IMAGE_SCALE * candidates.neighbours.nearest - IMAGE_CENTRE,
            phrase_support=float(rarest / (rarest + HALF_SUPPORT)),
            known_share=len(phrase.wanted) / max(len(phrase.wanted) + len(phrase.unknown_wanted), 1),
            is_vouched_for=bool(rarest >= FEWEST_TO_VOUCH),
        )

    def weigh(self, phrase: Phrase, evidence: Evidence, blend: Blend) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The parts of the score, and the confidence that is compared with the threshold."""
        familiar, novel, gate = blend.familiar, blend.novel, blend.trust
        trust = sigmoid(gate.image * evidence.image_support + gate.phrase * evidence.phrase_support + gate.bias)
        trust *= evidence.known_share

        def blended(name: str) -> np.ndarray:
            return trust * getattr(familiar, name) + (1 - trust) * getattr(novel, name)

        parts = self._named(phrase.wanted, blended("words")[:, None] * evidence.words)
        parts[TEXT_PART] = blended("text") * evidence.text + blended("bias")
        parts[MEMORY_PART] = blended("memory") * evidence.memory
        score = np.sum(list(parts.values()), axis=0)
        # "The red violin" must not fit a red ball on the strength of "red".
        return parts, score if evidence.is_vouched_for else np.minimum(score, _by_text(novel, evidence.text))

    def _understands(self, phrase: Phrase) -> bool:
        return phrase.wants_something

    def _judge_wanted(self, phrase: Phrase, candidates: Candidates) -> tuple[dict[str, np.ndarray], np.ndarray]:
        if phrase.taught:
            # The encoder has never seen "my mug", so only classifiers can speak.
            lifts = self._lifts(phrase, candidates)
            parts = self._named(phrase.wanted, lifts) | self._named(
                phrase.taught, self._margins(phrase.taught, candidates)
            )
            uncontradicted = (lifts - CONTRADICTION).min(1, initial=SURE)
            return parts, np.minimum(self._weakest(phrase.taught, candidates), uncontradicted)
        if not phrase.wants_something:
            return {}, np.full(len(candidates.logits), NO_FIT)
        parts, confidence = self.weigh(phrase, self.evidence(phrase, candidates), self.blend)
        return parts, confidence - self.blend.threshold

    def _denials(self, phrase: Phrase, candidates: Candidates) -> dict[str, np.ndarray]:
        margins = super()._denials(phrase, candidates)
        for word in phrase.unknown_denied:
            likeness = self._likeness(self.embed(word), candidates)
            margins[word] = _by_text(self.blend.novel, likeness) - self.blend.threshold
        return margins

    def _lifts(self, phrase: Phrase, candidates: Candidates) -> np.ndarray:
        """Words in one phrase repeat each other, so together they count as the square root of their number."""
        shares = log_sigmoid(candidates.logits[:, phrase.wanted]) - candidates.wordiness[:, None]
        count = len(phrase.wanted) + len(phrase.unknown_wanted)
        return (shares - self._usual[phrase.wanted]) / np.sqrt(max(count, 1))

    def _likeness(self, text: np.ndarray, candidates: Candidates) -> np.ndarray:
        assert candidates.looks is not None
        return TEXT_SCALE * (candidates.looks @ text) - TEXT_CENTRE


def _by_text(weights: Weights, likeness: np.ndarray) -> np.ndarray:
    return weights.text * likeness + weights.bias
