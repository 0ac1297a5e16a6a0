"""One exam for two versions: the earlier one's descriptions, about objects that both have and neither is fitted on."""

from dataclasses import dataclass

import numpy as np

from wordsight.schemas.blend import Blend
from wordsight.transforms.evaluation.picking import MOST_OBJECTS, judge_of, pick
from wordsight.transforms.grounding.classifiers import Classifiers
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.fitting import fold_problem
from wordsight.transforms.training.grounder import Grounder
from wordsight.transforms.training.recipes import make_dataset
from wordsight.transforms.training.sampling import NO_FOLD, among, assign_folds, evenly_spaced, fold_count, some_objects
from wordsight.transforms.training.tuning import Choice

VIEWS = 12


@dataclass(frozen=True)
class Candidate:
    """A version that sits the exam: the features and classifiers that it publishes, and what it chose.

    Any text vectors in its data must include those of the questions.
    """

    data: Dataset
    classifiers: Classifiers
    choice: Choice
    blend: Blend | None = None


@dataclass(frozen=True)
class Questions:
    """What is asked about one fold."""

    categories: dict[str, str]  # by object
    frame_ids: list[str]  # those that both versions have
    descriptions: list[tuple[str, str]]  # object and text
    deleted: list[str]  # objects that neither is fitted on, since their loss is weighed apart


def set_questions(old: Dataset, new: Dataset) -> list[Questions]:
    """Questions for each of the earlier version's folds in which two or more objects remain."""
    folds = assign_folds(old, 0)
    deleted = sorted(set(old.described_objects) - set(new.described_objects))
    remains = ~among(old.object_ids, deleted)
    shared_frames = set(new.frame_ids)
    exam = []
    for fold in range(fold_count(old)):
        held = some_objects(old, (folds == fold) & remains, MOST_OBJECTS)
        if held.sum() >= 2 and (remains & (folds != NO_FOLD) & ~held).any():
            categories = dict(zip(old.object_ids[held], old.categories[held], strict=True))
            frame_ids = [frame for frame in old.frame_ids[held[old.objects]] if frame in shared_frames]
            descriptions = [(name, text) for name, text in old.said if name in categories]
            exam.append(Questions(categories, frame_ids, descriptions, deleted))
    return exam


def sit(candidates: list[Candidate], number: int, questions: Questions) -> list[float]:
    """For each object that is asked about, how often candidate `number` picks it from one of its descriptions."""
    candidate = candidates[number]
    data, setting = candidate.data, candidate.choice.setting
    held = among(data.object_ids, questions.categories)
    trained = ~held & ~among(data.object_ids, questions.deleted)
    problem = fold_problem(data, trained, setting)
    grounder = Grounder.of(problem, problem.fit(setting.C), candidate.choice, candidate.blend)

    rows = _shown_frames(data, held, questions)
    owners = data.object_ids[data.objects[rows]]
    frames = [
        (frame, name, questions.categories[name]) for frame, name in zip(data.frame_ids[rows], owners, strict=True)
    ]
    descriptions = [(name, None, text) for name, text in questions.descriptions]
    asked = make_dataset(data.config, frames, data.vectors[rows], data.has_depth[rows], descriptions, data.fused)
    shown = np.arange(len(rows))
    right = pick(asked, shown, judge_of(grounder.scorer(data), asked, shown), [0]).scores["top1"]
    return (np.bincount(asked.corpus.objects, right) / np.bincount(asked.corpus.objects)).tolist()


def _shown_frames(data: Dataset, held: np.ndarray, questions: Questions) -> np.ndarray:
    """Frames that both versions have, so that new and harder views count against neither. Failing those, any."""
    shared = among(data.frame_ids, questions.frame_ids)
    has_shared = np.isin(data.objects, data.objects[shared])
    rows = np.flatnonzero(held[data.objects] & (shared | ~has_shared))
    return rows[evenly_spaced(data.objects[rows], VIEWS)]
