"""Train: features and descriptions become classifiers, their held-out scores and every frame's annotations."""

from wordsight.pipelines.extract.stage import Extracted
from wordsight.pipelines.ingest.stage import Ingested
from wordsight.pipelines.job import Job
from wordsight.schemas.config import Config
from wordsight.store import tables
from wordsight.store.store import fingerprint
from wordsight.store.tables import Table

# Raise this when the same features, descriptions and settings would give other classifiers or scores.
CODE = 1
TABLES = ("classifiers", "metrics", "annotations", "rivals", "background", "examples", "thumbnails")


def data_key(config: Config, frames: Table, descriptions: Table, streams: Table) -> str:
    """Stands for all that a trial depends on, apart from its own setting."""
    fixed = config.train.model_dump(exclude={"C", "statistics_weight", "own_weight"})
    layers = config.fusion.streams != "none" and config.fusion.model_dump(exclude={"streams", "stream_epochs"})
    inputs = (frames.facts["content"], descriptions.facts["content"], streams.facts["encoder"])
    return fingerprint(CODE, inputs, fixed, layers, config.language, config.seed)


def train(job: Job, ingested: Ingested, extracted: Extracted) -> dict[str, Table]:
    with job.stage("train") as counts:
        key = data_key(job.config, ingested.frames, ingested.descriptions, extracted.streams)
        name = fingerprint(key, job.config.train, extracted.features.facts["encoder"])
        folders = {table: f"tables/{table}/{name}" for table in TABLES}
        found = {table: whole for table, folder in folders.items() if (whole := tables.find(job.store, folder))}
        if len(found) == len(TABLES):
            counts["reused"] = found["classifiers"].facts["fitted"]
        else:
            from wordsight.pipelines.train.fit import fit_and_score

            parts, facts = fit_and_score(job, ingested, extracted, key, counts)
            for table, folder in folders.items():
                found[table] = found.get(table) or tables.put(
                    job.store, folder, parts[table], facts if table == "classifiers" else None
                )
        job.run["tables"] |= folders
        facts = found["classifiers"].facts
        counts |= {
            "words": found["classifiers"].rows,
            "not_converged": facts["not_converged"],
            "annotations": found["annotations"].rows,
        }
    return found
