"""What places and sizes mean among a frame's objects.

Each function gives a `Grade`. `weights` says, from 0 to 1, how surely each object is of the kind that is spoken of, so
"the leftmost mug" is the mug with no other mug to its left. Lengths are in widths of a typical object.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wordsight.transforms.grounding.classifiers import sigmoid
from wordsight.transforms.scenes.layout import Layout, supports

DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "front": (0, -1), "back": (0, 1)}
SIZES = {"big": 1, "small": -1, "tall": 1, "short": -1, "wide": 1, "narrow": -1, "long": 1}
# People cannot order two objects that differ by less: in place, and as a share of their size.
PLACE_BLUR, SIZE_BLUR = 0.08, 0.03
LEAST_LIKELY = 1e-3  # so that one term that is wrong does not silence the others
SIDE_SLOPE = 5  # in log-odds, from one end of the candidates to the other
NEXT_TO = 1.2  # the widest gap between neighbours
WIDEST_ANGLE = np.radians(72)  # between a direction and an object that lies that way


class Grade(NamedTuple):
    scores: np.ndarray  # logs of how well each object suits the term
    holds: np.ndarray


@dataclass(frozen=True)
class Space:
    """A layout as one person sees it."""

    layout: Layout
    is_opposite: bool  # whether that person faces the camera, across the objects

    @property
    def _unit(self) -> float:
        return max(float(np.median(self.layout.widths)), 1e-6)

    @property
    def places(self) -> np.ndarray:
        """(objects, 2): to the person's right, and away from them, with the person at (0, 0)."""
        ground = self.layout.ground / self._unit
        if not self.is_opposite:
            return ground
        return (0, ground[:, 1].min() + ground[:, 1].max()) - ground

    @property
    def gaps(self) -> np.ndarray:
        """(objects, objects), from edge to edge."""
        radii = self.layout.widths / self._unit / 2
        return np.maximum(_distances(self.places) - radii - radii[:, None], 0)

    def amount(self, way: str, weights: np.ndarray) -> np.ndarray:
        """How far each object is that way, in steps that can just be told apart."""
        layout, places = self.layout, self.places
        if way in SIZES:
            bulk = (
                np.cbrt(layout.widths**2 * layout.heights)
                if layout.has_depth
                else np.sqrt(layout.widths * layout.heights)
            )
            size = {
                "tall": layout.heights,
                "short": layout.heights,
                "wide": layout.widths,
                "narrow": layout.widths,
                "long": layout.sizes,
            }
            return SIZES[way] * np.log(np.maximum(size.get(way, bulk), 1e-6)) / SIZE_BLUR
        if way in ("top", "bottom") and self._is_stacked(weights):
            along = layout.bottoms / self._unit * (1 if way == "top" else -1)
        elif way in ("near", "far"):
            along = np.linalg.norm(places, axis=1) * (1 if way == "far" else -1)
        elif way == "middle":
            # Two mugs have no middle one, so "the mug in the middle" is in the middle of everything.
            around = weights if weights.sum() > 2.5 else np.ones(len(places))
            along = -np.linalg.norm((places - around @ places / around.sum()) * (1, 0.6), axis=1)
        else:
            along = places @ DIRECTIONS[_flat(way)]
        return along / PLACE_BLUR

    def _is_stacked(self, weights: np.ndarray) -> bool:
        """Whether any of these is in a stack. If not, "top" and "above" can only mean what they do in a picture."""
        lies_on = supports(self.layout)
        return self.layout.has_depth and bool((lies_on | lies_on.T)[weights >= 0.5].any())

    def nearness(self, landmark: np.ndarray) -> np.ndarray:
        """As `amount`, towards a landmark, which is given as weights."""
        best = _best_over(-self.gaps - _distances(self.places) / 4, landmark)
        return best / PLACE_BLUR

    def side(self, way: str, weights: np.ndarray, picks_one: bool) -> Grade:
        """One object "on the left" is the leftmost of its kind. Several are those in the left half."""
        along = self.amount(way, weights) * PLACE_BLUR
        spread = max(np.ptp(along), 1)
        past_half = along - (along.min() + along.max()) / 2
        if not picks_one:
            return Grade(_log(sigmoid(past_half * 12 / spread)), past_half > -0.02 * spread)
        members = along[weights >= weights.max() / 2]
        behind = np.maximum(members.max() - along, 0) / max(np.ptp(members), 0.5)
        # The only mug is not "on the right" if it stands on the left.
        return Grade(-SIDE_SLOPE * np.minimum(behind, 1.5), (along > members.mean() + 1e-9) | (past_half > -spread / 6))

    def together(self, count: int, weights: np.ndarray) -> Grade:
        """The `count` objects of the kind that stand closest together. Groups nearly as close are graded lower."""
        apart = np.where(weights >= 0.5, _distances(self.places), np.inf)
        groups = np.argsort(apart, axis=1, kind="stable")[weights >= 0.5, :count]
        spans = np.array([apart[np.ix_(group, group)].mean() for group in groups])
        scores = np.full(len(weights), np.log(LEAST_LIKELY))
        for group, span in zip(groups, spans, strict=True):
            scores[group] = np.maximum(scores[group], 2 * (spans.min() - span))
        return Grade(scores, scores > -1)

    def relation(self, way: str, landmarks: list[np.ndarray]) -> Grade:
        """Each landmark is given as weights. It holds if it does for any object with a weight of a half or more."""
        if way == "between":
            return self._between(landmarks[0], landmarks[-1])
        if way == "middle":
            return self._amid(landmarks[0])
        if way in ("top", "bottom") and self._is_stacked(landmarks[0]):
            way = "on" if way == "top" else "under"
        scores, holds = self._pairs(way)
        if self.layout.has_depth and way not in ("on", "under"):  # what lies on a box is not behind it
            lies_on = supports(self.layout)
            holds &= ~(lies_on | lies_on.T)
        np.fill_diagonal(holds, False)
        holds = holds[:, landmarks[0] >= 0.5]
        return Grade(_best_over(scores, landmarks[0]), np.asarray(holds.all(1) if way == "far" else holds.any(1)))

    def _pairs(self, way: str) -> Grade:
        """(objects, landmarks)."""
        gaps = self.gaps
        if way in ("on", "under"):
            lies_on = supports(self.layout)
            holds = lies_on if way == "on" else lies_on.T
            return Grade(np.where(holds, 0, self._towards(_flat(way)).scores - 4 * self.layout.has_depth - 1), holds)
        if way in ("near", "far"):
            nearest = np.where(np.eye(len(gaps), dtype=bool), np.inf, gaps).min(0)
            is_near = (gaps < NEXT_TO) | (gaps <= 1.2 * nearest)
            return Grade(-2 * gaps, is_near) if way == "near" else Grade(_log(sigmoid(gaps - 2)), ~is_near)
        return self._towards(_flat(way))

    def _towards(self, way: str) -> Grade:
        """The straighter that way and the nearer, the better."""
        offsets = self.places[:, None] - self.places
        cosines = offsets @ DIRECTIONS[way] / np.maximum(_distances(self.places), 1e-9)
        return Grade(4 * (cosines - 1) - 0.8 * self.gaps, cosines > np.cos(WIDEST_ANGLE))

    def _between(self, first: np.ndarray, second: np.ndarray) -> Grade:
        apart = _distances(self.places)
        one, other = apart[:, :, None], apart[:, None, :]  # (objects, first, second)
        cosines = (one**2 + other**2 - apart**2) / np.maximum(2 * one * other, 1e-9)
        are_three = (one > 0) & (other > 0) & (apart > 0)
        scores = np.where(are_three, -3 * (cosines + 1) - 0.4 * (one + other), -np.inf)
        holds = are_three & (cosines < -0.2) & (first[:, None] >= 0.5) & (second >= 0.5)
        best = (scores + _log(first)[:, None] + _log(second)).max((1, 2))
        return Grade(np.maximum(best, 3 * np.log(LEAST_LIKELY)), holds.any((1, 2)))

    def _amid(self, group: np.ndarray) -> Grade:
        from_centre = np.linalg.norm(self.places - group @ self.places / group.sum(), axis=1)
        return Grade(-2 * from_centre, from_centre < from_centre @ group / group.sum())


