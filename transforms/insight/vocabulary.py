"""A version's words, each with its support and its held-out scores."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    word: str
    stem: str
    descriptions: int  # that use it
    objects: int  # that it was used for, even once
    support: int  # objects that at least two descriptions use it for, which are all that its scores rest on
    threshold: float
    taught: bool
    visual: bool
    status: str  # "tested", or why it has no scores
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    average_precision: float | None = None
