"""Words of one user's own. The images are kept, so that the words can be learnt again on every later model."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

import pyarrow as pa

from wordsight.schemas.columns import LESSONS
from wordsight.schemas.errors import WordsightError
from wordsight.store import leases, registry, tables
from wordsight.store.store import Record, Store, fingerprint, now

if TYPE_CHECKING:
    from wordsight.model.learner import Learner
    from wordsight.model.model import Model
    from wordsight.model.scene import Scene

log = logging.getLogger(__name__)

# A version's lessons map each word to the folders of its images.
Lessons = dict[str, list[str]]
# The alias's new history, from its pointer and its lessons before the change, and its new version.
History = Callable[[Record | None, Lessons, Record], list[str]]


def teach(model: "Model", word: str, scene: "Scene", user: str, replace: bool) -> Record:
    """Give the user's new version."""
    from wordsight.model.learner import Learner
    from wordsight.transforms.text.words import tokeniser_for

    store, key, word = model.store, tokeniser_for(model.config).phrase_key, " ".join(word.split())
    user = registry.stored_name(store, user)
    if not any(map(str.isalnum, word)) or len(word) > 200:
        raise WordsightError(f"{word[:40]!r} cannot be taught; give a word or a phrase of up to 200 characters")
    if not scene.pixels:
        raise WordsightError("teaching needs at least one image")
    with leases.lease(store, "teach"):
        folder = f"tables/lessons/{fingerprint(word, [(p.digest(), p.focal_length) for p in scene.pixels])}"
        rows = [{"word": word, "focal_length": p.focal_length} | p.encoded() for p in scene.pixels]
        tables.put(store, folder, [pa.Table.from_pylist(rows, LESSONS)])

        def add(lessons: Lessons) -> Lessons:
            others = {other: folders for other, folders in lessons.items() if key(other) != key(word)}
            earlier = [shown for other, folders in lessons.items() if other not in others for shown in folders]
            return others | {word: [folder] if replace else list(dict.fromkeys([*earlier, folder]))}

        learner = Learner(store, model, {(scene.encoder, folder): (scene.vectors, scene.has_depth)})
        version = revise(store, user, add, learner=learner)
    assert version is not None
    return version


def carry_lessons(store: Store) -> dict[str, str]:
    """Move each user's words onto the current model, and give the new versions by user.

    One user's damaged files stop neither the run nor the other users.
    """
    moved, learner = {}, None
    for alias, pointer in registry.aliases(store, lambda damage: log.error("%s", damage)).items():
        try:
            version = registry.resolve(store, pointer["model"])
            if version.get("user") != alias:
                continue
            if version["base"] == registry.resolve(store)["model"] and registry.is_whole(store, version):
                continue
            from wordsight.model.learner import Learner

            learner = learner or Learner(store)
            if carried := revise(store, alias, lambda lessons: lessons, learner=learner, keep_every_word=True):
                moved[alias] = carried["model"]
        except WordsightError as error:
            log.error(
                "%s's words stay on %s; teach them again with --replace, or forget them. %s",
                *(alias, pointer["model"], error),
            )
    return moved


def _undoable(pointer: Record | None, before: Lessons, version: Record) -> list[str]:
    """A rollback undoes a lesson, not a move to a newer base."""
    if pointer and version["lessons"] == before:
        return pointer["history"]
    return registry.history_after(pointer, version)


def revise(
    store: Store,
    user: str,
    change: Callable[[Lessons], Lessons],
    history: History = _undoable,
    learner: "Learner | None" = None,
    keep_every_word: bool = False,
) -> Record | None:
    """Register the current model with the user's changed lessons, and point the user's alias at it.

    It starts again if another writer moves the alias first. It gives None if there is no alias and nothing to learn.
    A word whose images and classifier are both lost is left out, or is an error with `keep_every_word`.
    """
    from wordsight.model.learner import Learner

    learner = learner or Learner(store)
    while True:
        seen, current = registry.read_pointer(store, user), registry.resolve(store)
        before = _taught_version(store, user, seen) if seen else {"lessons": {}}
        lessons = change(before["lessons"])
        if not (seen or lessons):
            return None
        learnt = learner.learn(current, before, lessons)
        if keep_every_word and learnt.lost:
            raise WordsightError(f"The images of {', '.join(map(repr, learnt.lost))} are missing or damaged.")
        for word in learnt.left_out:
            log.warning("%s's %r is left out, because its images are lost; teach it again, or forget it.", user, word)
        folder = f"tables/classifiers/{fingerprint(user, lessons, now())}"
        own = {
            "user": user,
            "base": current["model"],
            "lessons": lessons,
            "words": tables.put(store, folder, [learnt.classifiers]).rows,
            "tables": current["tables"] | {"classifiers": folder},
        }
        version = registry.register(store, current | own)
        pointer = registry.pointer_to(version, history(seen, before["lessons"], version), version["started"])
        if registry.swap(store, user, seen, pointer):
            return version
        # The writer that came first may have forgotten a word that this version holds.
        registry.discard(store, [version["model"]])


def _taught_version(store: Store, user: str, pointer: Record) -> Record:
    try:
        version = registry.resolve(store, pointer["model"])
    except WordsightError as error:
        raise WordsightError(
            f"{error}. That version held {user}'s words: `wordsight rollback --user {user}` goes back one lesson, "
            f"and `wordsight forget --user {user}` starts afresh"
        ) from None
    if version.get("user") != user:
        raise WordsightError(
            f"the alias {user} is in use for {version['model']}, not for taught words; choose another name"
        )
    return version
