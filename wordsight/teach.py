"""Words of one user's own. The images are kept, so that the words can be learnt again on every later model."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordsight.schemas.errors import WordsightError
from wordsight.schemas.tables import LESSONS
from wordsight.store import leases, registry, tables
from wordsight.store.store import Record, Store, fingerprint
from wordsight.store.vectors import read_vectors
from wordsight.transforms.pixels import decode

if TYPE_CHECKING:
    from wordsight.model import Encoded, Model
    from wordsight.scene import Scene

log = logging.getLogger(__name__)

# A version's lessons map each word to the folders of its images.
Lessons = dict[str, list[str]]


def teach(model: "Model", word: str, scene: "Scene", user: str, forget: bool) -> "Model":
    from wordsight.transforms.words import tokeniser_for

    store, stem, word = model.store, tokeniser_for(model.config).phrase_stem, " ".join(word.split())
    registry.pointer_path(user)
    if not stem(word) or len(word) > 200:
        raise WordsightError(f"{word[:40]!r} cannot be taught; give a word or a phrase of up to 200 characters")
    if not scene.pixels:
        raise WordsightError("teaching needs at least one image")
    with leases.lease(store, "teach"):
        folder = f"tables/lessons/{fingerprint(word, [(p.digest(), p.focal_length) for p in scene.pixels])}"
        rows = [{"word": word, "focal_length": p.focal_length} | p.encoded() for p in scene.pixels]
        tables.put(store, folder, [pa.Table.from_pylist(rows, LESSONS)])

        def add(lessons: Lessons) -> Lessons:
            others = {other: folders for other, folders in lessons.items() if stem(other) != stem(word)}
            earlier = (
                [] if forget else [f for other, folders in lessons.items() if other not in others for f in folders]
            )
            return others | {word: list(dict.fromkeys([*earlier, folder]))}

        return _update(store, user, add, model, {(scene.encoder, folder): (scene.vectors, scene.has_depth)})


def carry_lessons(store: Store) -> dict[str, str]:
    """Move each user's words onto the current model, and give the new versions by user."""
    moved, model = {}, None
    for alias, pointer in registry.aliases(store).items():
        version = registry.resolve(store, pointer["model"])
        if version.get("user") != alias:
            continue
        if version["base"] != registry.resolve(store)["model"] or not registry.is_whole(store, version):
            from wordsight.model import load

            model = model or load(store.uri)
            try:
                moved[alias] = _update(store, alias, lambda lessons: lessons, model, {}).version
            except WordsightError as error:  # one user's lost images must not stop every run
                log.error("%s's words stay on %s; teach them again with --replace. %s", alias, version["model"], error)
    return moved


def _update(
    store: Store,
    user: str,
    change: Callable[[Lessons], Lessons],
    loaded: "Model",
    encoded: dict[tuple[str, str], "Encoded"],
) -> "Model":
    """Register the current model with the user's changed lessons, and point the user's alias at it.

    `encoded` holds vectors by encoder and lesson folder. It starts again if another writer moves the alias first.
    """
    from wordsight.model import Model

    path = registry.pointer_path(user)
    while True:
        seen, current = store.record(path), registry.resolve(store)
        before: Record = registry.resolve(store, seen["model"]) if seen else {"user": user, "lessons": {}}
        if before.get("user") != user:
            raise WordsightError(
                f"the alias {user} is in use for {before['model']}, not for taught words; choose another name"
            )
        base = loaded if loaded.version == current["model"] else Model(store, current)
        lessons = change(before["lessons"])
        folder = f"tables/classifiers/{fingerprint(current['tables']['classifiers'], lessons)}"
        if not tables.find(store, folder):
            encoder = loaded if loaded.record["encoder"] == current["encoder"] else base
            tables.put(store, folder, [_classifiers(base, encoder, before, lessons, encoded)])
        own = {"user": user, "base": base.version, "lessons": lessons, "words": tables.open_table(store, folder).rows}
        version = registry.register(store, current | own | {"tables": current["tables"] | {"classifiers": folder}})
        # A rollback undoes a lesson, not a move to a newer base.
        history = seen["history"] if seen and lessons == before["lessons"] else registry.history_after(seen, version)
        pointer = registry.pointer_to(version, history, version["started"])
        store.update(path, partial(_swap, seen, pointer))
        if (store.record(path) or {}).get("model") == version["model"]:
            return Model(store, version)


def _swap(seen: Record | None, new: Record, found: Record | None) -> Record | None:
    return new if found == seen else None


def _classifiers(
    base: "Model", encoder: "Model", before: Record, lessons: Lessons, encoded: dict[tuple[str, str], "Encoded"]
) -> pa.Table:
    """The base's classifiers and the taught ones. A word whose lessons and base are unchanged is not fitted again."""
    from wordsight.transforms.prepare import Blocks
    from wordsight.transforms.teaching import learn
    from wordsight.transforms.words import tokeniser_for

    def vectors(folder: str) -> "Encoded":
        if known := encoded.get((base.record["encoder"], folder)):
            return known
        rows = tables.to_rows(tables.open_table(base.store, folder).read(["colour", "depth", "mask", "focal_length"]))
        return encoder.encode([replace(decode(*row[:3]), focal_length=row[3]) for row in rows])

    unchanged = [
        word for word in lessons if before.get("base") == base.version and before["lessons"].get(word) == lessons[word]
    ]
    earlier = tables.find(base.store, before["tables"]["classifiers"]) if unchanged else None
    parts = [earlier.read().filter(pc.field("taught") & pc.field("word").isin(unchanged))] if earlier else []
    _, *background = read_vectors(base.table("background"))
    blocks = Blocks.of(background[0].shape[1], None if "fusion" in base.record["weights"] else base.config.encoder)
    stems = {word: tokeniser_for(base.config).phrase_stem(word) for word in lessons}
    for word, folders in lessons.items():
        if not (earlier and word in unchanged):
            shown, has_depth = map(np.concatenate, zip(*map(vectors, folders), strict=True))
            parts.append(
                learn(word, stems[word], (shown, has_depth), (background[0], background[1]), blocks).to_arrow()
            )
    others = base.classifiers.take(~np.isin(base.classifiers.stem, list(stems.values()))).to_arrow()
    return pa.concat_tables([others, *(part.cast(others.schema) for part in parts)])
