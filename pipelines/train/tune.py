"""The search over settings, on Ray Tune. Each finished trial is kept in the store, which is how a search resumes."""

import json
import os
import tempfile
from dataclasses import asdict
from typing import Any

from wordsight.io.progress import progress
from wordsight.pipelines.engines.workers import prepare_worker
from wordsight.pipelines.job import Job
from wordsight.schemas.errors import WordsightError
from wordsight.store.store import Record, dump, fingerprint, now
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.fitting import Setting, grid
from wordsight.transforms.training.sampling import assign_folds
from wordsight.transforms.training.tuning import Trial, Validator, running_order


def search(job: Job, data: Dataset, key: str, repeats: int, counts: Record) -> list[list[Trial]]:
    """Every setting's trial, for each repeat. `key` stands for the data and all that is not searched."""
    settings = grid(data.config.train)
    if assign_folds(data, 0).max() < 0 or (data.paper and len(settings) == 1):  # no way to choose, or no choice
        return [[] for _ in range(repeats)]
    paths = {(r, s): f"work/{fingerprint('trial', key, r, asdict(s))}.json" for r in range(repeats) for s in settings}
    found = {point: job.store.record(path) for point, path in paths.items()}
    pending = [point for point, record in found.items() if not record]
    counts["reused"] += sum(record["fitted"] for record in found.values() if record)

    def keep(index: int, result: Record) -> None:
        found[pending[index]] = result
        job.store.write(paths[pending[index]], dump(result | {"created": now()}))
        counts["computed"] += result["fitted"]

    if pending:
        _tune(job, data, pending, keep)
    trials = {point: Trial(point[1], r["loss"], r["f1"], r["fitted"]) for point, r in found.items() if r}
    return [[trials[repeat, setting] for setting in settings] for repeat in range(repeats)]


def _tune(job: Job, data: Dataset, points: list[tuple[int, Setting]], keep: Any) -> None:
    slots = job.cluster.free_slots()
    os.environ.update(TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1", TUNE_DISABLE_SIGINT_HANDLER="1", RAY_AIR_NEW_OUTPUT="0")
    from ray import tune

    class CrossValidation(tune.Trainable):
        def setup(self, config: Record, data: Dataset) -> None:
            self.refusal = None
            try:
                prepare_worker(slots.cpus)
            except WordsightError as error:  # raised here, it would be retried for every trial, as a dead actor
                self.refusal = str(error)
            else:
                self.validator = Validator(data)

        def step(self) -> Record:
            if self.refusal:
                return {"done": True, "refusal": self.refusal}
            point = self.config["point"]
            trial = self.validator.trial(point["repeat"], Setting(**point["setting"]))
            return {"done": True, "loss": trial.judged(None)[0], "trial": json.dumps(asdict(trial))}

        def reset_config(self, config: Record) -> bool:
            return True

    class Keeper(tune.Callback):
        refusal = None

        def __reduce__(self) -> tuple[Any, ...]:
            return tune.Callback, ()  # Tune saves its callbacks for a kind of resuming that is not used here

        def on_trial_result(self, trial: Any, result: Record, **_: Any) -> None:
            if "refusal" in result:
                self.refusal = result["refusal"]
            else:
                keep(trial.config["point"]["index"], json.loads(result["trial"]))
                advance(1)

        def on_step_end(self, iteration: int, **_: Any) -> None:
            if self.refusal:  # Tune rewraps what `on_trial_result` raises, but not this
                raise WordsightError(self.refusal)
            if iteration % 50 == 49:
                job.cluster.check()

    order = running_order(points, slots.count)
    space = [{"index": i, "repeat": points[i][0], "setting": asdict(points[i][1])} for i in order]
    resources = {"cpu": slots.cpus, "gpu": slots.gpus}
    with tempfile.TemporaryDirectory() as folder, progress("Searching settings", len(points)) as advance:
        results = tune.Tuner(
            tune.with_resources(tune.with_parameters(CrossValidation, data=data), resources),
            param_space={"point": tune.grid_search(space)},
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
