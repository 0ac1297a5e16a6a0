"""Immutable versions, and the pointers to them: `current.json` and aliases."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress

import regex

from wordsight.io.files import Denied
from wordsight.schemas.errors import WordsightError
from wordsight.store import shapes, tables
from wordsight.store.store import POINTER, Damaged, OnDamage, Record, Store, dump, now, pass_over

HISTORY = 20
_VERSION = re.compile(r"v(\d+)/model\.json")
# An empty file for each number that was given out, which outlasts its version.
_NUMBER = re.compile(r"v(\d+)")
_RETIREMENT = re.compile(r"v\d+/retired\.json")
_ALIAS = regex.compile(r"[\p{L}\p{N}_][\p{L}\p{M}\p{N}\u200c\u200d_.@-]{0,63}")
_ALIAS_FILE = regex.compile(rf"{_ALIAS.pattern}\.json")


def number(name: str) -> int:
    return int(name[1:])


def versions(store: Store, on_damage: OnDamage = pass_over) -> list[Record]:
    """Oldest first."""
    found = store.records("models", _VERSION, shapes.Version, on_damage)
    return sorted(found.values(), key=lambda record: number(record["model"]))


def newest_trained(store: Store, by: str = "9999") -> Record | None:
    """The version whose run started last, or last by a time. Taught versions do not count."""
    trained = (version for version in versions(store) if "user" not in version and version["started"] <= by)
    return max(trained, key=lambda version: version["started"], default=None)


def aliases(store: Store, on_damage: OnDamage = pass_over) -> dict[str, Record]:
    found = store.records("aliases", _ALIAS_FILE, shapes.Pointer, on_damage)
    return {path.removesuffix(".json"): record for path, record in found.items()}


def pointer_path(alias: str | None) -> str:
    if alias is not None and not _ALIAS.fullmatch(alias):
        raise WordsightError(f"{alias!r} cannot be an alias; use up to 64 letters, digits and _ . @ -")
    return POINTER if alias is None else f"aliases/{alias}.json"


def stored_name(store: Store, alias: str) -> str:
    """One name however its accents were typed: the composed one, unless the store has the alias as it was typed."""
    composed = unicodedata.normalize("NFC", alias)
    pointer_path(composed)
    if composed != alias and _ALIAS.fullmatch(alias):
        with suppress(Denied):
            if store.record(pointer_path(alias)):
                return alias
    return composed


def read_pointer(store: Store, alias: str | None = None) -> Record | None:
    return store.record(pointer_path(alias), shapes.Pointer)


def resolve(store: Store, version: str | int | None = None, alias: str | None = None) -> Record:
    """A version's record: the named one, an alias's, or the current one."""
    if version is not None and alias is not None:
        raise WordsightError("give a version or an alias, not both")
    if version is None:
        if not (pointer := read_pointer(store, alias and stored_name(store, alias))):
            raise WordsightError(
                f"{store} has no alias {alias}"
                if alias
                else f"{store} has no published model; `wordsight run` makes one"
            )
        version = pointer["model"]
    name = f"v{str(version).removeprefix('v')}"
    if not (_NUMBER.fullmatch(name) and (record := store.record(f"models/{name}/model.json", shapes.Version))):
        raise WordsightError(f"{store} has no version {version}; `wordsight models` lists them")
    return record


def readable(store: Store, name: str) -> Record | None:
    """A version's record, unless it is missing or damaged."""
    with suppress(Damaged):
        return store.record(f"models/{name}/model.json", shapes.Version)
    return None


def is_whole(store: Store, record: Record) -> bool:
    stored = store.list("weights")
    return all(f"{digest}.safetensors" in stored for digest in record["weights"].values()) and all(
        tables.find(store, folder) for folder in record["tables"].values()
    )


def last_number(store: Store) -> int:
    """The highest number that a version has had, whether or not it is still there."""
    marked = [int(found[1]) for found in map(_NUMBER.fullmatch, store.list("numbers")) if found]
    present = [int(found[1]) for found in map(_VERSION.fullmatch, store.list("models")) if found]
    if marked:
        return max(marked + present)
    pointers = filter(None, [read_pointer(store), *aliases(store).values()])
    named = [number(name) for pointer in pointers for name in (pointer["model"], *pointer["history"])]
    return max(named + present, default=0)


def register(store: Store, record: Record, reuse: Callable[[], Record | None] = lambda: None) -> Record:
    """Give the record the next free version, unless `reuse` finds one that serves. Racing callers get one each."""
    while True:
        name = f"v{last_number(store) + 1}"
        if existing := reuse():
            return existing
        new = record | {"model": name, "created": now()}
        if store.create(f"models/{name}/model.json", dump(new)):
            store.write(f"numbers/{name}", b"")
            return new


def discard(store: Store, names: list[str]) -> None:
    """Remove versions that no pointer names. Their tables are left to `gc`."""
    store.write(f"numbers/v{last_number(store)}", b"")
    for name in names:
        store.remove(f"models/{name}/model.json")


