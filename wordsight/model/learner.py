"""A user's classifiers table: the current model's words, and one classifier for each taught word."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from wordsight.io.files import Denied
from wordsight.model.model import Encoded, Model
from wordsight.schemas.errors import WordsightError
from wordsight.store import tables
from wordsight.store.store import Record, Store
from wordsight.store.vectors import read_vectors
from wordsight.transforms.grounding.classifiers import Classifiers
from wordsight.transforms.images.pixels import decode
from wordsight.transforms.text.words import tokeniser_for


@dataclass(frozen=True)
class Learnt:
    classifiers: pa.Table
    left_out: list[str]  # words with no images left to learn from
    lost: list[str]  # those of them that the user's earlier version knew, or may have known


class Learner:
    """Keeps the network and the background loaded from one user to the next.

    `loaded` is a model whose network may serve, and `encoded` holds vectors by encoder and lesson folder.
    """

    def __init__(
        self, store: Store, loaded: Model | None = None, encoded: dict[tuple[str, str], Encoded] | None = None
    ) -> None:
        self._store, self._encoded = store, encoded or {}
        self._models = {loaded.version: loaded} if loaded else {}
        self._backgrounds: dict[str, Encoded] = {}

    def learn(self, current: Record, before: Record, lessons: dict[str, list[str]]) -> Learnt:
        """`before` is the user's earlier version. A word whose lessons and base are unchanged is not fitted again."""
        if current["model"] not in self._models:
            self._models[current["model"]] = Model(self._store, current)
        base, earlier = self._models[current["model"]], self._taught_in(before)
        taught: dict[str, Classifiers] = {}
        for word, folders in lessons.items():
            unchanged = earlier.get(word) if earlier and before["lessons"].get(word) == folders else None
            if unchanged and before["base"] == base.version:
                taught[word] = unchanged
                continue
            shown = [vectors for folder in folders if (vectors := self._vectors(base, folder))]
            # A classifier holds for as long as the encoder does, so it stands in for images that are lost.
            if unchanged and len(shown) < len(folders) and before["encoder"] == current["encoder"]:
                taught[word] = unchanged
            elif shown:
                taught[word] = self._fit(base, word, shown)

        key = tokeniser_for(base.config).phrase_key
        replaced = set(map(key, taught))
        trained = base.classifiers.take([row for row, word in enumerate(base.words) if key(word) not in replaced])
        parts = [trained.to_arrow(), *(classifier.to_arrow() for classifier in taught.values())]
        left_out = [word for word in lessons if word not in taught]
        return Learnt(pa.concat_tables(parts), left_out, [w for w in left_out if earlier is None or w in earlier])

    def _taught_in(self, version: Record) -> dict[str, Classifiers] | None:
        """By word, or None if the version's table cannot be read."""
        if not version["lessons"]:
            return {}
        if (table := self._read(version["tables"]["classifiers"])) is None:
            return None
        found = Classifiers.from_arrow(table)
        return {found.word[row]: found.take([int(row)]) for row in np.flatnonzero(found.taught)}

    def _read(self, folder: str, columns: list[str] | None = None) -> pa.Table | None:
        """None if the table is missing or damaged."""
        try:
            return tables.from_manifest(self._store, folder).read(columns)
        except Denied:
            raise
        except WordsightError:
            return None

    def _vectors(self, base: Model, folder: str) -> Encoded | None:
        encoder = base.record["encoder"]
        if known := self._encoded.get((encoder, folder)):
            return known
        if (table := self._read(folder, ["colour", "depth", "mask", "focal_length"])) is None:
            return None
        network = next(model for model in self._models.values() if model.record["encoder"] == encoder)
        rows = tables.to_rows(table)
        return network.encode([replace(decode(*images), focal_length=length) for *images, length in rows])

    def _fit(self, base: Model, word: str, shown: list[Encoded]) -> Classifiers:
        from wordsight.transforms.images.prepare import Blocks
        from wordsight.transforms.training.teaching import learn

        if base.version not in self._backgrounds:
            _, vectors, has_depth = read_vectors(base.table("background"))
            self._backgrounds[base.version] = vectors, has_depth
        vectors, has_depth = map(np.concatenate, zip(*shown, strict=True))
        blocks = Blocks.of(vectors.shape[1], None if "fusion" in base.record["weights"] else base.config.encoder)
        stem = tokeniser_for(base.config).phrase_stem(word)
        return learn(word, stem, (vectors, has_depth), self._backgrounds[base.version], blocks)
