"""Scores of the whole chain on labelled scenes: finding the objects, and answering requests about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from wordsight.transforms.answers.decision import Answer
from wordsight.transforms.evaluation.overlap import FOUND_F, shared_pixels
from wordsight.transforms.inputs.scene_tables import Request

WRONG_OUTCOMES = (
    "wrong_object",
    "refused",  # although what was asked for is there
    "asked_back",  # although the request is clear
    "accepted_absent",  # chose or asked back, although it should have refused
    "guessed",  # chose, although it should have asked back
    "wrong_rivals",
    "wrong_refusal",  # absent for not_understood, or the reverse
)
Labels = Sequence[int | None]  # the label of each candidate in a scene; None for one that is no labelled object


@dataclass(frozen=True)
class SceneRow:
    """How well one frame's objects were found."""

    scene: str
    labelled: int
    found: int
    false: int
    overlap_f: float | None  # None for a scene that has boxes


@dataclass(frozen=True)
class RequestRow:
    request: Request
    status: str
    labels: list[int | None]  # of the answer's objects
    message: str
    outcome: str  # "right", or one of WRONG_OUTCOMES
    missed: list[int]  # the request's labels that are not among the candidates
    top_1: bool | None  # this and `chance` are None unless one object should be found
    chance: float | None


@dataclass(frozen=True)
class FindingScores:
    labelled: int
    found: int
    false: int
    overlap_f: float | None  # the mean over the scenes that have masks
    rows: list[SceneRow]

    @classmethod
    def of(cls, rows: list[SceneRow]) -> "FindingScores":
        return cls(
            labelled=sum(row.labelled for row in rows),
            found=sum(row.found for row in rows),
            false=sum(row.false for row in rows),
            overlap_f=_mean([row.overlap_f for row in rows]),
            rows=rows,
        )


@dataclass(frozen=True)
class RequestScores:
    count: int
    right: int
    wrong: dict[str, int]  # by outcome
    for_one_object: int  # the requests over which `top_1` and `chance` are means
    top_1: float | None
    chance: float | None
    rows: list[RequestRow]

    @classmethod
    def of(cls, rows: list[RequestRow]) -> "RequestScores":
        outcomes = [row.outcome for row in rows]
        return cls(
            count=len(rows),
            right=outcomes.count("right"),
            wrong={outcome: outcomes.count(outcome) for outcome in WRONG_OUTCOMES},
            for_one_object=sum(row.top_1 is not None for row in rows),
            top_1=_mean([row.top_1 for row in rows]),
            chance=_mean([row.chance for row in rows]),
            rows=sorted(rows, key=lambda row: row.request.line),
        )


@dataclass(frozen=True)
class SceneScores:
    model: str
    scenes: int
    camera: str | None  # the file
    finding: FindingScores | None  # over the scenes whose objects were not given
    requests: RequestScores | None


def match_masks(predicted: np.ndarray, true: np.ndarray) -> dict[int, int]:
    """The index of the true mask for each predicted mask that has one, with an F of at least FOUND_F.

    Each set is (n, height, width) bool and disjoint, so no mask can reach that F with two others.
    """
    areas = predicted.sum(axis=(1, 2))[:, None] + true.sum(axis=(1, 2))
    own_f = 2 * shared_pixels(predicted, true) / np.maximum(areas, 1)
    return {int(index): int(true_index) for index, true_index in np.argwhere(own_f >= FOUND_F)}


def judge(request: Request, answer: Answer, best: int | None, candidates: Labels) -> RequestRow:
    """`best` is the index that `resolve` ranks first, if there is any candidate."""
    chosen = [candidates[index] for index in answer.indices]
    missed = [label for label in request.labels if label not in candidates]
    top_1 = chance = None
    if request.status == "found" and not request.many:
        will_do = [label in request.labels for label in candidates]
        top_1, chance = best is not None and will_do[best], fmean(will_do or [0])
    outcome = _outcome(request, answer.status, chosen)
    return RequestRow(request, answer.status, chosen, answer.message, outcome, missed, top_1, chance)


def _outcome(request: Request, status: str, chosen: Labels) -> str:
    is_refusal = status in ("absent", "not_understood")
    if request.status in ("absent", "not_understood"):
        if status == request.status:
            return "right"
        return "wrong_refusal" if is_refusal else "accepted_absent"
    if is_refusal:
        return "refused"
    if status != request.status:
        return "asked_back" if status == "ambiguous" else "guessed"
    is_all = set(chosen) == set(request.labels)
    if status == "ambiguous":
        return "right" if is_all else "wrong_rivals"
    is_any_one = len(chosen) == 1 and chosen[0] in request.labels
    return "right" if (is_all if request.many else is_any_one) else "wrong_object"


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
