"""Removing what nothing needs any more."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass

from wordsight.io import files
from wordsight.schemas.errors import WordsightError
from wordsight.store import leases, registry, runs, shapes
from wordsight.store.store import POINTER, Damaged, Record, Store, age

_KEY, _RUN = "[0-9a-f]{20}", runs.NAME
# Every name that a store writes. The group is the thing that the file belongs to, which is kept or removed whole.
_OURS = [
    re.compile(pattern)
    for pattern in (
        rf"((?:tables/[a-z]+/(?:{_KEY}-)?|evaluations/v\d+/[a-z-]+-){_KEY})(?:\.json|\.begun\.json|/part-\d{{5}}\.parquet)",
        r"(models/v\d+)/(?:model|retired)\.json",
        r"(numbers/v\d+)",
        rf"(?:runs|reports)/({_RUN})\.(?:json|html)",
        r"(weights/[0-9a-f]{64})\.safetensors",
        rf"((?:weights|work)/{_KEY})\.(?:json|safetensors)",
        rf"(leases/(?:{_RUN}|[0-9a-f]{{32}}))\.json",
        r"(tmp/[0-9a-f]{32})",
    )
]
# The records that date a table, a cached result or weights, by their paths within those folders.
_DATING = {
    "tables": re.compile(rf"[a-z]+/(?:{_KEY}-)?{_KEY}(?:\.begun)?\.json"),
    "work": re.compile(rf"{_KEY}\.json"),
    "weights": re.compile(rf"{_KEY}\.json"),
}


@dataclass(frozen=True)
class Sweep:
    files: dict[str, int]  # sizes of what was removed, or would be
    waiting_for: list[str]  # writers at work, for whose sake nothing was touched


def collect(store: Store, keep_days: float, dry_run: bool) -> Sweep:
    """It removes nothing unless it can read every record that could name something as needed."""
    if not (registry.versions(store) or runs.runs(store) or registry.read_pointer(store)):
        raise WordsightError(f"{store} is not a wordsight store: it has no model and no run; check --store")
    if dry_run:
        return _plan(store, keep_days)
    with leases.lease(store, "gc"):
        sweep = _plan(store, keep_days)
        # Versions go first and manifests next, so that whatever is still named is still whole.
        for stage in ("model.json", ".json", ""):
            files.concurrently(store.remove, [path for path in sweep.files if _stage(path) == stage])
        if store.local:
            for folder in {os.path.dirname(path) for path in sweep.files}:
                with suppress(OSError):  # it is not empty
                    os.rmdir(f"{store.root}/{folder}")
    return sweep


def _stage(path: str) -> str:
    return next(ending for ending in ("model.json", ".json", "") if path.endswith(ending))


def _plan(store: Store, keep_days: float) -> Sweep:
    # Listed first, so that the files of a writer who comes later are never among them.
    listing, alive = store.list(""), leases.live(store, _stop)
    if writers := [holder for holder, lease in alive.items() if lease["kind"] != "gc"]:
        return Sweep({}, writers)
    needed = _needed(store, keep_days * 86400) | {f"leases/{holder}" for holder in alive}
    garbage = {}
    for path, size in listing.items():
        owner = next((found[1] for pattern in _OURS if (found := pattern.fullmatch(path))), None)
        if (
            owner
            and owner not in needed
            and not (owner.startswith("evaluations/") and f"models/{path.split('/')[1]}" in needed)
        ):
            garbage[path] = size
    return Sweep(garbage, [])


def _stop(damage: Damaged) -> None:
    raise WordsightError(f"gc removed nothing, because it cannot tell what is needed: {damage}")


def _needed(store: Store, seconds: float) -> set[str]:
    versions, recent = _kept_versions(store, seconds), _kept_runs(store, seconds)
    needed = {f"{folder}/{version['model']}" for version in versions for folder in ("models", "numbers")}
    needed.add(f"numbers/v{registry.last_number(store)}")
    for record in versions + recent:
        needed |= {record["run"], *record["tables"].values(), *registry.lesson_folders(record)}
        needed |= {f"weights/{digest}" for digest in record.get("weights", {}).values()}

    # Work that is unfinished, or that belongs to no version yet, is kept while it is young.
    for folder, names in _DATING.items():
        for path, record in store.records(folder, names, shapes.Dated, _stop).items():
            name = f"{folder}/{path.removesuffix('.json').removesuffix('.begun')}"
            weights = {f"weights/{record['hash']}"} if "hash" in record else set()
            if weights & needed or (age(record["created"]) < seconds and not _may_be_a_users(name, record)):
                needed |= {name, *weights}
    return needed


def _may_be_a_users(name: str, record: Record) -> bool:
    """A user's images and classifiers last only as long as a version holds them. Trained classifiers have facts."""
    return name.startswith("tables/lessons/") or (name.startswith("tables/classifiers/") and not record.get("facts"))


def _kept_versions(store: Store, seconds: float) -> list[Record]:
    """Those that are published or were lately, that one rollback would publish, that are young, and the newest."""
    versions = registry.versions(store, _stop)
    pointers = _pointers(store, versions)
    names = {version["model"] for version in [*versions[-1:], registry.newest_trained(store)] if version}
    for pointer in pointers.values():
        names |= {pointer["model"], *pointer["history"][-1:]}
        if "benchmark" in pointer:
            names.add(pointer["benchmark"])
    names |= {name for name, time in registry.retirements(store, pointers, _stop).items() if age(time) < seconds}
    return [version for version in versions if version["model"] in names or age(version["created"]) < seconds]


def _pointers(store: Store, versions: list[Record]) -> dict[str | None, Record]:
    """By alias, with None for the current model's. A record that has gone missing may yet be restored."""
    pointers: dict[str | None, Record] = {}
    if current := registry.read_pointer(store):
        pointers[None] = current
    elif len(versions) > 1:
        _stop(Damaged(f"{store}/{POINTER} is missing; restore it, or choose a version with `wordsight promote`"))
    for alias, pointer in registry.aliases(store, _stop).items():
        pointers[alias] = pointer
    present = {version["model"] for version in versions}
    for name, pointer in pointers.items():
        if pointer["model"] not in present:
            missing = f"{store}/models/{pointer['model']}/model.json is missing"
            way_out = "restore it, or move the pointer with `wordsight rollback`, `promote` or `forget`"
            _stop(Damaged(f"{missing}, and {registry.pointer_path(name)} names it; {way_out}"))
    return pointers


def _kept_runs(store: Store, seconds: float) -> list[Record]:
    """The next run starts from the tables of the latest that finished, and of any that have died since."""
    history = runs.runs(store, _stop)
    finished = next((i for i, run in enumerate(history) if run["model"] and run["command"] != "evaluate"), len(history))
    return [run for i, run in enumerate(history) if i <= finished or age(run["started"]) < seconds]
