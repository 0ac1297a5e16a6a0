"""Candidates that have been encoded, and the questions that can be asked of them."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.answers.decision import Answer, decide, overall
from wordsight.transforms.answers.listener import Listener, Match, Seat
from wordsight.transforms.answers.looks import Looks
from wordsight.transforms.grounding.classifiers import sigmoid
from wordsight.transforms.grounding.scoring import NO_FIT, Scorer
from wordsight.transforms.images.pixels import Pixels
from wordsight.transforms.scenes.drawing import draw
from wordsight.transforms.scenes.frame import Frame

if TYPE_CHECKING:
    from PIL import Image

WHOLE_SCENE = (
    "image {} holds a whole scene, and not one object; use `wordsight find`, or `model.scan` and then `find`, "
    "to pick an object out of it"
)


class WholeSceneWarning(UserWarning):
    pass


class Scene:
    """Made by `Model.look` and `Model.scan`. `vectors` and `has_depth` have one entry for each candidate.

    `frame` is the one that the candidates share, if they do. `crowded` marks any that is itself a whole scene.
    """

    def __init__(
        self,
        scorer: Scorer,
        encoded: tuple[np.ndarray, np.ndarray],
        pixels: list[Pixels],
        encoder: str,
        frame: Frame | None = None,
        crowded: Sequence[bool] = (),
    ) -> None:
        self.vectors, self.has_depth = encoded
        self.pixels, self.encoder = pixels, encoder
        self.rest: list[Scene] = []  # what else was in view, if this was picked out of a larger scene
        self._scorer, self._frame = scorer, frame
        self._crowded = np.array(crowded, bool) if len(crowded) else np.zeros(len(pixels), bool)

    @cached_property
    def _looks(self) -> Looks:
        return Looks(self._scorer, self._scorer.see(self.vectors, self.has_depth), self.pixels)

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, indices: int | slice | Sequence[int] | np.ndarray) -> "Scene":
        """Some of the candidates, in their order here, for teaching. The others are then taken as counter-examples."""
        chosen = np.zeros(len(self), bool)
        chosen[list(indices) if isinstance(indices, tuple) else indices] = True
        picked = self._part(chosen)
        picked.rest = [self._part(~chosen)] if not chosen.all() else []
        return picked

    def _part(self, chosen: np.ndarray) -> "Scene":
        pixels = [self.pixels[index] for index in np.flatnonzero(chosen)]
        encoded, frame = (self.vectors[chosen], self.has_depth[chosen]), self._frame and self._frame.take(chosen)
        return Scene(self._scorer, encoded, pixels, self.encoder, frame, self._crowded[chosen].tolist())

    @property
    def masks(self) -> np.ndarray:
        """(objects, height, width) bool."""
        return self._whole_frame("masks").masks

    @property
    def objects(self) -> pl.DataFrame:
        """Each object's box in pixels. With depth, also its centre in the camera's frame and its size, in metres."""
        frame = self._whole_frame("objects")
        layout = frame.layout
        columns = {"index": np.arange(len(self)), "box": pl.Series(layout.boxes.tolist(), dtype=pl.List(pl.Int64))}
        if frame.pixels.depth is not None:
            columns |= dict(zip("xyz", layout.centres.T, strict=True)) | {"size": layout.metres}
        return pl.DataFrame(columns).fill_nan(None)

    def draw(self, answer: Answer | None = None) -> "Image.Image":
        """The frame with its objects outlined and numbered, and with the answer's marked."""
        frame = self._whole_frame("draw")
        if answer is None:
            return draw(frame, [], False, "")
        return draw(frame, answer.indices, answer.status == "found", answer.message)

    def _whole_frame(self, name: str) -> Frame:
        if self._frame is None:
            raise WordsightError(f"`{name}` needs objects in one frame, but these are separate images; use `scan`")
        return self._frame

    def find(self, phrase: str, *, speaker: Seat = "camera", listener: Seat = "camera") -> Answer:
        """Which candidate is meant: `found`, `ambiguous`, `absent` or `not_understood`, with a sentence to say.

        The speaker and the listener are each at the `camera`, or `opposite` it, across the objects.
        """
        hearer = Listener(self._looks, self._frame, speaker, listener)
        heard = hearer.hear(phrase)
        if self._warn_of_whole_scenes():
            return Answer("not_understood", [], "That picture holds several objects, so I must scan it first.")
        return decide(heard, hearer)

    def resolve(
        self, phrase: str, top: int | None = None, *, speaker: Seat = "camera", listener: Seat = "camera"
    ) -> pl.DataFrame:
        """Every candidate, or the `top` few, best first.

        `probability` sums to 1 over the scene, and `fits` says whether the candidate matches the phrase at all.
        `parts` has the terms of the candidate's log-probability. `unknown` lists the words that have no classifier.
        """
        heard = Listener(self._looks, self._frame, speaker, listener).hear(phrase)
        match = overall(heard, len(self))
        self._warn_of_whole_scenes()
        return ranking(Match(match.parts, np.where(self._crowded, NO_FIT, match.margins)), heard.unknown, top)

    def describe(self, top: int = 5) -> pl.DataFrame:
        """Each candidate's likeliest words. `applies` says whether the word passes its threshold."""
        _check(top)
        self._warn_of_whole_scenes()
        classifiers = self._scorer.classifiers
        visual = np.flatnonzero(classifiers.visual)
        probability = sigmoid(self._looks.candidates.logits[:, visual])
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

    def _warn_of_whole_scenes(self) -> bool:
        for index in np.flatnonzero(self._crowded):
            warnings.warn(WHOLE_SCENE.format(index), WholeSceneWarning, stacklevel=3)
        return bool(self._crowded.any())


def ranking(match: Match, unknown: list[str], top: int | None) -> pl.DataFrame:
    _check(top)
    scores = match.scores
    odds = np.exp(scores - scores.max(initial=-np.inf))
    order = np.argsort(-scores, kind="stable")[:top]
    terms = pl.DataFrame([pl.Series(name, term[order]) for name, term in match.parts.items()])
    unknown_words = pl.Series("unknown", [pl.Series(unknown, dtype=pl.String)])
    return pl.DataFrame(
        [
            pl.Series("index", order),
            pl.Series("probability", odds[order] / odds.sum()),
            pl.Series("fits", match.fits[order]),
            terms.to_struct("parts") if match.parts else pl.Series("parts", [None] * len(order)),
            unknown_words.new_from_index(0, len(order)),
        ]
    )


def _check(top: int | None) -> None:
    if top is not None and top < 1:
        raise WordsightError(f"top is {top}; expected 1 or more")
