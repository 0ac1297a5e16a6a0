"""Evaluate: score a version's recipe again, under any protocol, into `evaluations/`."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from wordsight.pipelines.engines.cluster import Cluster
from wordsight.pipelines.job import Job
from wordsight.pipelines.train.fit import chosen, metrics_table, score_folds
from wordsight.pipelines.train.inputs import Inputs
from wordsight.pipelines.train.tune import run_trials
from wordsight.schemas.config import Config
from wordsight.schemas.records import Version
from wordsight.schemas.runs import Run, Stage
from wordsight.schemas.scores import Scores
from wordsight.store import runs
from wordsight.store.building import Draft, build
from wordsight.store.store import Store, fingerprint
from wordsight.transforms.evaluation import categories, heldout, published
from wordsight.transforms.evaluation.metrics import Metric

# Raise this when the same version would get other scores.
CODE = 4


@dataclass(frozen=True)
class Evaluated:
    metrics: list[Metric]
    scores: Scores | None
    work: Stage = Stage()


def evaluate(store: Store, version: Version, config: Config, protocol: str, trials: list[list[str]] | None) -> Run:
    """`trials` holds the test objects of the category protocol; without it, each object is left out in turn."""
    with runs.recorded(store, "evaluate", config) as journal, Cluster(config.engine) as cluster:
        job, inputs = Job("evaluate", config, store, cluster), Inputs.of_version(store, version)
        splits = trials if protocol == categories.PROTOCOL else config.evaluate
        folder = f"evaluations/{version.model}/{protocol}-{fingerprint(CODE, inputs.trial_key, splits)}"
        work = Stage()

        def write(draft: Draft) -> Scores | None:
            nonlocal work
            if protocol == published.PROTOCOL:
                evaluated = _published(job, inputs, version)
            elif protocol == categories.PROTOCOL:
                evaluated = _category(job, inputs, trials)
            else:
                evaluated = _held_out(job, inputs)
            draft.put([metrics_table(evaluated.metrics)])
            work = evaluated.work
            return evaluated.scores

        facts = build(store, folder, write).facts
        row = "category" if protocol == categories.PROTOCOL else "word"
        journal.note_stage("evaluate", work, {"metrics": folder}, model=version.model, protocol=protocol)
        journal.note(
            evaluation=TypeAdapter(Scores).validate_python(facts) if facts else None,
            outcome="done",
            message=f"Scores for each {row} are in {folder}.",
        )
    return journal.run


def _held_out(job: Job, inputs: Inputs) -> Evaluated:
    data = inputs.for_folds()
    trials, tuning = run_trials(job, data, inputs.trial_key, job.config.evaluate.repeats)
    repeats = score_folds(job, data, trials)
    fitted = sum(fold.fitted for folds in repeats for fold in folds)
    metrics, scores = heldout.summarise(data, repeats)
    return Evaluated(metrics, scores, tuning.changed(computed=tuning.computed + fitted))


def _published(job: Job, inputs: Inputs, version: Version) -> Evaluated:
    data = inputs.as_published(every_frame=True)  # in this protocol the network is trained once, on everything
    tasks = [(repeat, chosen(version)) for repeat in range(job.config.evaluate.repeats)]
    return Evaluated(*published.summarise(data, job.cluster.map("Scoring splits", published.score_split, data, tasks)))


def _category(job: Job, inputs: Inputs, trials: list[list[str]] | None) -> Evaluated:
    data = inputs.for_folds(every_frame=True)
    tasks = [(test_objects,) for test_objects in trials or categories.each_object_in_turn(data)]
    results = job.cluster.map("Recognising categories", categories.recognise, data, tasks)
    return Evaluated(*categories.summarise(data, results, official=bool(trials)))
