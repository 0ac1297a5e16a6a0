"""Moving `current.json` and aliases, and noting when each version was left, from which `gc` counts its age."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress

from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Dated, Pointer, Version
from wordsight.store import aliases, registry
from wordsight.store.store import Damaged, OnDamage, Store, now

HISTORY = 20
_RETIREMENT_FILE = re.compile(r"v\d+/retired\.json")


def pointer_to(version: Version, history: list[str], settled: str) -> Pointer:
    return Pointer(
        model=version.model,
        run=version.run,
        tables=version.tables,
        history=history[-HISTORY:],
        settled=settled,
        updated=now(),
    )


def history_after(pointer: Pointer | None, version: Version) -> list[str]:
    """The versions that a rollback would go through, once `pointer` has moved to `version`."""
    if pointer is None:
        return []
    return pointer.history if pointer.model == version.model else [*pointer.history, pointer.model]


def move(store: Store, alias: str | None, change: Callable[[Pointer | None], Pointer | None]) -> Pointer | None:
    """`Store.update` for a pointer."""

    def noting_retirements(pointer: Pointer | None) -> Pointer | None:
        if (new := change(pointer)) is None:
            return None
        if pointer:
            left = _unnoted_retirements(store, alias, pointer)
            if new.model != pointer.model:
                left[pointer.model] = now()
            for name, time in left.items():
                _note_retirement(store, name, time)
        return new.changed(notes_retirements=True)

    return store.update(aliases.path_of(alias), Pointer, noting_retirements)


def swap(store: Store, alias: str | None, seen: Pointer | None, new: Pointer) -> bool:
    """Replace a pointer, unless another writer has moved it since it was `seen`."""
    return move(store, alias, lambda found: new if found == seen else None) is not None


def promote(store: Store, name: str, alias: str | None = None) -> Version:
    version = registry.resolve(store, name)
    if alias is None and version.user:
        raise WordsightError(
            f"{version.model} holds {version.user}'s own words; give it an alias, or promote {version.base}"
        )
    alias = alias and aliases.stored_name(store, alias)
    return _choose(store, alias, lambda pointer: (version, history_after(pointer, version)))


def rollback(store: Store, alias: str | None = None) -> Version:
    """Go back to the version that the pointer named before. Before a first lesson, a user had no words."""
    alias = alias and aliases.stored_name(store, alias)
    seen = aliases.read(store, alias)
    untaught = None
    if alias and seen and _holds_only_a_first_lesson(store, alias, seen):
        current = registry.resolve(store)
        untaught = registry.register(store, current.changed(user=alias, base=current.model, lessons={}))

    def back(pointer: Pointer | None) -> tuple[Version, list[str]]:
        if untaught and pointer == seen:
            return untaught, []
        if not pointer or not pointer.history:
            raise WordsightError(f"{alias or 'the current model'} has no earlier version to roll back to")
        *earlier, previous = pointer.history
        return registry.resolve(store, previous), earlier

    return _choose(store, alias, back)


def _holds_only_a_first_lesson(store: Store, user: str, pointer: Pointer) -> bool:
    if pointer.history:
        return False
    version = registry.resolve(store, pointer.model)
    return version.user == user and len(version.lesson_folders) == 1


def _choose(store: Store, alias: str | None, target: Callable[[Pointer | None], tuple[Version, list[str]]]) -> Version:
    """A person's choice, which stands until a newer version comes. `target` gives the version and its history."""
    chosen: list[Version] = []

    def change(pointer: Pointer | None) -> Pointer:
        version, history = target(pointer)
        leaving = registry.readable(store, pointer.model) if pointer else None
        if leaving and leaving.lessons and leaving.user == alias and version.user != alias:
            raise WordsightError(f"the alias {alias} holds that user's taught words, which {version.model} lacks")
        if not registry.is_whole(store, version):
            raise WordsightError(f"{version.model} has lost some of its tables or weights, so it cannot be published")
        chosen.append(version)
        newest = registry.newest_trained(store) or version
        return pointer_to(version, history, settled=newest.started)

    move(store, alias, change)
    return chosen[-1]


def retirements(store: Store, pointers: Mapping[str | None, Pointer], on_damage: OnDamage) -> dict[str, str]:
    """When a pointer last left each version. `pointers` are by alias."""
    notes = store.records("models", _RETIREMENT_FILE, Dated, on_damage)
    times = {path.partition("/")[0]: note.created for path, note in notes.items()}
    for alias, pointer in pointers.items():
        for name, time in _unnoted_retirements(store, alias, pointer).items():
            times[name] = max(time, times.get(name, time))
    return times


def _note_retirement(store: Store, name: str, time: str) -> None:
    path = f"models/{name}/retired.json"
    with suppress(Damaged):
        if (noted := store.record(path, Dated)) and noted.created > time:
            return
    store.save(path, Dated(created=time))


def _unnoted_retirements(store: Store, alias: str | None, pointer: Pointer) -> dict[str, str]:
    """A pointer that kept no notes may have named any of its versions until it last moved."""
    if pointer.notes_retirements:
        return {}
    return {
        version.model: pointer.updated
        for version in registry.versions(store)
        if version.model in pointer.history or version.user == alias
    }
