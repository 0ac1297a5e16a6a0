"""The train stage's work: tune, score on held-out objects, fit on everything, and annotate."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, astuple, dataclass
from typing import Any

import pyarrow as pa

from wordsight.pipelines.job import Job
from wordsight.pipelines.train.annotate import annotate
from wordsight.pipelines.train.inputs import Inputs
from wordsight.pipelines.train.tune import is_small, run_trials
from wordsight.schemas.columns import EXAMPLES, METRICS, RIVALS, THUMBNAILS
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import ChosenSetting, Training, TrialLoss
from wordsight.store.frames import Frames
from wordsight.store.shards import from_rows
from wordsight.store.vectors import from_vectors
from wordsight.transforms.evaluation import examples, heldout
from wordsight.transforms.evaluation.metrics import Metric
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.grounder import fit_to_publish
from wordsight.transforms.training.recipes import recipe_for
from wordsight.transforms.training.recipes.recipe import Setting
from wordsight.transforms.training.sampling import overview
from wordsight.transforms.training.teaching import BACKGROUND_FRAMES
from wordsight.transforms.training.tuning import Choice, Trial, choose


@dataclass(frozen=True)
class Fitted:
    parts: dict[str, Iterable[pa.Table]]  # each table's shards, by its name
    training: Training
    computed: int  # classifiers that this run fitted


def fit_and_score(job: Job, inputs: Inputs) -> Fitted:
    data = inputs.for_folds()
    final_data = inputs.as_published() if inputs.has_fusion else data
    _require_words(data)

    [trials], tuning = run_trials(job, data, inputs.trial_key, repeats=1)
    [folds] = score_folds(job, data, [trials])
    choice = choose(data, trials)
    [fit] = _mapper(job, data)("Fitting on everything", fit_to_publish, final_data, [(choice,)])
    computed = tuning.computed + sum(fold.fitted for fold in folds) + fit.fitted

    classifiers = fit.classifiers
    metrics, scores = heldout.summarise(data, [folds])
    shown = examples.best_matches(final_data, classifiers) + [mistake for fold in folds for mistake in fold.mistakes]
    parts: dict[str, Iterable[pa.Table]] = {
        "classifiers": [classifiers.to_arrow()],
        "metrics": [metrics_table(metrics)],
        "annotations": annotate(job, inputs.features, classifiers),
        "rivals": [from_rows((row for fold in folds for row in fold.phrases.rivals), RIVALS)],
        "background": [_background(final_data)],
        "examples": [from_rows(shown, EXAMPLES)],
        "thumbnails": [_thumbnails(inputs.frames, {example.frame_id for example in shown})],
    }
    if fit.memory:
        parts["memory"] = [fit.memory.to_arrow()]
    training = Training(
        held_out=scores,
        chosen=ChosenSetting(**asdict(choice.setting), threshold_level=choice.level),
        search=[TrialLoss(**asdict(trial.setting), loss=trial.mean_loss()) for trial in trials],
        not_converged=classifiers.word[~classifiers.converged].tolist(),
        fitted=computed + tuning.reused,
        blend=fit.blend.model_dump() if fit.blend else None,
    )
    return Fitted(parts, training, computed)


def chosen(training: Training) -> Choice:
    kept = training.chosen
    return Choice(Setting(kept.C, kept.statistics_weight, kept.own_weight, kept.text_weight), kept.threshold_level)


def score_folds(job: Job, data: Dataset, trials_of_repeats: list[list[Trial]]) -> list[list[heldout.FoldScores]]:
    """Each repeat's folds; none where there are too few objects."""
    folds = heldout.tests_of(data)
    tasks = [(repeat, fold, trials) for repeat, trials in enumerate(trials_of_repeats) for fold in folds]
    results = iter(_mapper(job, data)("Scoring held-out objects", heldout.score_fold, data, tasks) if tasks else [])
    return [[next(results) for _ in folds] for _ in trials_of_repeats]


def _mapper(job: Job, data: Dataset) -> Callable[..., list[Any]]:
    """`Cluster.map`, or the same in this process for a small job."""
    if is_small(job, data):
        return lambda _label, function, shared, tasks: [function(shared, *task) for task in tasks]
    return job.cluster.map


def metrics_table(metrics: list[Metric]) -> pa.Table:
    return from_rows(map(astuple, metrics), METRICS)


def _require_words(data: Dataset) -> None:
    recipe = recipe_for(data)
    if not len(recipe.vocabulary()):
        raise WordsightError(
            f"no word is used {recipe.word_rule}, so there is nothing to learn; "
            "add descriptions, or lower train.min_descriptions"
        )


def _background(data: Dataset) -> pa.Table:
    rows = overview(data.objects, BACKGROUND_FRAMES)
    return from_vectors(data.frame_ids[rows], data.vectors[rows], data.has_depth[rows])


def _thumbnails(frames: Frames, frame_ids: set[str]) -> pa.Table:
    images = frames.images(frame_ids, ["colour"])
    return from_rows(((frame.frame_id, examples.thumbnail(colour)) for frame, [colour] in images), THUMBNAILS)
