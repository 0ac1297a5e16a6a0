"""The frames and descriptions that a version was made from, without their pixels."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median
from typing import NamedTuple


class View(NamedTuple):
    object_id: str
    pixels: str  # their hash


class Description(NamedTuple):
    id: str  # its file and line
    object_id: str
    text: str


@dataclass(frozen=True)
class Range:
    least: int
    median: float
    most: int

    @classmethod
    def of(cls, counts: Iterable[int]) -> "Range":
        ordered = sorted(counts) or [0]
        return cls(ordered[0], median(ordered), ordered[-1])


@dataclass(frozen=True)
class Shape:
    categories: int
    objects_per_category: Range
    frames_per_object: Range
    descriptions_per_object: Range


@dataclass(frozen=True)
class Contents:
    views: dict[str, View]  # by frame id
    categories: dict[str, str]  # by object, for those that have one
    used: list[Description]
    without_images: list[Description]  # of objects that have no frame
    splits: dict[str, str] = field(default_factory=dict)  # by frame id, if the input has a fixed split

    @cached_property
    def frame_counts(self) -> Counter[str]:
        """By object."""
        return Counter(view.object_id for view in self.views.values())

    @cached_property
    def description_counts(self) -> Counter[str]:
        """By object."""
        return Counter(description.object_id for description in self.used)

    def kind_of(self, object_id: str) -> str:
        """An object's category. One that has none is a kind of its own."""
        return self.categories.get(object_id, object_id)

    def shape(self) -> Shape:
        sizes = Counter(self.categories.values())
        return Shape(
            categories=len(sizes),
            objects_per_category=Range.of(sizes.values()),
            frames_per_object=Range.of(self.frame_counts.values()),
            descriptions_per_object=Range.of(self.description_counts[name] for name in self.frame_counts),
        )
