"""Words of one user's own. The images are kept, so that the words can be learnt again on every later model."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from wordsight.model.learner import Learner
from wordsight.model.network import Network
from wordsight.schemas.columns import LESSONS
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Lessons, Pointer, Version
from wordsight.store import aliases, building, leases, pointers, registry
from wordsight.store.store import Store, fingerprint, now
from wordsight.transforms.text.words import tokeniser_of
from wordsight.transforms.training.lessons import Shown

if TYPE_CHECKING:
    from wordsight.model.scene import Scene

MOST_CHARACTERS = 200
log = logging.getLogger(__name__)

# Gives the alias's new history, from its pointer and its lessons before the change, and its new version.
History = Callable[[Pointer | None, Lessons, Version], list[str]]


def teach(
    store: Store,
    network: Network,
    word: str,
    examples: list["Scene"],
    counters: list["Scene"],
    user: str,
    replace: bool,
) -> Version:
    """Give the user's new version. `network` is one that is loaded already."""
    word, user = " ".join(word.split()), aliases.stored_name(store, user)
    if not any(map(str.isalnum, word)) or len(word) > MOST_CHARACTERS:
        raise WordsightError(
            f"{word[:40]!r} cannot be taught; give a word or a phrase of up to {MOST_CHARACTERS} characters"
        )
    if not any(scene.pixels for scene in examples):
        raise WordsightError("teaching needs at least one image")
    key = tokeniser_of(registry.resolve(store).model_spec()).phrase_key
    scenes = examples + counters
    frames = [frame for scene in scenes for frame in scene.pixels]
    is_counter = np.arange(len(frames)) >= sum(map(len, examples))
    images = [(frame.digest(), frame.focal_length) for frame in frames]
    folder = f"tables/lessons/{fingerprint(word, images, int(is_counter.sum()))}"

    def add(lessons: Lessons) -> Lessons:
        others = {other: folders for other, folders in lessons.items() if key(other) != key(word)}
        earlier = [shown for other, folders in lessons.items() if other not in others for shown in folders]
        return others | {word: [folder] if replace else list(dict.fromkeys([*earlier, folder]))}

    with leases.lease(store, "teach"):
        rows = [
            {"word": word, "focal_length": frame.focal_length, "counter": counter} | frame.encoded()
            for frame, counter in zip(frames, is_counter.tolist(), strict=True)
        ]
        building.put(store, folder, [pa.Table.from_pylist(rows, LESSONS)])
        learner = Learner(store, network)
        if all(scene.encoder == network.key for scene in scenes):
            vectors = np.concatenate([scene.vectors for scene in scenes])
            has_depth = np.concatenate([scene.has_depth for scene in scenes])
            learner.remember(network.key, folder, Shown(vectors, has_depth, is_counter))
        version = revise(store, user, add, learner)
    assert version is not None  # there is a lesson to learn
    return version


def carry_lessons(store: Store) -> dict[str, str]:
    """Move each user's words onto the current model, and give the new versions by user.

    One user's damaged files stop neither the run nor the other users.
    """
    moved, learner = {}, Learner(store)
    for alias, pointer in aliases.read_all(store, lambda damage: log.error("%s", damage)).items():
        try:
            version = registry.resolve(store, pointer.model)
            if version.user != alias:
                continue
            if version.base == registry.resolve(store).model and registry.is_whole(store, version):
                continue
            if carried := revise(store, alias, lambda lessons: lessons, learner, keep_every_word=True):
                moved[alias] = carried.model
        except WordsightError as error:
            way_out = "teach them again with --replace, or forget them"
            log.error("%s's words stay on %s; %s. %s", alias, pointer.model, way_out, error)
    return moved


def _undoable(pointer: Pointer | None, before: Lessons, version: Version) -> list[str]:
    """A rollback undoes a lesson, not a move to a newer base."""
    if pointer and version.lessons == before:
        return pointer.history
    return pointers.history_after(pointer, version)


def revise(
    store: Store,
    user: str,
    change: Callable[[Lessons], Lessons],
    learner: Learner,
    history: History = _undoable,
    keep_every_word: bool = False,
) -> Version | None:
    """Register the current model with the user's changed lessons, and point the user's alias at it.

    It starts again if another writer moves the alias first. It gives None if there is no alias and nothing to learn.
    A word whose images and classifier are both lost is left out, or is an error with `keep_every_word`.
    """
    while True:
        seen, current = aliases.read(store, user), registry.resolve(store)
        before = _taught_version(store, user, seen) if seen else None
        earlier_lessons = (before and before.lessons) or {}
        lessons = change(earlier_lessons)
        if not (seen or lessons):
            return None
        learnt = learner.learn(current, before, lessons)
        if keep_every_word and learnt.lost:
            raise WordsightError(f"The images of {', '.join(map(repr, learnt.lost))} are missing or damaged.")
        for word in learnt.left_out:
            log.warning("%s's %r is left out, because its images are lost; teach it again, or forget it.", user, word)

        table = building.put(store, f"tables/classifiers/{fingerprint(user, lessons, now())}", [learnt.classifiers])
        folders = current.tables | {"classifiers": table.folder}
        taught = current.changed(user=user, base=current.model, lessons=lessons, words=table.rows, tables=folders)
        version = registry.register(store, taught)
        pointer = pointers.pointer_to(version, history(seen, earlier_lessons, version), version.started)
        if pointers.swap(store, user, seen, pointer):
            return version
        # The writer that came first may have forgotten a word that this version holds.
        registry.discard(store, [version.model])


def _taught_version(store: Store, user: str, pointer: Pointer) -> Version:
    try:
        version = registry.resolve(store, pointer.model)
    except WordsightError as error:
        raise WordsightError(
            f"{error}. That version held {user}'s words: `wordsight rollback --user {user}` goes back one lesson, "
            f"and `wordsight forget --user {user}` starts afresh"
        ) from None
    if version.user != user:
        raise WordsightError(
            f"the alias {user} is in use for {version.model}, not for taught words; choose another name"
        )
    return version
