"""The overall scores that each protocol gives."""

from typing import Literal

from pydantic import BaseModel

# The held-out scores, in the order in which they are shown.
SCORE_NAMES = {
    "top1": "Picks the right object",
    "top1_known_kinds": "Picks it, for a kind that was trained on",
    "top1_new_kinds": "Picks it, for a new kind",
    "top1_same_category": "Picks it among its own category",
    "mrr": "Mean reciprocal rank",
    "top1_of_5": "Picks it out of five",
    "right_acceptance": "Finds it, and it alone, among five",
    "refusal": "Refuses, though it is among the five",
    "false_acceptance": "Accepts one of five wrong objects",
    "precision": "Word precision",
    "recall": "Word recall",
    "f1": "Word F1",
    "average_precision": "Word average precision",
    "skill": "Word skill; 0 is a model that sees no image",
    "calibration_error": "Word calibration error",
}


class Spread(BaseModel):
    mean: float
    std: float | None  # over repeats, or over folds where there is one repeat


class CalibrationBin(BaseModel):
    frames: int  # pairs of a frame and a word
    probability: float
    observed: float


class HeldOutScores(BaseModel):
    protocol: Literal["held-out"] = "held-out"
    repeats: int
    folds: int
    candidates: float  # in a scene, on average
    descriptions: int
    tested_words: int
    untested_words: int
    scores: dict[str, Spread]
    # On the same scenes, for the scores that have them.
    chance: dict[str, float] = {}
    zero_shot: dict[str, float] = {}
    # Whether the test frames are a fixed split of the input, and whether their objects were never trained on.
    fixed_split: bool = False
    unseen: bool = True
    calibration: list[CalibrationBin]


class PublishedScores(BaseModel):
    protocol: Literal["published"] = "published"
    repeats: int
    described_frames: int
    scores: dict[str, Spread]
    ceiling: dict[str, Spread]  # what perfect classifiers would score


class CategoryScores(BaseModel):
    protocol: Literal["category"] = "category"
    official: bool
    repeats: int
    frames: int
    objects: int
    whole_set: bool
    tested_objects: int
    chance: float
    scores: dict[str, Spread]  # by input, and by input with "_by_object"


Scores = HeldOutScores | PublishedScores | CategoryScores
