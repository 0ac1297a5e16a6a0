"""The overall scores that each protocol gives."""

from typing import Literal

from pydantic import BaseModel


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
