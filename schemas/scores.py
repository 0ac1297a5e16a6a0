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

# What each of them means, for a reader who has no manual.
SCORE_MEANINGS = {
    "top1": "How often the described object is ranked first, among one object of each category.",
    "top1_known_kinds": "The same, where other objects of its category were trained on.",
    "top1_new_kinds": "The same, where no object of its category was trained on.",
    "top1_same_category": "How often it is ranked above other objects of its own category, which is harder.",
    "mrr": "The mean of 1 for first place, 1/2 for second, 1/3 for third, and so on.",
    "top1_of_5": "How often it is ranked first among five objects, as on a table.",
    "right_acceptance": "How often a robot would answer with the right object, and no other.",
    "refusal": "How often a robot would say that it sees no such thing. Lower is better.",
    "false_acceptance": "How often something fits although the described object is not there. Lower is better.",
    "precision": "Of the frames that a word is applied to, the share that people also used it for.",
    "recall": "Of the frames that people used a word for, the share that it is applied to.",
    "f1": "One number for precision and recall together. It is high only if both are.",
    "average_precision": "How well a word ranks frames, whatever its threshold. It is 1 if all the right ones lead.",
    "skill": "How much of the error of guessing each word's usual rate is removed. It is 1 for a perfect model.",
    "calibration_error": "How far a word's probability is from how often people use it. Lower is better.",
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
