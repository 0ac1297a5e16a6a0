"""All that is learnt for answering phrases, and learning it for a fold or for publishing."""

from dataclasses import dataclass, replace

import numpy as np

from wordsight.schemas.blend import Blend
from wordsight.transforms.grounding.classifiers import Classifiers
from wordsight.transforms.grounding.memory import Memory
from wordsight.transforms.grounding.open_scoring import OpenScorer
from wordsight.transforms.grounding.scoring import Scorer
from wordsight.transforms.training.calibration import Sample, calibrate
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.fitting import Fit, Problem, quick_problem
from wordsight.transforms.training.recipes import recipe_for, tokeniser_for
from wordsight.transforms.training.remembering import remember
from wordsight.transforms.training.sampling import assign_folds, fold_count
from wordsight.transforms.training.tuning import Choice


@dataclass(frozen=True)
class Grounder:
    """The memory and the blend are for a model with a text encoder."""

    classifiers: Classifiers
    stems: np.ndarray  # the words' columns in the corpus
    memory: Memory | None
    blend: Blend | None
    fitted: int  # logistic regressions solved

    @classmethod
    def of(cls, problem: Problem, fit: Fit, choice: Choice, blend: Blend | None = None) -> "Grounder":
        data, classifiers = problem.data, fit.at(choice.level)
        if data.texts is None:
            return cls(classifiers, fit.stems, None, None, fit.fitted)
        descriptions = int(np.isin(data.corpus.objects, data.objects[problem.rows]).sum())
        blend = (blend or Blend()).model_copy(update={"descriptions": descriptions})
        return cls(classifiers, fit.stems, remember(data, problem.rows), blend, fit.fitted)

    def scorer(self, data: Dataset) -> Scorer:
        """For asking it the descriptions of `data`."""
        tokeniser = tokeniser_for(data.config)
        if self.memory and self.blend and data.texts:
            return OpenScorer(self.classifiers, tokeniser, self.memory, self.blend, data.texts.of)
        return Scorer(self.classifiers, tokeniser)


@dataclass(frozen=True)
class InnerFold:
    """A quick fit that has seen neither a fold's objects nor any that are held out for testing."""

    objects: np.ndarray  # the fold's, as a mask
    data: Dataset  # with the fit's features
    grounder: Grounder

    def blended(self, blend: Blend | None) -> "InnerFold":
        own = self.grounder.blend
        if blend is None or own is None:
            return self
        blend = blend.model_copy(update={"descriptions": own.descriptions})
        return replace(self, grounder=replace(self.grounder, blend=blend))


def inner_folds(
    data: Dataset, repeat: int, held_out: int | None, choice: Choice, most: int | None = None
) -> list[InnerFold]:
    """One for each fold but `held_out`, or for the `most` that follow it."""
    folds, count = assign_folds(data, repeat), fold_count(data)
    others = list(range(count)) if held_out is None else [(held_out + step) % count for step in range(1, count)]
    found = []
    for fold in others[:most]:
        problem = quick_problem(data, (folds != fold) & (folds != held_out), choice.setting)
        [fit] = problem.quick_fits([choice.setting])
        found.append(InnerFold(folds == fold, problem.data, Grounder.of(problem, fit, choice)))
    return found


def fit_blend(data: Dataset, folds: list[InnerFold]) -> Blend:
    samples = []
    for fold in folds:
        if isinstance(scorer := fold.grounder.scorer(data), OpenScorer):
            samples.append(Sample.of(scorer, data, recipe_for(data).frames_of(fold.objects)))
    return calibrate(samples, data.config.train.false_acceptance)


def fit_to_publish(data: Dataset, choice: Choice) -> Grounder:
    """On every frame that the recipe can learn from."""
    blend = fit_blend(data, inner_folds(data, 0, None, choice)) if data.texts else None
    problem = Problem(data, recipe_for(data).frames, choice.setting)
    return Grounder.of(problem, problem.fit(choice.setting.C), choice, blend)
