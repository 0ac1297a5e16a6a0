"""Removing what nothing needs any more."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass

from wordsight.io import files
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Dated, Pointer, Version
from wordsight.schemas.runs import Run
from wordsight.store import aliases, leases, pointers, registry, runs
from wordsight.store.store import CURRENT, Damaged, Store, age

_KEY, _RUN = "[0-9a-f]{20}", runs.NAME
_TABLE = rf"tables/[a-z]+/(?:{_KEY}-)?{_KEY}|evaluations/v\d+/[a-z-]+-{_KEY}"
# Every name that a store writes. The group is the file's owner: the thing that is kept or removed whole.
_OURS = [
    re.compile(pattern)
    for pattern in (
        rf"({_TABLE})(?:\.json|\.begun\.json|\.plan\.parquet|/part-\d{{5}}\.parquet)",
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
DAY = 86400


class _Work(Dated):
    """Any of those records."""

    hash: str | None = None  # of the weights that it stands for
    facts: dict[str, object] = {}  # of the table that it seals


@dataclass(frozen=True)
class Sweep:
    files: dict[str, int]  # sizes of what was removed, or would be
    waiting_for: list[str]  # writers at work, for whose sake nothing was touched


def collect(store: Store, keep_days: float, dry_run: bool) -> Sweep:
    """It removes nothing unless it can read every record that could name something as needed."""
    if not (registry.versions(store) or runs.read_all(store) or aliases.read(store)):
        raise WordsightError(f"{store} is not a wordsight store: it has no model and no run; check --store")
    if dry_run:
        return _plan(store, keep_days)
    with leases.lease(store, "gc"):
        sweep = _plan(store, keep_days)
        # Versions go first and seals next, so that whatever is still named is still whole.
        remaining = set(sweep.files)
        for ending in ("model.json", ".json", ""):
            paths = {path for path in remaining if path.endswith(ending)}
            files.concurrently(store.remove, paths)
            remaining -= paths
        if store.local:
            for folder in {os.path.dirname(path) for path in sweep.files}:
                with suppress(OSError):  # it is not empty
                    os.rmdir(f"{store.root}/{folder}")
    return sweep


def _plan(store: Store, keep_days: float) -> Sweep:
    # Listed first, so that the files of a writer who comes later are never among them.
    listing, alive = store.list(""), leases.live(store, _stop)
    if writers := [holder for holder, lease in alive.items() if lease.kind != "gc"]:
        return Sweep({}, writers)
    needed = _needed(store, keep_days * DAY) | {f"leases/{holder}" for holder in alive}
    garbage = {path: size for path, size in listing.items() if (owner := _owner(path)) and owner not in needed}
    return Sweep(garbage, [])


def _owner(path: str) -> str | None:
    """None for a file that is not ours. An evaluation goes with its version."""
    owner = next((found[1] for pattern in _OURS if (found := pattern.fullmatch(path))), None)
    if owner and owner.startswith("evaluations/"):
        _, version, _ = owner.split("/")
        return f"models/{version}"
    return owner


def _stop(damage: Damaged) -> None:
    raise WordsightError(f"gc removed nothing, because it cannot tell what is needed: {damage}")


def _needed(store: Store, seconds: float) -> set[str]:
    """The owners to keep."""
    versions = _kept_versions(store, seconds)
    needed = {f"numbers/v{registry.last_number(store)}"}
    for version in versions:
        needed |= {f"models/{version.model}", f"numbers/{version.model}", *version.lesson_folders}
    records: list[Version | Run] = [*versions, *_kept_runs(store, seconds)]
    for record in records:
        needed |= {record.run, *record.tables.values(), *(f"weights/{digest}" for digest in record.weights.values())}

    # Work that is unfinished, or that belongs to no version yet, is kept while it is young.
    for folder, names in _DATING.items():
        for path, work in store.records(folder, names, _Work, _stop).items():
            name = f"{folder}/{path.removesuffix('.json').removesuffix('.begun')}"
            weights = {f"weights/{work.hash}"} if work.hash else set()
            if weights & needed or (age(work.created) < seconds and not _may_be_a_users(name, work)):
                needed |= {name, *weights}
    return needed


def _may_be_a_users(name: str, work: _Work) -> bool:
    """A user's images and classifiers last only as long as a version holds them. Trained classifiers have facts."""
    return name.startswith("tables/lessons/") or (name.startswith("tables/classifiers/") and not work.facts)


def _kept_versions(store: Store, seconds: float) -> list[Version]:
    """Those that are published or were lately, that one rollback would publish, that are young, and the newest."""
    versions = registry.versions(store, _stop)
    every_pointer = _pointers(store, versions)
    names = {version.model for version in [*versions[-1:], registry.newest_trained(store)] if version}
    for pointer in every_pointer.values():
        names |= {pointer.model, pointer.benchmark or pointer.model, *pointer.history[-1:]}
    names |= {name for name, time in pointers.retirements(store, every_pointer, _stop).items() if age(time) < seconds}
    return [version for version in versions if version.model in names or age(version.created) < seconds]


def _pointers(store: Store, versions: list[Version]) -> dict[str | None, Pointer]:
    """By alias, with None for the current model's. A record that has gone missing may yet be restored."""
    found: dict[str | None, Pointer] = {}
    if current := aliases.read(store):
        found[None] = current
    elif len(versions) > 1:
        _stop(Damaged(f"{store}/{CURRENT} is missing; restore it, or choose a version with `wordsight promote`"))
    for name, pointer in aliases.read_all(store, _stop).items():
        found[name] = pointer
    present = {version.model for version in versions}
    for alias, pointer in found.items():
        if pointer.model not in present:
            missing = f"{store}/{registry.path_of(pointer.model)} is missing"
            way_out = "restore it, or move the pointer with `wordsight rollback`, `promote` or `forget`"
            _stop(Damaged(f"{missing}, and {aliases.path_of(alias)} names it; {way_out}"))
    return found


def _kept_runs(store: Store, seconds: float) -> list[Run]:
    """The next run starts from the tables of the latest that finished, and of any that have died since."""
    kept, found_finished = [], False
    for run in runs.read_all(store, _stop):
        if not found_finished or age(run.started) < seconds:
            kept.append(run)
        found_finished |= run.reached_registry
    return kept
