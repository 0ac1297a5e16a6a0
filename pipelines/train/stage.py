"""Train: features and descriptions become classifiers, their held-out scores and every frame's annotations."""

from dataclasses import dataclass, replace

from wordsight.pipelines.extract.stage import Extracted
from wordsight.pipelines.ingest.stage import Ingested
from wordsight.pipelines.job import Job
from wordsight.pipelines.train.inputs import Inputs
from wordsight.pipelines.train.texts import build_texts
from wordsight.schemas.records import Folders, Training
from wordsight.schemas.runs import TrainStage
from wordsight.store import building, tables
from wordsight.store.store import fingerprint

TABLES = ("classifiers", "metrics", "annotations", "rivals", "background", "examples", "thumbnails")


@dataclass(frozen=True)
class Trained:
    folders: Folders
    training: Training
    summary: TrainStage


def train(job: Job, ingested: Ingested, extracted: Extracted) -> Trained:
    inputs = Inputs(job.config, ingested.frames, ingested.descriptions, extracted.features, extracted.streams)
    key = fingerprint(inputs.trial_key, job.config.train, extracted.features.facts["encoder"])
    folders, text_folders = {name: f"tables/{name}/{key}" for name in TABLES}, {}
    if "text" in extracted.weights:
        said = (text for _, _, text in inputs.said())
        texts = build_texts(job, job.config, extracted.weights, said, ingested.descriptions.facts["content"])
        inputs, text_folders = replace(inputs, texts=texts), {"texts": texts.folder}
        folders["memory"] = f"tables/memory/{key}"

    computed = 0
    if not all(tables.find(job.store, folder) for folder in folders.values()):
        from wordsight.pipelines.train.fit import fit_and_score

        fitted = fit_and_score(job, inputs)
        computed = fitted.computed
        for name, folder in folders.items():
            building.put(job.store, folder, fitted.parts[name], fitted.training if name == "classifiers" else None)

    classifiers = tables.open_table(job.store, folders["classifiers"])
    training = Training.model_validate(classifiers.facts)
    summary = TrainStage(
        computed=computed,
        reused=training.fitted - computed,
        words=classifiers.rows,
        not_converged=training.not_converged,
        annotations=tables.open_table(job.store, folders["annotations"]).rows,
    )
    return Trained(folders | text_folders, training, summary)
