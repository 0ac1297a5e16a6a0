"""Registering a run's result, and deciding whether it becomes the current model."""

from collections.abc import Callable
from dataclasses import dataclass

from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Pointer, Result, Value, Version
from wordsight.schemas.runs import Comparison, Decision
from wordsight.store import aliases, pointers, registry, runs
from wordsight.store.store import Store


class Review(Value):
    """A new version beside an earlier one."""

    objections: list[str]  # each speaks of the earlier version as "it"
    is_better: bool  # whether later versions should be measured against the new one instead
    comparison: Comparison | None = None
    changes: list[str] = []  # sentences that compare the two, given where there are objections


Reviewer = Callable[[Version, Version], Review]  # takes the new version and the earlier one


@dataclass(frozen=True)
class Verdict:
    model: str
    outcome: Decision
    message: str
    comparison: Comparison | None = None  # with the version that was current
    benchmark: str | None = None  # what later versions must also match, if this one is published


def publish(store: Store, result: Result, review: Reviewer) -> Verdict:
    version = registry.register(store, result, reuse=lambda: _same_version(store, result))
    # A review is too slow to hold a lock for, so it is made again if another writer moves the pointer meanwhile.
    while True:
        seen = aliases.read(store)
        if not registry.is_whole(store, version):
            raise WordsightError(f"{version.model} lost a table before it could be published; run again")
        verdict = _judge(store, seen, version, result, review)
        if verdict.outcome != "published":
            return verdict
        pointer = pointers.pointer_to(version, pointers.history_after(seen, version), settled=result.started)
        if pointers.swap(store, None, seen, pointer.changed(benchmark=verdict.benchmark)):
            return verdict


def _same_version(store: Store, result: Result) -> Version | None:
    """The current or the newest version, if it holds this result already."""
    current = registry.resolve(store) if aliases.read(store) else None
    for version in (current, registry.newest_trained(store)):
        if version and version.key == result.key and registry.is_whole(store, version):
            return version
    return None


def _judge(store: Store, pointer: Pointer | None, version: Version, result: Result, review: Reviewer) -> Verdict:
    """`result` is this run's, whereas an earlier run may have registered `version`."""
    name = version.model
    if pointer is None:
        return Verdict(name, "published", f"Published {name}.", benchmark=name)
    current = pointer.model
    if name == current:
        return Verdict(name, "unchanged", f"Nothing has changed; {name} is still the current model.")
    if result.started <= pointer.settled or runs.is_overtaken(store, result.run, result.started):
        return Verdict(name, "superseded", f"Registered {name}. A later run has finished, so {current} stays current.")
    if _was_declined(store, pointer, version):
        return Verdict(name, "unchanged", f"Nothing new was learnt in {name}; {current} was chosen, and stays current.")

    beside_current = beside_benchmark = review(version, registry.resolve(store, current))
    if beside_current.objections:
        return _held(name, current, current, beside_current, beside_current.comparison)
    # Small steps each pass beside the current version, so they are also added up since the benchmark.
    benchmark = current
    if pointer.benchmark and pointer.benchmark != current and (best := registry.readable(store, pointer.benchmark)):
        benchmark, beside_benchmark = best.model, review(version, best)
    if beside_benchmark.objections:
        rival = f"{benchmark}, the best recent version"
        return _held(name, current, rival, beside_benchmark, beside_current.comparison)
    benchmark = name if beside_benchmark.is_better else benchmark
    return Verdict(name, "published", f"Published {name}.", beside_current.comparison, benchmark)


def _held(name: str, current: str, rival: str, review: Review, comparison: Comparison | None) -> Verdict:
    lines = [
        f"{name} is registered but not promoted, because it looks clearly worse than {rival}:",
        *(f"- {objection}" for objection in review.objections),
        *review.changes,
        f"`wordsight promote {name}` accepts it, and `wordsight promote {current}` declines it.",
    ]
    return Verdict(name, "held", "\n".join(lines), comparison)


def _was_declined(store: Store, pointer: Pointer, version: Version) -> bool:
    """Whether a person chose the current model over this one, or over the same training from a renamed file."""
    offered = registry.newest_trained(store, by=pointer.settled)
    training = version.tables["rivals"]  # that folder is named for the training alone
    return offered is not None and offered.tables["rivals"] == training and training != pointer.tables["rivals"]
