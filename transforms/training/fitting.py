"""Fitting a whole vocabulary on some of the objects. Nothing here sees any other object."""

from dataclasses import dataclass, replace

import numpy as np

from wordsight.transforms.encoders.fused import Fusion
from wordsight.transforms.encoders.fusion import fit_fusion
from wordsight.transforms.grounding.classifiers import Classifiers
from wordsight.transforms.grounding.open_scoring import TEXT_SCALE
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.heads import Head, HeadFit
from wordsight.transforms.training.recipes import recipe_for
from wordsight.transforms.training.recipes.recipe import Setting
from wordsight.transforms.training.visual import is_visual

# Labels are made for this many (word, frame) pairs at a time, so that memory does not grow with the vocabulary.
LABEL_CELLS = 12_000_000
# The lowest threshold, as a share of one description. A word that starts from its text passes less often by luck.
FLOOR, FLOOR_WITH_TEXT = 0.5, 0.3


@dataclass(frozen=True)
class Fit:
    classifiers: Classifiers  # with every threshold at 0.5
    stems: np.ndarray  # the words' columns in the corpus
    base: np.ndarray  # each word's share of all descriptions
    typical: np.ndarray  # its mean probability on the frames that it is used for
    floor: np.ndarray  # without one, a rare word passes on any frame that is faintly like its few objects
    fitted: int  # logistic regressions solved

    def thresholds(self, level: float) -> np.ndarray:
        """Each word's own: `level` of the way from its base rate to its typical probability, or a little above both."""
        rise = np.maximum(self.typical - self.base, self.base * (1 - self.base))
        return np.clip(np.maximum(self.base + level * rise, self.floor), 1e-6, 0.999).astype(np.float32)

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
        self._objects = np.unique(data.objects[rows])
        self._words = data.corpus.spelt_by(self._objects)[self.stems]
        self._text_weight = setting.text_weight

    def _prior(self) -> np.ndarray | None:
        """The weights of the colour stream that each word starts from: what sets its text apart from the others'."""
        if not (self.data.texts and self._text_weight and len(self.stems)):
            return None
        texts = self.data.texts.of_all(self._words)
        return (texts - texts.mean(0)) * np.float32(TEXT_SCALE * self._text_weight)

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
        parts, prior = [], self._prior()
        for words in np.array_split(np.arange(len(self.stems)), 1 + len(self.stems) * len(self.rows) // LABEL_CELLS):
            targets, weights = self.labels(self.stems[words])
            if never_negative is not None:
                weights = np.where(never_negative & (targets == 0), np.float32(0), weights)
            parts.append(head.fit(targets, weights * C, None if prior is None else prior[words]))
        return HeadFit.join(parts)

    def _assemble(self, with_depth: HeadFit, colour: HeadFit) -> Fit:
        data, words = self.data, len(self.stems)
        colour_weights = colour.weights.copy()
        colour_weights[:, data.layout.colour_width :] = 0
        objects = self._objects
        sizes = data.by_object.sum(1)[objects]
        support = data.by_object[objects] @ data.corpus.uses[:, self.stems]  # (objects, words)
        classifiers = Classifiers(
            word=self._words,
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
            visual=is_visual(self._words, support, sizes, data.config.language),
        )
        one_use = 1 / float(np.median(sizes))
        floor = np.minimum(one_use, with_depth.typical) * (FLOOR_WITH_TEXT if data.texts else FLOOR)
        fitted = words if colour is with_depth else 2 * words
        return Fit(classifiers, self.stems, with_depth.base, with_depth.typical, floor, fitted)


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
