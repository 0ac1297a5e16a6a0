"""Which candidates a request's noun phrases mean: by their looks, less what is ruled out, and then by their places."""

from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import numpy as np

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.answers.looks import BENEFIT_OF_DOUBT, RULED_OUT, Looks
from wordsight.transforms.grounding.classifiers import log_sigmoid
from wordsight.transforms.grounding.scoring import CLEAR_LEAD, NO_FIT, SURE, contenders, denied
from wordsight.transforms.requests.parser import parse
from wordsight.transforms.requests.tree import Referent, Request, Term
from wordsight.transforms.scenes import space
from wordsight.transforms.scenes.frame import Frame
from wordsight.transforms.scenes.space import Grade, Space

Seat = Literal["camera", "opposite"]
LEVEL_PART = "(same kind)"
# A candidate that fits by less than the first, and trails the best by the second, is not one of the kind.
BARELY, FAR_BEHIND = 1.0, 2.5
FORBIDDEN = -30.0  # a margin that ranks an object last, however badly the others fit


@dataclass(frozen=True)
class Match:
    """Each array has an entry for each candidate."""

    parts: dict[str, np.ndarray]  # the terms of the score, by name
    margins: np.ndarray  # by their looks; below 0 for those that do not fit for any reason
    is_placed: bool = False  # whether places chose among them

    @property
    def scores(self) -> np.ndarray:
        return sum(self.parts.values(), np.zeros(len(self.margins)))

    @property
    def fits(self) -> np.ndarray:
        return self.margins >= 0

    @property
    def rivals(self) -> np.ndarray:
        return contenders(self.scores, np.minimum(self.margins, 0) if self.is_placed else self.margins)

    def narrowed(self, name: str, grade: Grade) -> "Match":
        margins = np.where(grade.holds, self.margins, np.minimum(self.margins, RULED_OUT))
        return replace(self, parts=self.parts | {name: self.parts.get(name, 0) + grade.scores}, margins=margins)

    def levelled(self) -> "Match":
        """All the mugs count alike as mugs, so that the left one is not passed over for a plainer one."""
        if self.is_placed:
            return self
        cut = min(-0.5, self.margins.max() - 1.5)
        return replace(
            self, parts=self.parts | {LEVEL_PART: log_sigmoid(3 * (self.margins - cut)) - self.scores}, is_placed=True
        )

    @property
    def weights(self) -> np.ndarray:
        scores = self.levelled().scores
        return np.exp(scores - scores.max())


@dataclass
class Heard:
    """A request, and what the scene makes of it."""

    request: Request
    matches: list[Match] = field(default_factory=list)  # one for each target
    unknown: list[str] = field(default_factory=list)  # words with no classifier
    unreadable: list[str] = field(default_factory=list)  # those that the model cannot do without
    unseen: list[str] = field(default_factory=list)  # landmarks that are not there
    lacks_layout: bool = False

    @property
    def is_understood(self) -> bool:
        return bool(self.matches) and not (self.request.unread or self.unreadable or self.lacks_layout)


