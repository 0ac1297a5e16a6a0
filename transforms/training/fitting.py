"""Fitting a whole vocabulary on some of the objects. Nothing here sees any other object."""

from dataclasses import dataclass, replace

import numpy as np

from wordsight.transforms.encoders.fusion import Fusion, fit_fusion
from wordsight.transforms.grounding.classifiers import Classifiers
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.heads import Head, HeadFit
from wordsight.transforms.training.recipes import recipe_for
from wordsight.transforms.training.recipes.recipe import Setting

# Labels are made for this many (word, frame) pairs at a time, so that memory does not grow with the vocabulary.
LABEL_CELLS = 12_000_000


@dataclass(frozen=True)
class Fit:
    classifiers: Classifiers  # with every threshold at 0.5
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
        """The classifiers with their thresholds at this level. Without one, they stay at 0.5."""
        return self.classifiers if level is None else replace(self.classifiers, threshold=self.thresholds(level))


class Problem:
    """The labels and features of the frames in `rows`, which can be fitted for one C after another.

    Each word gets two classifiers: one for frames with depth, and one that is fitted on colour alone.
    """

    def __init__(self, data: Dataset, rows: np.ndarray, setting: Setting) -> None:
        recipe = recipe_for(data)
        self.data, self.rows = data, rows
        self.labels = recipe.labels(rows, setting.own_weight)
        self.stems = self.labels.vocabulary()
        self._statistics_weight = recipe.statistics_weight(setting)
        self._has_depth = np.zeros(len(rows), bool) if data.fused else data.has_depth[rows]
        self._kept_head: Head | None = None

    def head(self, has_depth: np.ndarray | None) -> Head:
        data = self.data
        return Head(data.vectors, self.rows, has_depth, data.layout, self.labels.row_weights, self._statistics_weight)

    def fit(self, C: float, never_negative: np.ndarray | None = None) -> Fit:
        """`never_negative` marks rows that may serve only as positives, as the published protocol's test frames do."""
        with_depth = self._solve(self.head(self._has_depth), C, never_negative)
        if not self._has_depth.any():
            return self._assemble(with_depth, with_depth)
        return self._assemble(with_depth, self._solve(self.head(None), C, never_negative))

    def quick_fit(self, C: float) -> Fit:
        """For tuning. It keeps its features for the next C, and fits no classifiers on colour alone."""
        self._kept_head = self._kept_head or self.head(self._has_depth)
        with_depth = self._solve(self._kept_head, C, None)
        return self._assemble(with_depth, with_depth)

    def _solve(self, head: Head, C: float, never_negative: np.ndarray | None) -> HeadFit:
        parts = []
        for stems in np.array_split(self.stems, 1 + len(self.stems) * len(self.rows) // LABEL_CELLS):
            targets, weights = self.labels(stems)
            if never_negative is not None:
                weights = np.where(never_negative & (targets == 0), np.float32(0), weights)
            parts.append(head.fit(targets, weights * C))
        return HeadFit.join(parts)

    def _assemble(self, with_depth: HeadFit, colour: HeadFit) -> Fit:
        data, words = self.data, len(self.stems)
        colour_weights = colour.weights.copy()
        colour_weights[:, data.layout.colour_width :] = 0
        objects = np.unique(data.objects[self.rows])
        support = data.by_object[objects] @ data.corpus.uses[:, self.stems]  # (objects, words)
        classifiers = Classifiers(
            word=data.corpus.spelt_by(objects)[self.stems],
            stem=data.corpus.stems[self.stems],
            weights=with_depth.weights,
            bias=with_depth.bias,
            colour_weights=colour_weights,
            colour_bias=colour.depthless_bias,
            threshold=np.full(words, 0.5, np.float32),
            descriptions=support.sum(0).astype(int),
            objects=support.sign().sum(0).astype(int),
            converged=with_depth.converged & colour.converged,
            taught=np.zeros(words, bool),
        )
        one_use = 1 / float(np.median(data.by_object.sum(1)[objects]))
        fitted = words if colour is with_depth else 2 * words
        return Fit(classifiers, self.stems, with_depth.base, with_depth.typical, one_use, fitted)


def fit_everything(data: Dataset, setting: Setting) -> Fit:
    """The fit that is published: on every frame that the recipe can learn from."""
    return Problem(data, recipe_for(data).frames, setting).fit(setting.C)


def fold_problem(data: Dataset, objects: np.ndarray, setting: Setting) -> Problem:
    """What a fold trains on: some views of `objects`, a mask."""
    recipe = recipe_for(data)
    return Problem(_with_fusion(data, objects), recipe.views(recipe.frames_of(objects)), setting)


def _with_fusion(data: Dataset, objects: np.ndarray) -> Dataset:
    """The data as the classifiers see it. Any fusion layers are fitted on the frames of `objects`, a mask."""
    config, rows = data.config, objects[data.objects]
    if data.fused or config.fusion.streams == "none":
        return data
    classes = data.categories[data.objects[rows]]
    weights = fit_fusion(data.vectors[rows], data.has_depth[rows], classes, data.layout, config.fusion, config.seed)
    return replace(data, vectors=Fusion(weights, config.fusion.output)(data.vectors, data.has_depth), fused=True)