def pointer_to(record: Record, history: list[str], settled: str) -> Record:
    """`settled` is a time: no version from a run that started by then is promoted on its own."""
    fields = {key: record[key] for key in ("run", "model", "tables")}
    return fields | {"history": history[-HISTORY:], "settled": settled, "updated": now()}


def history_after(pointer: Record | None, record: Record) -> list[str]:
    """The versions that a rollback would go through, once `pointer` has moved to `record`."""
    if pointer is None:
        return []
    return pointer["history"] if pointer["model"] == record["model"] else [*pointer["history"], pointer["model"]]


def move(store: Store, alias: str | None, change: Callable[[Record | None], Record | None]) -> Record | None:
    """`Store.update` for a pointer. It notes when the pointer left a version, from which `gc` counts its age."""

    def noting(pointer: Record | None) -> Record | None:
        if (new := change(pointer)) is None:
            return None
        if pointer:
            left = _undated_retirements(store, alias, pointer)
            if new["model"] != pointer["model"]:
                left[pointer["model"]] = now()
            for name, time in left.items():
                _note_retirement(store, name, time)
        return new | {"notes_retirements": True}

    return store.update(pointer_path(alias), noting, shapes.Pointer)


def swap(store: Store, alias: str | None, seen: Record | None, new: Record) -> bool:
    """Replace a pointer, unless another writer has moved it since it was `seen`."""
    return move(store, alias, lambda found: new if found == seen else None) is not None


def _note_retirement(store: Store, name: str, time: str) -> None:
    path = f"models/{name}/retired.json"
    with suppress(Damaged):
        if (noted := store.record(path, shapes.Dated)) and noted["created"] > time:
            return
    store.write(path, dump({"created": time}))


def _undated_retirements(store: Store, alias: str | None, pointer: Record) -> dict[str, str]:
    """A pointer that kept no notes may have named any of its versions until it last moved."""
    if pointer.get("notes_retirements"):
        return {}
    return {
        version["model"]: pointer["updated"]
        for version in versions(store)
        if version["model"] in pointer["history"] or version.get("user") == alias
    }


def retirements(store: Store, pointers: dict[str | None, Record], on_damage: OnDamage) -> dict[str, str]:
    """When a pointer last left each version. `pointers` are by alias, with None for the current model's."""
    notes = store.records("models", _RETIREMENT, shapes.Dated, on_damage)
    times = {path.partition("/")[0]: note["created"] for path, note in notes.items()}
    for alias, pointer in pointers.items():
        for name, time in _undated_retirements(store, alias, pointer).items():
            times[name] = max(time, times.get(name, time))
    return times


def promote(store: Store, version: str, alias: str | None = None) -> Record:
    record = resolve(store, version)
    if alias is None and "user" in record:
        raise WordsightError(
            f"{record['model']} holds {record['user']}'s own words; give it an alias, or promote {record['base']}"
        )
    return _choose(store, alias and stored_name(store, alias), lambda pointer: (record, history_after(pointer, record)))


def rollback(store: Store, alias: str | None = None) -> Record:
    """Go back to the version that the pointer named before. Before a first lesson, a user had no words."""
    alias = alias and stored_name(store, alias)
    seen = read_pointer(store, alias)
    untaught = None
    if alias and seen and _holds_only_a_first_lesson(store, alias, seen):
        current = resolve(store)
        untaught = register(store, current | {"user": alias, "base": current["model"], "lessons": {}})

    def back(pointer: Record | None) -> tuple[Record, list[str]]:
        if untaught and pointer == seen:
            return untaught, []
        if not pointer or not pointer["history"]:
            raise WordsightError(f"{alias or 'the current model'} has no earlier version to roll back to")
        return resolve(store, pointer["history"][-1]), pointer["history"][:-1]

    return _choose(store, alias, back)


def _holds_only_a_first_lesson(store: Store, user: str, pointer: Record) -> bool:
    if pointer["history"]:
        return False
    version = resolve(store, pointer["model"])
    return version.get("user") == user and len(lesson_folders(version)) == 1


def lesson_folders(version: Record) -> set[str]:
    """The tables of images that a version's taught words were learnt from."""
    return {folder for folders in version.get("lessons", {}).values() for folder in folders}


def _choose(store: Store, alias: str | None, target: Callable[[Record | None], tuple[Record, list[str]]]) -> Record:
    """A person's choice, which stands until a newer version comes."""
    chosen: list[Record] = []

    def change(pointer: Record | None) -> Record:
        record, history = target(pointer)
        leaving = (pointer and readable(store, pointer["model"])) or {}
        if leaving.get("lessons") and leaving["user"] == alias != record.get("user"):
            raise WordsightError(f"the alias {alias} holds that user's taught words, which {record['model']} lacks")
        if not is_whole(store, record):
            raise WordsightError(f"{record['model']} has lost some of its tables or weights, so it cannot be published")
        chosen.append(record)
        return pointer_to(record, history, (newest_trained(store) or record)["started"])

    move(store, alias, change)
    return chosen[-1]
