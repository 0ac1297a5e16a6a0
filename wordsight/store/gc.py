"""Removing what nothing needs any more."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass

from wordsight import files
from wordsight.store import leases, registry, runs
from wordsight.store.store import POINTER, Store, age

_KEY, _RUN = "[0-9a-f]{20}", r"\d{8}T\d{6}Z-[0-9a-f]{6}"
# Every name that a store writes. The group is the thing that the file belongs to, which is kept or removed whole.
_OURS = [
    re.compile(pattern)
    for pattern in (
        rf"((?:tables/[a-z]+/(?:{_KEY}-)?|evaluations/v\d+/[a-z-]+-){_KEY})(?:\.json|\.begun\.json|/part-\d{{5}}\.parquet)",
        r"(models/v\d+)/model\.json",
        rf"(?:runs|reports)/({_RUN})\.(?:json|html)",
        r"(weights/[0-9a-f]{64})\.safetensors",
        rf"((?:weights|work)/{_KEY})\.(?:json|safetensors)",
        rf"(leases/(?:{_RUN}|[0-9a-f]{{32}}))\.json",
        r"(tmp/[0-9a-f]{32})",
    )
]


@dataclass(frozen=True)
class Sweep:
    files: dict[str, int]  # sizes of what was removed, or would be
    waiting_for: list[str]  # writers at work, for whose sake nothing was touched


def collect(store: Store, keep_days: float, dry_run: bool) -> Sweep:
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
    listing, alive = store.list(""), leases.live(store)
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


def _needed(store: Store, seconds: float) -> set[str]:
    pointers = list(filter(None, [store.record(POINTER), *registry.aliases(store).values()]))
    versions, history = registry.versions(store), runs.runs(store)
    # What is published, what one rollback would publish, and the newest, so that its number is never used again.
    names = {name for pointer in pointers for name in [pointer["model"], *pointer["history"][-1:]]}
    names |= {v["model"] for v in [*versions[-1:], registry.newest_trained(store)] if v}
    kept = [version for version in versions if version["model"] in names or age(version["created"]) < seconds]
    needed = {f"models/{version['model']}" for version in kept} | {version["run"] for version in kept}

    # The next run starts from the tables of the latest that finished, and of any that have died since.
    finished = next((i for i, run in enumerate(history) if run["model"] and run["command"] != "evaluate"), len(history))
    recent = [run for i, run in enumerate(history) if i <= finished or age(run["started"]) < seconds]
    needed |= {run["run"] for run in recent}
    for record in kept + recent:
        needed |= {*record["tables"].values(), *(f for folders in record.get("lessons", {}).values() for f in folders)}
        needed |= {f"weights/{digest}" for digest in record.get("weights", {}).values()}

    # Work that is unfinished, or that belongs to no version yet, is kept while it is young.
    for folder in ("tables", "work", "weights"):
        for path, record in store.records(folder).items():
            young = age(record["created"]) < seconds
            if young or f"weights/{record.get('hash')}" in needed:
                needed |= {
                    f"{folder}/{path.removesuffix('.json').removesuffix('.begun')}",
                    f"weights/{record.get('hash')}",
                }
    return needed
