"""Immutable versions, and the pointers to them: `current.json` and aliases."""

import re
from collections.abc import Callable

from wordsight.schemas.errors import WordsightError
from wordsight.store import tables
from wordsight.store.store import POINTER, Record, Store, dump, now

HISTORY = 20
_VERSION = re.compile(r"v(\d+)/model\.json")


def number(name: str) -> int:
    return int(name[1:])


def versions(store: Store) -> list[Record]:
    """Oldest first."""
    found = [record for path, record in store.records("models").items() if _VERSION.fullmatch(path)]
    return sorted(found, key=lambda record: number(record["model"]))


def newest_trained(store: Store, by: str = "9999") -> Record | None:
    """The version whose run started last, or last by a time. Taught versions do not count."""
    trained = (version for version in versions(store) if "user" not in version and version["started"] <= by)
    return max(trained, key=lambda version: version["started"], default=None)


def aliases(store: Store) -> dict[str, Record]:
    return {path.removesuffix(".json"): record for path, record in store.records("aliases").items()}


def pointer_path(alias: str | None) -> str:
    if alias is not None and not re.fullmatch(r"\w[\w.@-]{0,63}", alias):
        raise WordsightError(f"{alias!r} cannot be an alias; use up to 64 letters, digits and _ . @ -")
    return POINTER if alias is None else f"aliases/{alias}.json"


def resolve(store: Store, version: str | int | None = None, alias: str | None = None) -> Record:
    """A version's record: the named one, an alias's, or the current one."""
    if version is not None and alias is not None:
        raise WordsightError("give a version or an alias, not both")
    if version is None:
        if not (pointer := store.record(pointer_path(alias))):
            raise WordsightError(
                f"{store} has no alias {alias}"
                if alias
                else f"{store} has no published model; `wordsight run` makes one"
            )
        version = pointer["model"]
    name = f"v{str(version).removeprefix('v')}"
    if not (_VERSION.fullmatch(f"{name}/model.json") and (record := store.record(f"models/{name}/model.json"))):
        raise WordsightError(f"{store} has no version {version}; `wordsight models` lists them")
    return record


def is_whole(store: Store, record: Record) -> bool:
    stored = store.list("weights")
    return all(f"{digest}.safetensors" in stored for digest in record["weights"].values()) and all(
        tables.find(store, folder) for folder in record["tables"].values()
    )


def register(store: Store, record: Record, reuse: Callable[[], Record | None] = lambda: None) -> Record:
    """Give the record the next free version, unless `reuse` finds one that serves. Racing callers get one each."""
    while True:
        taken = [int(found[1]) for found in map(_VERSION.fullmatch, store.list("models")) if found]
        if existing := reuse():
            return existing
        new = record | {"model": f"v{max(taken, default=0) + 1}", "created": now()}
        if store.create(f"models/{new['model']}/model.json", dump(new)):
            return new


def pointer_to(record: Record, history: list[str], settled: str) -> Record:
    """`settled` is a time: no version from a run that started by then is promoted on its own."""
    fields = {key: record[key] for key in ("run", "model", "tables")}
    return fields | {"history": history[-HISTORY:], "settled": settled, "updated": now()}


def history_after(pointer: Record | None, record: Record) -> list[str]:
    """The versions that a rollback would go through, once `pointer` has moved to `record`."""
    return [*pointer["history"], *[pointer["model"]] * (pointer["model"] != record["model"])] if pointer else []


def promote(store: Store, version: str, alias: str | None = None) -> Record:
    record = resolve(store, version)
    if alias is None and "user" in record:
        raise WordsightError(
            f"{record['model']} holds {record['user']}'s own words; give it an alias, or promote {record['base']}"
        )
    return _move(store, alias, lambda pointer: (record, history_after(pointer, record)))


def rollback(store: Store, alias: str | None = None) -> Record:
    """Go back to the version that the pointer named before."""

    def back(pointer: Record | None) -> tuple[Record, list[str]]:
        if not pointer or not pointer["history"]:
            raise WordsightError(f"{alias or 'the current model'} has no earlier version to roll back to")
        return resolve(store, pointer["history"][-1]), pointer["history"][:-1]

    return _move(store, alias, back)


def _move(store: Store, alias: str | None, target: Callable[[Record | None], tuple[Record, list[str]]]) -> Record:
    """A person's choice, which stands until a newer version comes."""

    def change(pointer: Record | None) -> Record:
        record, history = target(pointer)
        if alias and pointer and resolve(store, pointer["model"]).get("user") == alias != record.get("user"):
            raise WordsightError(f"the alias {alias} holds that user's taught words, which {record['model']} lacks")
        if not is_whole(store, record):
            raise WordsightError(f"{record['model']} has lost some of its tables or weights, so it cannot be published")
        return pointer_to(record, history, (newest_trained(store) or record)["started"])

    store.update(pointer_path(alias), change)
    return resolve(store, alias=alias)
