"""One self-contained HTML page about a run and its model."""

import base64
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from wordsight.report.advising import advise
from wordsight.report.difference import compare
from wordsight.report.reading import Reading
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Dated, Version
from wordsight.schemas.runs import Run
from wordsight.schemas.scores import SCORE_MEANINGS, SCORE_NAMES, HeldOutScores
from wordsight.store import aliases, registry
from wordsight.store.store import Damaged, Store, fingerprint, now
from wordsight.store.tables import Seal
from wordsight.transforms.insight.advice import Advice
from wordsight.transforms.insight.contents import Shape

# Raise this when the same versions would give other findings.
CODE = 2
MAX_REJECTS = 200
CASES_SHOWN = 12
_HELD_OUT_SEAL = re.compile(r"held-out-[0-9a-f]+\.json")


class Findings(Dated):
    """The parts of the page that take long to work out. They are kept, so a run with nothing new stays quick."""

    shape: Shape
    advice: list[Advice]
    previous: str | None  # the version that `changes` are from
    changes: list[str]


def write_report(store: Store, run: Run) -> str:
    """Save the page in the store, and give its path there."""
    path = f"reports/{run.run}.html"
    store.write(path, render(store, run, may_write=True).encode())
    return path


def render(store: Store, run: Run, may_write: bool = False) -> str:
    version = registry.resolve(store, run.model)
    reading, current = Reading(store, version), aliases.read(store)
    environment = Environment(loader=PackageLoader("wordsight.report", "."), autoescape=True, undefined=StrictUndefined)
    return environment.get_template("page.html").render(
        run=run,
        version=version,
        current=current and current.model,
        written=now(),
        scores=_most_repeated(store, version) or version.held_out,
        names=SCORE_NAMES,
        meanings=SCORE_MEANINGS,
        findings=_findings(reading, run, may_write),
        rejects=reading.rows("rejects")[:MAX_REJECTS],
        data=_words_and_pictures(reading),
    )


def _words_and_pictures(reading: Reading) -> dict[str, Any]:
    """What the page's script draws the table of words from."""
    thumbnails = reading.rows("thumbnails")
    picture_of = {row["frame_id"]: number for number, row in enumerate(thumbnails)}
    examples = defaultdict(list)
    for row in reading.rows("examples"):
        examples[row["word"]].append([row["kind"], picture_of[row["frame_id"]], round(row["probability"], 5)])
    return {
        "words": [asdict(entry) | {"examples": examples[entry.word]} for entry in reading.vocabulary],
        "pictures": [[row["frame_id"], base64.b64encode(row["thumbnail"]).decode()] for row in thumbnails],
    }


def _findings(reading: Reading, run: Run, may_write: bool) -> Findings:
    store, version = reading.store, reading.version
    previous = _previous(store, version, run)
    path = f"work/{fingerprint('findings', CODE, version.model, version.key, previous and previous.model)}.json"
    with suppress(Damaged):
        if kept := store.record(path, Findings):
            return kept
    findings = Findings(
        created=now(),
        shape=reading.contents.shape(),
        advice=[replace(each, cases=each.cases[:CASES_SHOWN]) for each in advise(reading) if each.notable],
        previous=previous.model if previous else None,
        changes=_changes(Reading(store, previous), reading) if previous else [],
    )
    if may_write:
        store.save(path, findings)
    return findings


def _changes(old: Reading, new: Reading) -> list[str]:
    """An earlier version that cannot be read must not fail the run of a sound one."""
    try:
        return compare(old, new).sentences()
    except WordsightError as error:
        return [f"The two cannot be compared: {error}"]


def _most_repeated(store: Store, version: Version) -> HeldOutScores | None:
    """The version's held-out evaluation with the most repeats."""
    seals = store.records(f"evaluations/{version.model}", _HELD_OUT_SEAL, Seal).values()
    evaluations = [HeldOutScores.model_validate(seal.facts) for seal in seals if seal.facts]
    return max(evaluations, key=lambda scores: scores.repeats, default=None)


def _previous(store: Store, version: Version, run: Run) -> Version | None:
    """The version that the gate compared it with, or else the latest before it that is still whole."""
    earlier = [other for other in registry.versions(store) if other.user is None and other.started < version.started]
    comparison = run.comparison
    with suppress(Damaged):  # a run that found nothing new made no comparison of its own
        if not comparison and (first := store.record(f"runs/{version.run}.json", Run)):
            comparison = first.comparison
    compared = comparison.model if comparison else None
    earlier.sort(key=lambda other: (other.model == compared, other.started), reverse=True)
    return next((other for other in earlier if registry.is_whole(store, other)), None)