class Listener:
    """Hears one request. `frame` is None for candidates that do not share a frame."""

    def __init__(self, looks: Looks, frame: Frame | None, speaker: Seat = "camera", listener: Seat = "camera") -> None:
        for name, seat in (("speaker", speaker), ("listener", listener)):
            if seat not in get_args(Seat):
                raise WordsightError(f'{name} is {seat!r}; expected "camera" or "opposite"')
        self.looks, self.frame = looks, frame
        self._speaker, self._listener = speaker, listener
        self._heard = Heard(Request([]))

    def space(self, is_speakers: bool = False) -> Space:
        assert self.frame is not None
        return Space(self.frame.layout, (self._speaker if is_speakers else self._listener) == "opposite")

    def hear(self, text: str) -> Heard:
        if not isinstance(text, str):
            raise WordsightError(f"the request is a {type(text).__name__}; expected text")
        reader = self.looks.scorer.reader
        request = parse(reader.tokeniser.fold(text), reader.tokeniser.language, reader.taught_spans)
        self._heard = heard = Heard(request)
        heard.matches = [self._match(target) for target in request.targets]
        heard.unknown = list(dict.fromkeys(heard.unknown))
        return heard

    def _match(self, referent: Referent, within: Match | None = None, is_excluded: bool = False) -> Match:
        match = self._by_looks(referent)
        if self.looks.pixels and not is_excluded:  # beside a plain mug, a bowl that might be one is not "the left mug"
            is_doubtful = match.fits & (match.margins < min(BARELY, match.margins.max() - FAR_BEHIND))
            match = replace(match, margins=np.where(is_doubtful, NO_FIT, match.margins))
        if referent.among:
            within = self._group(replace(referent.among, number="all"))
        if within and len(self.looks):
            match = match.narrowed("(among)", Grade(np.log(within.weights + space.LEAST_LIKELY), within.fits))
            match = replace(match, margins=np.minimum(match.margins, np.where(within.fits, SURE, within.margins)))
        kind = match
        for excluded in referent.excluded:
            grade = self._exclusion(excluded, kind, referent)
            match = match.narrowed(f"not {_name(excluded)}", grade)
            match = replace(match, margins=np.where(grade.holds, match.margins, FORBIDDEN))
        if referent.terms and self.frame is None:
            self._heard.lacks_layout = True
        elif referent.terms and len(self.looks):
            match = self._placed(referent, match.levelled())
        return match

    def _placed(self, referent: Referent, match: Match) -> Match:
        spare = 0 if match.fits.any() else BENEFIT_OF_DOUBT
        for term in sorted(referent.terms, key=_order):
            grade = self._place(term, referent, match)
            match = match.narrowed(f"({term.said})", grade)
            if term.kind == "relation" and not match.fits.any() and grade.holds.any():
                # Only a few objects stand there, so the same risk of a false fit allows a lower threshold.
                leeway = min(-np.log(grade.holds.mean()), spare)
                match, spare = replace(match, margins=match.margins + leeway), spare - leeway
        return match

    def _group(self, referent: Referent) -> Match:
        """For "the three blue blocks", when more fit: the three that stand closest together."""
        match = self._match(referent)
        can_group = self.frame and len(self.looks)
        if not (can_group and referent.count) or np.count_nonzero(match.weights >= 0.5) <= referent.count:
            return match
        return match.narrowed("(together)", self.space().together(referent.count, match.weights))

    def _by_looks(self, referent: Referent) -> Match:
        if not referent.words:
            return Match({}, np.full(len(self.looks), SURE))
        scored = self.looks.score(referent.words, referent.colours)
        self._heard.unknown += scored.phrase.unknown
        if not scored.is_understood:
            self._heard.unreadable += scored.phrase.unknown_wanted + scored.phrase.unknown_denied or [""]
        return Match(scored.parts, scored.margins)

    def _exclusion(self, excluded: Referent, kind: Match, target: Referent) -> Grade:
        """`kind` is how the candidates suit the target's own words."""
        is_of_that_kind = excluded.refers_back or not excluded.words  # "the bowl, but not the left one"
        match = self._match(excluded, kind if is_of_that_kind and excluded.terms else None, is_excluded=True)
        is_out = match.fits
        if excluded.number == "one" and excluded.is_named and len(self.looks):
            # "The blue mug, not the red mug" must not lose the blue one for being a mug.
            suits_target_better = kind.margins > match.margins + CLEAR_LEAD if target.words else False
            is_out = match.rivals if match.is_placed else match.rivals | (match.fits & ~np.asarray(suits_target_better))
            if not is_out.any():
                is_out = self._likeliest(match) & ~np.asarray(suits_target_better)
            # In "a bowl, but not the big one" one is forbidden, and if none looks big it could be any. And a guess
            # will not do for "everything but the can", which takes the can if the guess is wrong.
            is_unseen = excluded.refers_back and target.number != "one" and not is_out.any()
            if is_unseen or (target.number == "all" and is_out.any() and not match.fits.any()):
                self._heard.unseen.append(_name(excluded) + " one" * excluded.refers_back)
                is_out = np.ones_like(is_out)
        margins = np.where(is_out, np.maximum(match.margins, CLEAR_LEAD), np.minimum(match.margins, NO_FIT))
        return Grade(denied(margins), ~is_out)

    def _place(self, term: Term, referent: Referent, so_far: Match) -> Grade:
        seen, weights = self.space(term.is_speakers), so_far.weights
        landmarks = [self._landmark(landmark, term.way == "between") for landmark in term.landmarks]
        is_landmark = _ruled_out_as_landmarks(term, referent, [its for its, _ in landmarks], len(weights))
        if term.kind == "side":
            is_last_word = referent.number == "one" and all(each.kind != "extreme" for each in referent.terms)
            grade = seen.side(term.way, weights, is_last_word)
        elif term.kind == "relation":
            grade = seen.relation(term.way, [its_weights for its_weights, _ in landmarks])
        elif term.kind == "comparison":
            grade = space.comparison(seen.amount(term.way, weights), landmarks[0][0])
        else:
            towards = landmarks[0][0] if landmarks else None
            grade = self._extreme(term, referent, weights * ~is_landmark, so_far.fits & ~is_landmark, towards)
        scores = np.where(is_landmark, np.log(space.LEAST_LIKELY), grade.scores)
        return Grade(scores, grade.holds & ~is_landmark & all(is_seen for _, is_seen in landmarks))

    def _extreme(
        self, term: Term, referent: Referent, weights: np.ndarray, fits: np.ndarray, landmark: np.ndarray | None
    ) -> Grade:
        seen = self.space(term.is_speakers)
        if landmark is None:
            amount = seen.amount(term.way, weights)
        else:
            amount = seen.nearness(landmark) * (1 if term.way == "near" else -1)
        if referent.number == "all" and not referent.count:  # "the bigger bowls"
            above_average = amount - weights @ amount / (weights.sum() + space.LEAST_LIKELY**2)
            return Grade(log_sigmoid(above_average), above_average >= 0)
        # A near miss counts too, or the only box that fits would be both the bigger and the smaller.
        counted = fits | (weights >= 0.5) if fits.any() else fits
        return space.extreme(amount, weights, counted, range(term.rank, term.rank + (referent.count or 1)))

    def _landmark(self, landmark: Referent, is_spread: bool) -> tuple[np.ndarray, bool]:
        """Its weights, and whether it is there at all. `is_spread` says that several of it need not stand together."""
        match = self._match(landmark) if is_spread else self._group(landmark)
        is_seen = bool(match.fits.any() or self._likeliest(match).any())
        if not is_seen:
            self._heard.unseen.append(_name(landmark))
        return match.weights, is_seen

    def _likeliest(self, match: Match) -> np.ndarray:
        return (match.margins == match.margins.max()) & (match.margins > -BENEFIT_OF_DOUBT)


def _ruled_out_as_landmarks(term: Term, referent: Referent, weights: list[np.ndarray], count: int) -> np.ndarray:
    """Nothing is farther from the mugs, or smaller than the mug, by being one of them."""
    is_landmark = np.zeros(count, bool)
    if term.kind == "relation" and term.way != "far":  # "the block next to a blue block" may be blue too
        return is_landmark
    for landmark, its_weights in zip(term.landmarks, weights, strict=True):
        is_one = its_weights >= 0.5
        if not referent.noun or landmark.noun != referent.noun or np.count_nonzero(is_one) == 1:
            is_landmark |= is_one
    return is_landmark


def _order(term: Term) -> int:
    """ "The nearest mug on the left" is the nearest of those on the left."""
    return ("relation", "comparison", "side", "extreme").index(term.kind)


def _name(referent: Referent) -> str:
    return " ".join([referent.words, *(term.said for term in referent.terms)]).strip() or "it"
