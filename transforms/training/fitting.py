"""Fitting a whole vocabulary on some of the objects. Nothing here sees any other object."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from wordsight.schemas.config import TrainConfig
from wordsight.transforms.encoders.fusion import Fusion, fit_fusion
from wordsight.transforms.grounding.classifiers import Classifiers
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.heads import Head
from wordsight.transforms.training.recipes.paper import PaperLabels
from wordsight.transforms.training.recipes.shares import Shares

# Labels are made for this many (word, frame) pairs at a time, so that memory does not grow with the vocabulary.
LABEL_CELLS = 12_000_000


@dataclass(frozen=True)
class Setting:
    C: float
    statistics_weight: float
    own_weight: float


def grid(settings: TrainConfig) -> list[Setting]:
    """Every setting to try. Those that differ only in C are neighbours, since they share their features."""
    choices = product(settings.own_weight, settings.statistics_weight, settings.C)
    return list(dict.fromkeys(Setting(C, statistics, own) for own, statistics, C in choices))


def with_fusion(data: Dataset, objects: np.ndarray) -> Dataset:
    """The data as the classifiers see it. Any fusion layers are fitted on the frames of `objects`, a mask."""
    config, rows = data.config, objects[data.objects]
    if data.fused or config.fusion.streams == "none":
        return data
    classes = data.categories[data.objects[rows]]
    weights = fit_fusion(data.vectors[rows], data.has_depth[rows], classes, data.blocks, config.fusion, config.seed)
    return replace(data, vectors=Fusion(weights, config.fusion)(data.vectors, data.has_depth), fused=True)


@dataclass(frozen=True)
class Fit:
    classifiers: Classifiers
    stems: np.ndarray  # the words' columns in the corpus
    base: np.ndarray  # each word's share of all descriptions
    typical: np.ndarray  # its mean probability on the frames that it is used for
    one_use: float  # the share that one description is of a typical object's
    fitted: int  # logistic regressions solved

    def thresholds(self, level: float) -> np.ndarray:
        """Each word's own: `level` of the way from its base rate to its typical probability, or a little above both."""
        rise = np.maximum(self.typical - self.base, self.base * (1 - self.base))
        # Without a floor, a rare word passes on any frame that is faintly like its few objects.
        floor = np.minimum(self.one_use, self.typical) / 2
        return np.clip(np.maximum(self.base + level * rise, floor), 1e-6, 0.999).astype(np.float32)

    def at(self, level: float | None) -> Classifiers:
        """Without a level, thresholds stay at the paper's 0.5."""
        return self.classifiers if level is None else replace(self.classifiers, threshold=self.thresholds(level))


def labels_for(data: Dataset, rows: np.ndarray, own_weight: float = 1) -> PaperLabels | Shares:
    return PaperLabels(data, rows) if data.paper else Shares(data, rows, own_weight)


def vocabulary(data: Dataset) -> np.ndarray:
    """The stems that are trained on all of the data."""
    return labels_for(data, np.flatnonzero(data.described)).vocabulary()


def refit(data: Dataset, setting: Setting) -> Fit:
    """Fit on every described frame."""
    return Problem(data, np.flatnonzero(data.described), setting).fit(setting.C)


class Problem:
    """The labels and features of the frames in `rows`, which can be fitted for one C after another."""

    def __init__(self, data: Dataset, rows: np.ndarray, setting: Setting) -> None:
        self.data, self.rows = data, rows
        self.labels = labels_for(data, rows, setting.own_weight)
        self.stems = self.labels.vocabulary()
        self._scaling = None if data.paper else setting.statistics_weight
        self._has_depth = data.has_depth[rows] & (not data.fused)
        self._head: Head | None = None

    def head(self, has_depth: np.ndarray | None) -> Head:
        return Head(self.data.vectors, self.rows, has_depth, self.data.blocks, self.labels.row_weights, self._scaling)

    def _solve(self, head: Head, C: float, never_negative: np.ndarray | None) -> dict[str, np.ndarray]:
        parts = []
        for stems in np.array_split(self.stems, 1 + len(self.stems) * len(self.rows) // LABEL_CELLS):
            targets, weights = self.labels(stems)
            if never_negative is not None:
                weights = weights * ~(never_negative & (targets == 0))
            parts.append(head.fit(targets, weights * C))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def fit(self, C: float, *, quick: bool = False, never_negative: np.ndarray | None = None) -> Fit:
        """A quick fit serves a search: it keeps its features for the next C, and fits no classifiers on colour alone.

        `never_negative` marks rows that may serve only as positives, as the published protocol's test frames do.
        """
        self._head = self._head or self.head(self._has_depth)
        both = colour = self._solve(self._head, C, never_negative)
        weights = both["weights"].copy()
        weights[:, self.data.blocks.depth.start :] = 0
        if not quick:
            self._head = None
            if self._has_depth.any():
                colour = self._solve(self.head(None), C, never_negative)
                weights = colour["weights"]
        corpus, objects = self.data.corpus, np.unique(self.data.objects[self.rows])
        support = self.data.by_object[objects] @ corpus.uses[:, self.stems]
        one_use = 1 / float(np.median(self.data.by_object.sum(1)[objects]))
        classifiers = Classifiers(
            word=corpus.spelt_by(objects)[self.stems],
            stem=corpus.stems[self.stems],
            weights=both["weights"],
            bias=both["bias"],
            colour_weights=weights,
            colour_bias=colour["depthless_bias"],
            threshold=np.full(len(self.stems), 0.5, np.float32),
            descriptions=support.sum(0).astype(int),
            objects=support.sign().sum(0).astype(int),
            converged=(both["converged"] * colour["converged"]).astype(bool),
            taught=np.zeros(len(self.stems), bool),
        )
        return Fit(
            classifiers,
            self.stems,
            both["base"],
            both["typical"],
            one_use,
            len(self.stems) * (1 + (colour is not both)),
        )
