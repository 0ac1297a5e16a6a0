"""Forgetting a user's word, or the whole user, so that the next `gc` removes the images."""

import logging
from functools import partial

from wordsight.model.learner import Learner
from wordsight.model.teach import revise
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Lessons, Pointer, Version
from wordsight.store import aliases, leases, pointers, registry
from wordsight.store.store import Damaged, Store
from wordsight.transforms.text.words import tokeniser_of

log = logging.getLogger(__name__)


def forget(store: Store, user: str, word: str | None) -> Version | None:
    """Give the user's version afterwards, or None if the user has none.

    Pointers move first and versions go last, so a call that is cut short can be made again.
    """
    user = aliases.stored_name(store, user)
    with leases.lease(store, "forget"):
        if word is None:
            _remove_alias(store, user)
            remaining, holding = None, _versions_of(store, user)
        else:
            folders = _folders_of(store, user, word)
            remaining = _unlearn(store, user, folders) if _has_own_alias(store, user) else None
            holding = [version for version in _versions_of(store, user) if version.lesson_folders & folders]
        doomed = {version.model: version for version in holding}
        for alias in aliases.read_all(store, _warn):
            if alias != user:
                pointers.move(store, alias, partial(_leave, store, alias, doomed, remaining))
        if (own := aliases.read(store, user)) and own.model in doomed:
            raise WordsightError(f"{user}'s words changed while they were being forgotten; forget again")
        registry.discard(store, list(doomed))
        registry.versions(store, _warn)
    return remaining


def _warn(damage: Damaged) -> None:
    log.warning("%s. If you restore it, forget again: it may hold what was forgotten.", damage)


def _versions_of(store: Store, user: str) -> list[Version]:
    return [version for version in registry.versions(store) if version.user == user]


def _remove_alias(store: Store, user: str) -> None:
    if _has_own_alias(store, user):
        store.remove_record(aliases.path_of(user))
    elif not _versions_of(store, user):
        raise WordsightError(f"{store} has no words of the user {user}; `wordsight models` lists the aliases")


def _has_own_alias(store: Store, user: str) -> bool:
    """One that cannot be read counts as the user's, so that forgetting is a way out of damage."""
    try:
        pointer = aliases.read(store, user)
    except Damaged:
        return True
    if pointer is None:
        return False
    version = registry.readable(store, pointer.model)
    return version is None or version.user == user


def _folders_of(store: Store, user: str, word: str) -> set[str]:
    """Every table of images that the word was ever taught from, the replaced and the rolled back included."""
    key = tokeniser_of(registry.resolve(store).model_spec()).phrase_key
    lessons = [lesson for version in _versions_of(store, user) for lesson in (version.lessons or {}).items()]
    if found := {folder for taught, folders in lessons if key(taught) == key(word) for folder in folders}:
        return found
    known = ", ".join(sorted({repr(taught) for taught, _ in lessons})) or "none"
    raise WordsightError(f"{user} has not taught {word!r} in {store}; that user's words are: {known}")


def _unlearn(store: Store, user: str, folders: set[str]) -> Version | None:
    """Move the user's alias to a version without those images, from which no rollback leads back to them."""

    def without(lessons: Lessons) -> Lessons:
        left = {word: [folder for folder in shown if folder not in folders] for word, shown in lessons.items()}
        return {word: shown for word, shown in left.items() if shown}

    def history(pointer: Pointer | None, before: Lessons, version: Version) -> list[str]:
        earlier = (registry.readable(store, name) for name in (pointer.history if pointer else []))
        clean = [other for other in earlier if other and not other.lesson_folders & folders]
        while clean and clean[-1].lessons == version.lessons:
            clean.pop()
        return [other.model for other in clean]

    return revise(store, user, without, Learner(store), history)


def _leave(
    store: Store, alias: str, doomed: dict[str, Version], remaining: Version | None, pointer: Pointer | None
) -> Pointer | None:
    """Another alias's pointer without the doomed versions, or None if it names none of them."""
    if pointer is None or not doomed.keys() & {pointer.model, *pointer.history}:
        return None
    history = [name for name in pointer.history if name not in doomed]
    if pointer.model not in doomed:
        return pointer.changed(history=history)
    base = registry.readable(store, str(doomed[pointer.model].base))
    target = remaining or base or registry.resolve(store)
    log.warning("The alias %s named %s, which is forgotten; it now names %s.", alias, pointer.model, target.model)
    return pointers.pointer_to(target, history, pointer.settled)
