"""Registering a run's result, and deciding whether it becomes the current model."""

from dataclasses import dataclass

import numpy as np

from wordsight.schemas.errors import WordsightError
from wordsight.store import registry, runs, tables
from wordsight.store.store import POINTER, Record, Store

FEWEST_SHARED_OBJECTS = 6


@dataclass(frozen=True)
class Verdict:
    model: str
    outcome: str  # published, unchanged, superseded or held
    message: str


def publish(store: Store, record: Record, max_drop: float) -> Verdict:
    """`record` needs `key`, which is equal for equal results, and `started`, its run's start."""

    def unchanged() -> Record | None:
        pointer = store.record(POINTER)
        candidates = [pointer and registry.resolve(store, pointer["model"]), registry.newest_trained(store)]
        return next((v for v in candidates if v and v["key"] == record["key"] and registry.is_whole(store, v)), None)

    version = registry.register(store, record, unchanged)
    name, verdicts = version["model"], []

    def change(pointer: Record | None) -> Record | None:
        verdicts.append(_judge(store, pointer, version, record, max_drop))
        if verdicts[-1].outcome != "published":
            return None
        if not registry.is_whole(store, version):
            raise WordsightError(f"{name} lost a table before it could be published; run again")
        return registry.pointer_to(version, registry.history_after(pointer, version), record["started"])

    registry.move(store, None, change)
    return verdicts[-1]


def _judge(store: Store, pointer: Record | None, version: Record, run: Record, max_drop: float) -> Verdict:
    name, current = version["model"], pointer["model"] if pointer else None
    if name == current:
        return Verdict(name, "unchanged", f"Nothing has changed; {name} is still the current model.")
    if pointer and (run["started"] <= pointer["settled"] or runs.overtaken(store, run)):
        return Verdict(name, "superseded", f"Registered {name}. A later run has finished, so {current} stays current.")
    if pointer and _was_declined(store, pointer, version):
        return Verdict(name, "unchanged", f"Nothing new was learnt in {name}; {current} was chosen, and stays current.")
    change = compare(store, pointer, version) if pointer else None
    if change and change["after"] - change["before"] < -max(max_drop, 2 * change["error"]):
        return Verdict(
            name,
            "held",
            f"{name} is registered but not promoted, because it is clearly worse than {current}: on the "
            f"{change['objects']} held-out objects that both have, a description prefers its own object to a rival "
            f"{change['after']:.1%} of the time, against {change['before']:.1%}. "
            f"`wordsight promote {name}` accepts it, and `wordsight promote {current}` declines it.",
        )
    return Verdict(name, "published", f"Published {name}.")


def _was_declined(store: Store, pointer: Record, version: Record) -> bool:
    """Whether a person chose the current model over this one, or over the same training from a renamed file."""
    offered = registry.newest_trained(store, pointer["settled"])
    training = version["tables"]["rivals"]
    return bool(offered and offered["tables"]["rivals"] == training != pointer["tables"]["rivals"])


def compare(store: Store, old: Record, new: Record) -> Record | None:
    """Held-out results on the objects that both versions have, against rivals that both have. None if too few."""
    found = [tables.find(store, record["tables"]["rivals"]) for record in (old, new)]
    rivals = [tables.to_rows(table.read()) if table else [] for table in found]
    shared = set.intersection(*({row[0] for row in rows} for rows in rivals))
    wins: list[dict[str, list[float]]] = [{}, {}]
    for rows, by_object in zip(rivals, wins, strict=True):
        for object_id, rival_id, rate in rows:
            if object_id in shared and rival_id in shared:
                by_object.setdefault(object_id, []).append(rate)
    objects = sorted(wins[0].keys() & wins[1].keys())
    if len(objects) < FEWEST_SHARED_OBJECTS:
        return None
    before, after = (np.array([np.mean(by_object[name]) for name in objects]) for by_object in wins)
    error = float(np.std(after - before, ddof=1) / np.sqrt(len(objects)))
    return {"objects": len(objects), "before": float(before.mean()), "after": float(after.mean()), "error": error}
