"""One self-contained HTML page about a run and its model."""

import base64
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from wordsight.schemas.records import Version
from wordsight.schemas.runs import Run
from wordsight.schemas.scores import SCORE_NAMES, HeldOutScores
from wordsight.store import registry, tables
from wordsight.store.store import Store
from wordsight.store.tables import Seal

MAX_REJECTS = 200
_TRAINING_SETTINGS = ("language", "seed", "encoder", "fusion", "train")
_HELD_OUT_SEAL = re.compile(r"held-out-[0-9a-f]+\.json")


@dataclass(frozen=True)
class Change:
    previous: str  # the version that it is from
    changed: list[str]  # inputs and groups of settings
    added: list[str]  # words
    removed: list[str]


def write_report(store: Store, run: Run) -> str:
    """Save the page in the store, and give its path there."""
    path = f"reports/{run.run}.html"
    store.write(path, render(store, run).encode())
    return path


def render(store: Store, run: Run) -> str:
    version = registry.resolve(store, run.model)

    def read(name: str, columns: list[str] | None = None) -> list[dict[str, Any]]:
        return tables.open_table(store, version.tables[name]).read(columns).to_pylist()

    thumbnails = read("thumbnails")
    picture_of = {row["frame_id"]: number for number, row in enumerate(thumbnails)}
    examples = defaultdict(list)
    for row in read("examples"):
        examples[row["word"]].append([row["kind"], picture_of[row["frame_id"]], round(row["probability"], 3)])
    metrics = {row["word"]: row for row in read("metrics")}
    words: list[dict[str, Any]] = [
        metrics[row["word"]] | row | {"examples": examples[row["word"]]}
        for row in read("classifiers", ["word", "threshold", "descriptions", "objects"])
    ]
    pictures = [[row["frame_id"], base64.b64encode(row["thumbnail"]).decode()] for row in thumbnails]
    environment = Environment(loader=PackageLoader("wordsight.report", "."), autoescape=True, undefined=StrictUndefined)
    return environment.get_template("page.html").render(
        run=run,
        version=version,
        scores=_most_repeated(store, version) or version.held_out,
        names=SCORE_NAMES,
        rejects=read("rejects")[:MAX_REJECTS],
        change=_change(store, version, {row["word"] for row in words}),
        data={"words": words, "pictures": pictures},
    )


def _most_repeated(store: Store, version: Version) -> HeldOutScores | None:
    """The version's held-out evaluation with the most repeats."""
    seals = store.records(f"evaluations/{version.model}", _HELD_OUT_SEAL, Seal).values()
    evaluations = [HeldOutScores.model_validate(seal.facts) for seal in seals if seal.facts]
    return max(evaluations, key=lambda scores: scores.repeats, default=None)


def _change(store: Store, version: Version, words: set[str]) -> Change | None:
    earlier = [other for other in registry.versions(store) if other.user is None and other.started < version.started]
    previous = max(earlier, key=lambda other: other.started, default=None)
    if not previous or not (classifiers := tables.find(store, previous.tables["classifiers"])):
        return None
    before = set(classifiers.read(["word"])["word"].to_pylist())
    changed = [name for name, digest in version.inputs.items() if digest != previous.inputs[name]]
    changed += [key for key in _TRAINING_SETTINGS if version.config[key] != previous.config[key]]
    return Change(previous.model, changed, added=sorted(words - before), removed=sorted(before - words))
