"""A user's classifiers table: the current model's words, and one classifier for each taught word."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from wordsight.io.files import Denied
from wordsight.model.network import Network, network_of
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Lessons, Version
from wordsight.store import tables
from wordsight.store.shards import to_rows
from wordsight.store.store import Store
from wordsight.store.vectors import read_vectors
from wordsight.transforms.grounding.classifiers import Classifiers
from wordsight.transforms.images.pixels import decode
from wordsight.transforms.images.vector import VectorLayout
from wordsight.transforms.text.words import tokeniser_of
from wordsight.transforms.training.lessons import Shown


@dataclass(frozen=True)
class Learnt:
    classifiers: pa.Table
    left_out: list[str]  # words with no images left to learn from
    lost: list[str]  # those of them that the user's earlier version knew, or may have known


class Learner:
    """Keeps networks and backgrounds loaded from one user to the next."""

    def __init__(self, store: Store, loaded: Network | None = None) -> None:
        self._store = store
        self._networks = {loaded.key: loaded} if loaded else {}
        self._encoded: dict[tuple[str, str], Shown] = {}  # by network and lesson folder
        self._backgrounds: dict[str, Shown] = {}  # by version

    def remember(self, network_key: str, folder: str, encoded: Shown) -> None:
        """Spare encoding a lesson's images again."""
        self._encoded[network_key, folder] = encoded

    def learn(self, current: Version, before: Version | None, lessons: Lessons) -> Learnt:
        """`before` is the user's earlier version. A word whose lessons and base are unchanged is not fitted again."""
        known = self._taught_in(before)
        earlier_lessons = (before and before.lessons) or {}
        same_base = before is not None and before.base == current.model
        same_network = before is not None and before.encoder == current.encoder

        taught: dict[str, Classifiers] = {}
        for word, folders in lessons.items():
            unchanged = known.get(word) if known and earlier_lessons.get(word) == folders else None
            if unchanged and same_base:
                taught[word] = unchanged
                continue
            shown = [encoded for folder in folders if (encoded := self._vectors(current, folder))]
            # A classifier holds for as long as the network does, so it stands in for images that are lost.
            if unchanged and same_network and len(shown) < len(folders):
                taught[word] = unchanged
            elif shown:
                taught[word] = self._fit(current, word, shown)

        parts = [self._trained_except(current, list(taught)), *taught.values()]
        left_out = [word for word in lessons if word not in taught]
        lost = [word for word in left_out if known is None or word in known]
        return Learnt(pa.concat_tables(part.to_arrow() for part in parts), left_out, lost)

    def _trained_except(self, version: Version, taught_words: list[str]) -> Classifiers:
        key = tokeniser_of(version.model_spec()).phrase_key
        replaced = set(map(key, taught_words))
        trained = Classifiers.from_arrow(tables.open_table(self._store, version.tables["classifiers"]).read())
        return trained.take([row for row, word in enumerate(trained.word) if key(word) not in replaced])

    def _taught_in(self, version: Version | None) -> dict[str, Classifiers] | None:
        """By word, or None if the version's table cannot be read."""
        if version is None or not version.lessons:
            return {}
        if (table := self._read(version.tables["classifiers"])) is None:
            return None
        found = Classifiers.from_arrow(table)
        return {found.word[row]: found.take([int(row)]) for row in np.flatnonzero(found.taught)}

    def _read(self, folder: str) -> pa.Table | None:
        """None if the table is missing or damaged."""
        try:
            return tables.open_table(self._store, folder).read()
        except Denied:
            raise
        except WordsightError:
            return None

    def _vectors(self, version: Version, folder: str) -> Shown | None:
        if encoded := self._encoded.get((version.encoder, folder)):
            return encoded
        if (table := self._read(folder)) is None:
            return None
        if version.encoder not in self._networks:
            self._networks[version.encoder] = network_of(self._store, version)
        rows = to_rows(table.select(["colour", "depth", "mask", "focal_length"]))
        frames = [replace(decode(*images), focal_length=focal_length) for *images, focal_length in rows]
        # The lessons of 0.1.0 have no counter-examples, and no column for them.
        is_counter = table["counter"].to_numpy() if "counter" in table.column_names else np.zeros(len(table), bool)
        return Shown(*self._networks[version.encoder].encode(frames), is_counter)

    def _fit(self, version: Version, word: str, shown: list[Shown]) -> Classifiers:
        from wordsight.transforms.training.teaching import learn  # SciPy's optimiser is slow to import

        if version.model not in self._backgrounds:
            _, vectors, has_depth = read_vectors(tables.open_table(self._store, version.tables["background"]))
            self._backgrounds[version.model] = Shown(vectors, has_depth, is_counter=np.ones(len(vectors), bool))
        lesson, spec = Shown.join(shown), version.model_spec()
        text_width = 0
        if spec.blend:
            text_width = tables.open_table(self._store, version.tables["memory"]).read(["look"])["look"].type.list_size
        layout = VectorLayout.of_vectors(
            spec.encoder, lesson.vectors.shape[1], spec.fusion_output is not None, text_width
        )
        return learn(word, tokeniser_of(spec).phrase_stem(word), lesson, self._backgrounds[version.model], layout)
