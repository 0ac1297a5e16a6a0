"""Trying every setting, on Ray Tune. Each setting's results are kept in the store, which is how tuning resumes.

Tune gets one family of settings on one split at a time, so which fit starts from which never depends on the workers.
"""

import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from wordsight.io.progress import progress
from wordsight.pipelines.engines.slots import Slots, share_gpus
from wordsight.pipelines.engines.workers import prepare_worker
from wordsight.pipelines.job import Job
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Dated
from wordsight.schemas.runs import Stage
from wordsight.store.store import fingerprint, now
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.recipes.recipe import Setting
from wordsight.transforms.training.tuning import (
    Split,
    SplitScores,
    Trial,
    Validator,
    families,
    gpu_bytes,
    grid,
    has_choice,
    splits,
)

Point = tuple[int, Setting]  # a repeat and a setting
Task = tuple[int, list[Setting], Split]  # a repeat, a family of settings and a split
# Tune calls back several times a second, and asking after the cluster's nodes is not free.
STEPS_BETWEEN_CHECKS = 50
SMALL_JOB = 20_000_000  # frames times features times words


class KeptTrial(Dated):
    loss: list[list[float]]
    f1: list[list[list[float]]]
    fitted: int

    def trial(self, setting: Setting) -> Trial:
        return Trial(setting, self.loss, self.f1, self.fitted)


def is_small(job: Job, data: Dataset) -> bool:
    """Whether the fits would be over before another worker had imported torch. A cluster's head is never given any."""
    return job.cluster.embedded and data.vectors.size * len(data.corpus.stems) < SMALL_JOB


def run_trials(job: Job, data: Dataset, key: str, repeats: int) -> tuple[list[list[Trial]], Stage]:
    """Every setting's trial for each repeat, and the work that took. `key` stands for all that is not tuned."""
    settings = grid(data.config.train) if has_choice(data) else []
    points = [(repeat, setting) for repeat in range(repeats) for setting in settings]
    paths = {point: f"work/{fingerprint('trial', key, point[0], asdict(point[1]))}.json" for point in points}
    results = {point: kept for point in points if (kept := job.store.record(paths[point], KeptTrial))}
    reused = sum(kept.fitted for kept in results.values())

    def keep(point: Point, result: KeptTrial) -> None:
        results[point] = result
        job.store.save(paths[point], result)

    if pending := [point for point in points if point not in results]:
        _tune(job, data, pending, keep)
    trials = [[results[repeat, setting].trial(setting) for setting in settings] for repeat in range(repeats)]
    return trials, Stage(computed=sum(results[point].fitted for point in pending), reused=reused)


def _tune(job: Job, data: Dataset, points: list[Point], keep: Callable[[Point, KeptTrial], None]) -> None:
    all_splits, repeats = splits(data), sorted({repeat for repeat, _ in points})
    tasks = [
        (repeat, family, split)
        for repeat in repeats
        for family in families(setting for its_repeat, setting in points if its_repeat == repeat)
        for split in all_splits
    ]
    scores: dict[Point, dict[Split, SplitScores]] = defaultdict(dict)

    def collect(task: Task, results: list[SplitScores]) -> None:
        repeat, family, split = task
        for setting, result in zip(family, results, strict=True):
            so_far = scores[repeat, setting]
            is_new, so_far[split] = split not in so_far, result
            if is_new and len(so_far) == len(all_splits):
                trial = Trial.of(setting, so_far)
                keep((repeat, setting), KeptTrial(created=now(), loss=trial.loss, f1=trial.f1, fitted=trial.fitted))
                advance(1)

    slots = share_gpus(job.cluster.free_slots(), job.config.engine, len(tasks), gpu_bytes(data))
    if is_small(job, data):
        slots = replace(slots, count=1)
    with progress("Trying settings", len(points)) as advance:
        _run_on_tune(job, slots, data, tasks, collect)


def _run_on_tune(
    job: Job, slots: Slots, data: Dataset, tasks: list[Task], collect: Callable[[Task, list[SplitScores]], None]
) -> None:
    os.environ.update(TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1", TUNE_DISABLE_SIGINT_HANDLER="1", RAY_AIR_NEW_OUTPUT="0")
    from ray import tune

    class CrossValidation(tune.Trainable):
        def setup(self, config: dict[str, Any], data: Dataset) -> None:
            self.refusal = None
            try:
                prepare_worker(slots.cpus)
            except WordsightError as error:  # raised here, it would be retried for every trial, as a dead actor
                self.refusal = str(error)
            else:
                self.validator = Validator(data)

        def step(self) -> dict[str, Any]:
            if self.refusal:
                return {"done": True, "refusal": self.refusal}
            scores = self.validator.score(*tasks[self.config["task"]])
            return {"done": True, "scores": json.dumps([asdict(each) for each in scores])}

        def reset_config(self, config: dict[str, Any]) -> bool:
            return True

    class Keeper(tune.Callback):
        refusal = None

        def __reduce__(self) -> tuple[Any, ...]:
            return tune.Callback, ()  # Tune saves its callbacks for a kind of resuming that is not used here

        def on_trial_result(self, trial: Any, result: dict[str, Any], **_: Any) -> None:
            if "refusal" in result:
                self.refusal = result["refusal"]
            else:
                collect(tasks[trial.config["task"]], [SplitScores(**each) for each in json.loads(result["scores"])])

        def on_step_end(self, iteration: int, **_: Any) -> None:
            if self.refusal:  # Tune rewraps what `on_trial_result` raises, but not this
                raise WordsightError(self.refusal)
            if (iteration + 1) % STEPS_BETWEEN_CHECKS == 0:
                job.cluster.check()

    trainable = tune.with_resources(
        tune.with_parameters(CrossValidation, data=data), {"cpu": slots.cpus, "gpu": slots.gpus}
    )
    with tempfile.TemporaryDirectory() as folder:
        results = tune.Tuner(
            trainable,
            param_space={"task": tune.grid_search(range(len(tasks)))},
            tune_config=tune.TuneConfig(reuse_actors=True, max_concurrent_trials=slots.count),
            run_config=tune.RunConfig(
                storage_path=folder,
                callbacks=[Keeper()],
                failure_config=tune.FailureConfig(max_failures=3),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                verbose=0,
            ),
        ).fit()
    if results.errors:
        raise results.errors[0]
