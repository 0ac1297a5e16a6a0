"""Immutable versions: registering them, finding them, and whether they are whole."""

import re
from collections.abc import Callable
from contextlib import suppress

from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Result, Version
from wordsight.store import aliases, tables
from wordsight.store.store import Damaged, OnDamage, Store, dump, now, pass_over

_VERSION_FILE = re.compile(r"(v\d+)/model\.json")
# `numbers/` has an empty file of this name for each version that was given out, which outlasts the version.
_VERSION_NAME = re.compile(r"v\d+")


def path_of(name: str) -> str:
    return f"models/{name}/model.json"


def versions(store: Store, on_damage: OnDamage = pass_over) -> list[Version]:
    """Oldest first."""
    found = store.records("models", _VERSION_FILE, Version, on_damage)
    return sorted(found.values(), key=lambda version: version.number)


def newest_trained(store: Store, by: str | None = None) -> Version | None:
    """The version whose run started last, or last by a time. Taught versions do not count."""
    trained = [version for version in versions(store) if version.user is None]
    in_time = [version for version in trained if by is None or version.started <= by]
    return max(in_time, key=lambda version: version.started, default=None)


def resolve(store: Store, version: str | int | None = None, alias: str | None = None) -> Version:
    """The named version, an alias's, or the current one."""
    if version is not None and alias is not None:
        raise WordsightError("give a version or an alias, not both")
    if version is None:
        pointer = aliases.read(store, alias and aliases.stored_name(store, alias))
        if pointer is None:
            lack = f"alias {alias}" if alias else "published model; `wordsight run` makes one"
            raise WordsightError(f"{store} has no {lack}")
        version = pointer.model
    name = f"v{str(version).removeprefix('v')}"
    found = store.record(path_of(name), Version) if _VERSION_NAME.fullmatch(name) else None
    if found is None:
        raise WordsightError(f"{store} has no version {version}; `wordsight models` lists them")
    return found


def readable(store: Store, name: str) -> Version | None:
    """A version, unless its record is missing or damaged."""
    with suppress(Damaged):
        return store.record(path_of(name), Version)
    return None


def is_whole(store: Store, version: Result) -> bool:
    stored_weights = store.list("weights")
    has_weights = all(f"{digest}.safetensors" in stored_weights for digest in version.weights.values())
    return has_weights and all(tables.find(store, folder) for folder in version.tables.values())


def last_number(store: Store) -> int:
    """The highest number that a version has had, whether or not it is still there."""
    names = list(filter(_VERSION_NAME.fullmatch, store.list("numbers")))
    if not names:  # a store from 0.1.0 has no such files, so its pointers tell what it has had
        for pointer in filter(None, [aliases.read(store), *aliases.read_all(store).values()]):
            names += [pointer.model, *pointer.history]
    names += [found[1] for found in map(_VERSION_FILE.fullmatch, store.list("models")) if found]
    return max((int(name.removeprefix("v")) for name in names), default=0)


def register(store: Store, result: Result, reuse: Callable[[], Version | None] = lambda: None) -> Version:
    """Give the result the next free name, unless `reuse` finds a version that serves. Racing callers get one each."""
    while True:
        name = f"v{last_number(store) + 1}"
        if existing := reuse():
            return existing
        version = Version.model_validate(result.model_dump() | {"model": name, "created": now()})
        if store.create(path_of(name), dump(version)):
            store.write(f"numbers/{name}", b"")
            return version


def discard(store: Store, names: list[str]) -> None:
    """Remove versions that no pointer names. Their tables are left to `gc`."""
    store.write(f"numbers/v{last_number(store)}", b"")
    for name in names:
        store.remove(path_of(name))
