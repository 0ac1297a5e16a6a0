"""What a recipe decides. The code that fits, tunes and scores asks it, and never asks which recipe it is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.documents import Documents, Truth


@dataclass(frozen=True)
class Setting:
    """One point of the grid that Tune tries."""

    C: float
    statistics_weight: float
    own_weight: float
    text_weight: float = 0


class Labels(Protocol):
    """What to fit on some frames, from their objects' descriptions alone."""

    row_weights: np.ndarray  # each frame's weight in scaling the features

    def vocabulary(self) -> np.ndarray:
        """The stems to train, as columns of the corpus."""

    def __call__(self, stems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Targets (stems, frames) in [0, 1], and weights that broadcast to them."""


class Recipe(ABC):
    """One way to learn words from a data set. Its tokeniser is in `text.words.TOKENISERS`, under its name."""

    # Whether each word gets a threshold of its own, at a level that cross-validation chooses. If not, all are 0.5.
    tunes_thresholds: ClassVar[bool]

    def __init__(self, data: Dataset) -> None:
        self.data = data

    @cached_property
    def documents(self) -> Documents:
        return Documents.of(self.data)

    @property
    def frames(self) -> np.ndarray:
        """The rows that it can learn from."""
        return np.flatnonzero(self.documents.described & self.data.is_trainable)

    def frames_of(self, objects: np.ndarray) -> np.ndarray:
        """Those rows of `objects`, a mask."""
        rows = self.frames
        return rows[objects[self.data.objects[rows]]]

    def vocabulary(self) -> np.ndarray:
        """The stems that are trained on all of the data."""
        return self.labels(self.frames, own_weight=1).vocabulary()

    @property
    @abstractmethod
    def word_rule(self) -> str:
        """How often a word must be used to be learnt, as in "no word is used ..."."""

    @abstractmethod
    def labels(self, rows: np.ndarray, own_weight: float) -> Labels: ...

    @abstractmethod
    def views(self, rows: np.ndarray) -> np.ndarray:
        """The frames among `rows` that a fold is trained or validated on."""

    @abstractmethod
    def statistics_weight(self, setting: Setting) -> float | None:
        """The scale of a block of statistics beside a stream, or None to leave the features unscaled."""

    @abstractmethod
    def truth(self, rows: np.ndarray, stems: np.ndarray) -> Truth:
        """What its own classifiers should say of these frames, for choosing among settings."""
