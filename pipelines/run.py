"""A run: the stages in order, then the registry and the report."""

from dataclasses import asdict
from functools import partial

from wordsight.io.redact import redact
from wordsight.model.teach import carry_lessons
from wordsight.pipelines.engines.cluster import Cluster
from wordsight.pipelines.extract.stage import Extracted, extract
from wordsight.pipelines.ingest.stage import Ingested, ingest
from wordsight.pipelines.job import Job
from wordsight.pipelines.train.stage import train
from wordsight.report import page
from wordsight.schemas.config import Config
from wordsight.store import registry, runs
from wordsight.store.publishing import Review, publish
from wordsight.store.store import Record, Store, dump, fingerprint, now
from wordsight.store.tables import Table

# Raise this when the same two versions would get another review.
REVIEW_CODE = 1


def run(config: Config, command: str = "run") -> Record:
    """Run every stage, or the one that `command` names, and give the run's record."""
    store = Store.open(config.store or "")
    with runs.recorded(store, command, config) as record:
        with Cluster(config.engine) as cluster:
            job = Job(config, store, cluster, record)
            ingested = ingest(job)
            extracted = extract(job, ingested.frames) if command != "ingest" else None
            trained = train(job, ingested, extracted) if extracted and command != "extract" else None
            if not (extracted and trained):
                record |= {"outcome": "done", "message": f"Finished {command}; nothing is published before train."}
                return record
            verdict = publish(store, _version(job, ingested, extracted, trained), partial(_review, job))
        record |= {
            "model": verdict.model,
            "message": verdict.message,
            "held_out": trained["classifiers"].facts["held_out"],
            "comparison": verdict.comparison and asdict(verdict.comparison),
        }
        record["users"] = carry_lessons(store)
        record["outcome"] = verdict.outcome
        record["report"] = page.write(store, record)
    return record


def _review(job: Job, new: Record, old: Record) -> Review:
    """The result is kept, so that a version that stays held starts no engine on later runs."""
    path = f"work/{fingerprint('review', REVIEW_CODE, new['key'], old['model'], old['key'], job.config.registry)}.json"
    if kept := job.store.record(path):
        return Review.of(kept["review"])
    if not registry.is_whole(job.store, old):
        return Review(["it has lost some of its tables or weights, so the two cannot be compared"], is_better=False)
    from wordsight.pipelines.gate.review import examine

    review = examine(job, new, old)
    job.store.write(path, dump({"created": now(), "review": asdict(review)}))
    return review


def _version(job: Job, ingested: Ingested, extracted: Extracted, trained: dict[str, Table]) -> Record:
    """All that is needed to score a new image as this run scored its own."""
    inputs = {"frames": ingested.frames.facts["content"], "descriptions": ingested.descriptions.facts["content"]}
    folders = job.run["tables"]
    return {
        # Files that were only touched give new folders of frames, but no new version.
        "key": fingerprint([folders[name] for name in ("classifiers", "descriptions", "rejects")]),
        **{name: job.run[name] for name in ("run", "started", "tables", "versions")},
        "weights": extracted.weights,
        "encoder": extracted.features.facts["encoder"],
        "inputs": inputs,
        "words": trained["classifiers"].rows,
        **trained["classifiers"].facts,
        "config": redact(job.run["config"]),
    }