def ranked(amount: np.ndarray, weights: np.ndarray, ranks: range) -> np.ndarray:
    """The chance that each object has one of these ranks, counted from 1, among the others of its kind."""
    is_ahead = weights * sigmoid(amount - amount[:, None])  # (object, other)
    np.fill_diagonal(is_ahead, 0)
    # Column k has the chance that exactly k of the others so far are ahead.
    counts = np.zeros((len(amount), min(ranks.stop - 1, len(amount))))
    counts[:, 0] = 1
    for chance in is_ahead.T[:, :, None]:
        moved = counts * chance
        counts -= moved
        counts[:, 1:] += moved[:, :-1]
    return counts[:, ranks.start - 1 :].sum(1)


def extreme(amount: np.ndarray, weights: np.ndarray, fits: np.ndarray, ranks: range) -> Grade:
    """It holds for each of two objects that tie, so that the answer is ambiguous."""
    return Grade(_log(ranked(amount, weights, ranks)), ranked(amount, fits.astype(float), ranks) > 0.2)


def comparison(amount: np.ndarray, landmark: np.ndarray) -> Grade:
    lead = amount[:, None] - amount
    return Grade(_best_over(_log(sigmoid(lead - 1)), landmark), ((lead > 1) & (landmark >= 0.5)).any(1))


def _flat(way: str) -> str:
    return {"top": "back", "on": "back", "bottom": "front", "under": "front"}.get(way, way)


def _distances(places: np.ndarray) -> np.ndarray:
    return np.linalg.norm(places[:, None] - places, axis=2)


def _best_over(scores: np.ndarray, landmark: np.ndarray) -> np.ndarray:
    """Each object's score with the landmark that serves it best, which is never itself."""
    with_doubt = scores + 1.5 * _log(landmark)
    np.fill_diagonal(with_doubt, with_doubt.min())
    return with_doubt.max(1)


def _log(chances: np.ndarray) -> np.ndarray:
    return np.log(chances + LEAST_LIKELY)
