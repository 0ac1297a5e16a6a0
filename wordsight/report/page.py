"""One self-contained HTML page about a run and its model."""

import base64
from collections import defaultdict

from jinja2 import Environment, PackageLoader, StrictUndefined

from wordsight.io.redact import redact
from wordsight.store import registry, tables
from wordsight.store.store import Record, Store

MAX_REJECTS = 200
SCORE_NAMES = {
    "top1": "Picks the right object",
    "mrr": "Mean reciprocal rank",
    "top1_of_5": "Picks it out of five",
    "precision": "Word precision",
    "recall": "Word recall",
    "f1": "Word F1",
    "average_precision": "Word average precision",
    "calibration_error": "Word calibration error",
}


def write(store: Store, run: Record) -> str:
    """Save the page in the store, and give its path there."""
    path = f"reports/{run['run']}.html"
    store.write(path, render(store, run).encode())
    return path


def render(store: Store, run: Record) -> str:
    version = registry.resolve(store, run["model"])

    def read(name: str, columns: list[str] | None = None) -> list[Record]:
        return tables.open_table(store, version["tables"][name]).read(columns).to_pylist()

    thumbnails = read("thumbnails")
    places = {row["frame_id"]: place for place, row in enumerate(thumbnails)}
    examples = defaultdict(list)
    for row in read("examples"):
        examples[row["word"]].append([row["kind"], places[row["frame_id"]], round(row["probability"], 3)])
    metrics = {row["word"]: row for row in read("metrics")}
    words: list[Record] = [
        metrics[row["word"]] | row | {"examples": examples[row["word"]]}
        for row in read("classifiers", ["word", "threshold", "descriptions", "objects"])
    ]
    pictures = [[row["frame_id"], base64.b64encode(row["thumbnail"]).decode()] for row in thumbnails]
    environment = Environment(loader=PackageLoader("wordsight.report", "."), autoescape=True, undefined=StrictUndefined)
    return environment.get_template("page.html").render(
        run=redact(run),
        version=version,
        held_out=version["held_out"],
        repeated=_repeated(store, version),
        names=SCORE_NAMES,
        rejects=read("rejects")[:MAX_REJECTS],
        change=_change(store, version, {row["word"] for row in words}),
        data={"words": words, "pictures": pictures},
    )


def _repeated(store: Store, version: Record) -> Record | None:
    """The version's held-out evaluation with the most repeats."""
    found = [record.get("facts", {}) for record in store.records(f"evaluations/{version['model']}").values()]
    return max(
        (facts for facts in found if facts.get("protocol") == "held-out"), key=lambda f: f["repeats"], default=None
    )


def _change(store: Store, version: Record, words: set[str]) -> Record | None:
    earlier = [v for v in registry.versions(store) if "user" not in v and v["started"] < version["started"]]
    previous = max(earlier, key=lambda v: v["started"], default=None)
    if not previous or not (table := tables.find(store, previous["tables"]["classifiers"])):
        return None
    before = set(table.read(["word"])["word"].to_pylist())
    changed = [name for name, digest in version["inputs"].items() if digest != previous["inputs"][name]]
    changed += [
        key
        for key in ("language", "seed", "encoder", "fusion", "train")
        if version["config"][key] != previous["config"][key]
    ]
    return {
        "previous": previous,
        "changed": changed,
        "added": sorted(words - before),
        "removed": sorted(before - words),
    }
