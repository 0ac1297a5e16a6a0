"""Fitting a whole vocabulary on some of the objects. Nothing here sees any other object."""

import math
from collections.abc import Iterator, Sequence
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
from wordsight.transforms.training.sampling import some_objects
from wordsight.transforms.training.scaling import Scaled
from wordsight.transforms.training.visual import is_visual

# Labels are made for this many (word, frame) pairs at a time, so that memory does not grow with the vocabulary.
LABEL_CELLS = 12_000_000
# The lowest threshold, as a share of one description. A word that starts from its text passes less often by luck.
FLOOR, FLOOR_WITH_TEXT = 0.5, 0.3
# Tuning and calibrating fit on at most this many objects.
MOST_QUICK_OBJECTS = 1000
# A fit starts by carrying on the change between the two before it, by this share.
MOMENTUM = 0.8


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
    """The labels and features of the frames in `rows`, which can be fitted for one setting after another.

    Each word gets two classifiers: one for frames with depth, and one that is fitted on colour alone.
    """

    def __init__(self, data: Dataset, rows: np.ndarray, setting: Setting) -> None:
        recipe = recipe_for(data)
        self.data, self.rows = data, rows
        self.labels = recipe.labels(rows, setting.own_weight)
        self.stems = self.labels.vocabulary()
        self._statistics_weight = recipe.statistics_weight(setting)
        self._has_depth = np.zeros(len(rows), bool) if data.fused else data.has_depth[rows]
        self._objects = np.unique(data.objects[rows])
        self._words = data.corpus.spelt_by(self._objects)[self.stems]
        self._text_weight = setting.text_weight

    def _prior(self, text_weight: float) -> np.ndarray | None:
        """The weights of the colour stream that each word starts from: what sets its text apart from the others'."""
        if not (self.data.texts and text_weight and len(self.stems)):
            return None
        texts = self.data.texts.of_all(self._words)
        return (texts - texts.mean(0)) * np.float32(TEXT_SCALE * text_weight)

    def head(self, has_depth: np.ndarray | None) -> Head:
        data = self.data
        return Head(
            Scaled.of(data.vectors, self.rows, has_depth, data.layout, self.labels.row_weights, self._statistics_weight)
        )

    def fit(self, C: float, never_negative: np.ndarray | None = None) -> Fit:
        """`never_negative` marks rows that may serve only as positives, as the published protocol's test frames do."""
        prior = self._prior(self._text_weight)
        with_depth = self._solve(self.head(self._has_depth), C, prior, never_negative=never_negative)
        if not self._has_depth.any():
            return self._assemble(with_depth, with_depth)
        return self._assemble(with_depth, self._solve(self.head(None), C, prior, never_negative=never_negative))

    def quick_fits(self, settings: Sequence[Setting]) -> Iterator[Fit]:
        """For tuning, so with no classifiers on colour alone. The settings are of this problem's family.

        Each fit starts from the earlier ones.
        """
        head = self.head(self._has_depth)
        latest: dict[float, HeadFit] = {}  # by C
        for setting in settings:
            fit = self._solve(head, setting.C, self._prior(setting.text_weight), _start(latest, setting.C))
            latest[setting.C] = fit
            yield self._assemble(fit, fit)

    def _solve(
        self,
        head: Head,
        C: float,
        prior: np.ndarray | None,
        start: HeadFit | None = None,
        never_negative: np.ndarray | None = None,
    ) -> HeadFit:
        parts = []
        for words in np.array_split(np.arange(len(self.stems)), 1 + len(self.stems) * len(self.rows) // LABEL_CELLS):
            targets, weights = self.labels(self.stems[words])
            if never_negative is not None:
                weights = np.where(never_negative & (targets == 0), np.float32(0), weights)
            parts.append(
                head.fit(targets, weights * C, None if prior is None else prior[words], start and start.take(words))
            )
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


def _start(fits: dict[float, HeadFit], C: float) -> HeadFit | None:
    """The fit with this C, or else where those with a lower one are heading. Weights grow about as log C does."""
    lower = sorted(each for each in fits if each <= C)
    if len(lower) < 2:
        return fits[lower[0]] if lower else None
    before, last = lower[-2:]
    stride = MOMENTUM * min(math.log(C / last) / math.log(last / before), 1)
    weights = fits[last].weights + stride * (fits[last].weights - fits[before].weights)
    return replace(fits[last], weights=weights, bias=fits[last].bias + stride * (fits[last].bias - fits[before].bias))


def fold_problem(data: Dataset, objects: np.ndarray, setting: Setting) -> Problem:
    """What a fold trains on: some views of `objects`, a mask."""
    recipe = recipe_for(data)
    return Problem(_with_fusion(data, objects), recipe.views(recipe.frames_of(objects)), setting)


def quick_problem(data: Dataset, objects: np.ndarray, setting: Setting) -> Problem:
    """`fold_problem` for tuning and calibrating, which choose too few numbers to need every object of a large set."""
    trainable = data.shown_in(recipe_for(data).frames_of(objects))
    is_large = trainable.sum() > MOST_QUICK_OBJECTS
    return fold_problem(data, some_objects(data, trainable, MOST_QUICK_OBJECTS) if is_large else objects, setting)


def _with_fusion(data: Dataset, objects: np.ndarray) -> Dataset:
    """The data as the classifiers see it. Any fusion layers are fitted on the frames of `objects`, a mask."""
    config, rows = data.config, objects[data.objects]
    if data.fused or config.fusion.streams == "none":
        return data
    classes = data.categories[data.objects[rows]]
    weights = fit_fusion(data.vectors[rows], data.has_depth[rows], classes, data.layout, config.fusion, config.seed)
    return replace(data, vectors=Fusion(weights, config.fusion.output)(data.vectors, data.has_depth), fused=True)
