"""A run: the stages in order, then the gate, the registry and the report."""

from dataclasses import replace
from functools import partial

from wordsight.io.redact import redact
from wordsight.model.teach import carry_lessons
from wordsight.pipelines.engines.cluster import Cluster
from wordsight.pipelines.extract.stage import Extracted, extract, usable_config
from wordsight.pipelines.gate.stage import review
from wordsight.pipelines.ingest.stage import Ingested, ingest
from wordsight.pipelines.job import Job
from wordsight.pipelines.train.stage import Trained, train
from wordsight.report.page import write_report
from wordsight.schemas.blend import Blend
from wordsight.schemas.config import Config
from wordsight.schemas.records import Result
from wordsight.schemas.runs import Run
from wordsight.store import runs
from wordsight.store.publishing import publish
from wordsight.store.runs import Journal
from wordsight.store.store import Store, fingerprint


def run(config: Config, command: str = "run") -> Run:
    """Run every stage, or the one that `command` names, and give the run's record."""
    store = Store.open(config.store or "")
    with runs.recorded(store, command, config) as journal:
        with Cluster(config.engine) as cluster:
            _run_stages(Job(command, config, store, cluster), journal)
        if journal.run.reached_registry:
            journal.note(users=carry_lessons(store))
            journal.note(report=write_report(store, journal.redacted()))
        else:
            journal.note(outcome="done", message=f"Finished {command}; nothing is published before train.")
    return journal.run


def _run_stages(job: Job, journal: Journal) -> None:
    ingested = ingest(job)
    journal.note_stage("ingest", ingested.summary, ingested.folders)
    if job.command == "ingest":
        return

    job = replace(job, config=usable_config(job))
    extracted = extract(job, ingested.frames)
    journal.note_stage("extract", extracted.summary, extracted.folders, weights=extracted.weights)
    if job.command == "extract":
        return

    trained = train(job, ingested, extracted)
    journal.note_stage("train", trained.summary, trained.folders, held_out=trained.training.held_out)

    result = _result(job.config, journal.run, ingested, extracted, trained)
    verdict = publish(job.store, result, partial(review, job))
    journal.note(model=verdict.model, outcome=verdict.outcome, message=verdict.message, comparison=verdict.comparison)


def _result(config: Config, run: Run, ingested: Ingested, extracted: Extracted, trained: Trained) -> Result:
    blend = trained.training.blend
    spec = config.model_spec(Blend.model_validate(blend) if blend else None).model_dump(mode="json")
    return Result(
        format=2 if config.encoder.text else 1,
        # Files that were only touched give new folders of frames, but no new version.
        key=fingerprint([run.tables[name] for name in ("classifiers", "descriptions", "rejects")], extracted.weights),
        run=run.run,
        started=run.started,
        tables=run.tables,
        versions=run.libraries,
        weights=extracted.weights,
        encoder=extracted.features.facts["encoder"],
        inputs={"frames": ingested.frames.content, "descriptions": ingested.descriptions.facts["content"]},
        words=trained.summary.words,
        config=redact(config.model_dump(mode="json")),
        spec=spec,
        **trained.training.model_dump(),
    )
