"""Registering a run's result, and deciding whether it becomes the current model."""

from collections.abc import Callable
from dataclasses import dataclass

from wordsight.schemas.errors import WordsightError
from wordsight.store import registry, runs
from wordsight.store.store import Record, Store


@dataclass(frozen=True)
class Comparison:
    """How often each of two versions picks the right unseen object from the earlier one's descriptions."""

    model: str  # the earlier version
    objects: int
    before: float
    after: float
    error: float  # the standard error of the difference


@dataclass(frozen=True)
class Review:
    """A new version beside an earlier one."""

    objections: list[str]  # each speaks of the earlier version as "it"
    is_better: bool  # whether later versions should be measured against the new one instead
    comparison: Comparison | None = None

    @classmethod
    def of(cls, record: Record) -> "Review":
        comparison = record["comparison"] and Comparison(**record["comparison"])
        return cls(record["objections"], record["is_better"], comparison)


Reviewer = Callable[[Record, Record], Review]  # takes the new version and the earlier one


@dataclass(frozen=True)
class Verdict:
    model: str
    outcome: str  # published, unchanged, superseded or held
    message: str
    comparison: Comparison | None = None  # with the version that was current
    benchmark: str | None = None  # what later versions must also match, if this one is published


def publish(store: Store, record: Record, review: Reviewer) -> Verdict:
    """`record` needs `key`, which is equal for equal results, and `started`, its run's start."""

    def unchanged() -> Record | None:
        pointer = registry.read_pointer(store)
        candidates = [pointer and registry.resolve(store, pointer["model"]), registry.newest_trained(store)]
        return next((v for v in candidates if v and v["key"] == record["key"] and registry.is_whole(store, v)), None)

    version = registry.register(store, record, unchanged)
    # A review is too slow to hold a lock for, so it is made again if another writer moves the pointer meanwhile.
    while True:
        seen = registry.read_pointer(store)
        verdict = _judge(store, seen, version, record, review)
        if verdict.outcome != "published":
            return verdict
        if not registry.is_whole(store, version):
            raise WordsightError(f"{verdict.model} lost a table before it could be published; run again")
        pointer = registry.pointer_to(version, registry.history_after(seen, version), record["started"])
        pointer["benchmark"] = verdict.benchmark
        if registry.swap(store, None, seen, pointer):
            return verdict


def _judge(store: Store, pointer: Record | None, version: Record, run: Record, review: Reviewer) -> Verdict:
    name = version["model"]
    if pointer is None:
        return Verdict(name, "published", f"Published {name}.", benchmark=name)
    current = pointer["model"]
    if name == current:
        return Verdict(name, "unchanged", f"Nothing has changed; {name} is still the current model.")
    if run["started"] <= pointer["settled"] or runs.overtaken(store, run):
        return Verdict(name, "superseded", f"Registered {name}. A later run has finished, so {current} stays current.")
    if _was_declined(store, pointer, version):
        return Verdict(name, "unchanged", f"Nothing new was learnt in {name}; {current} was chosen, and stays current.")

    beside_current = review(version, registry.resolve(store, current))
    if beside_current.objections:
        return _held(name, current, current, beside_current.objections, beside_current.comparison)
    # Small steps each pass beside the current version, so they are also added up since the benchmark.
    benchmark: str = pointer.get("benchmark") or current
    if not registry.readable(store, benchmark):
        benchmark = current
    beside_benchmark = beside_current if benchmark == current else review(version, registry.resolve(store, benchmark))
    if beside_benchmark.objections:
        rival = f"{benchmark}, the best recent version"
        return _held(name, current, rival, beside_benchmark.objections, beside_current.comparison)
    benchmark = name if beside_benchmark.is_better else benchmark
    return Verdict(name, "published", f"Published {name}.", beside_current.comparison, benchmark)


def _held(name: str, current: str, rival: str, objections: list[str], comparison: Comparison | None) -> Verdict:
    lines = [
        f"{name} is registered but not promoted, because it looks clearly worse than {rival}:",
        *(f"- {objection}" for objection in objections),
        f"`wordsight promote {name}` accepts it, and `wordsight promote {current}` declines it.",
    ]
    return Verdict(name, "held", "\n".join(lines), comparison)


def _was_declined(store: Store, pointer: Record, version: Record) -> bool:
    """Whether a person chose the current model over this one, or over the same training from a renamed file."""
    offered = registry.newest_trained(store, pointer["settled"])
    training = version["tables"]["rivals"]
    return bool(offered and offered["tables"]["rivals"] == training != pointer["tables"]["rivals"])
