"""A version from the registry, ready to look at images. It needs neither Ray nor Beam."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from wordsight.io import files
from wordsight.model.scene import Scene
from wordsight.model.views import read_views
from wordsight.schemas.config import Config
from wordsight.store import registry, tables, weights
from wordsight.store.store import Record, Store
from wordsight.store.vectors import read_vectors
from wordsight.transforms.grounding.classifiers import Classifiers
from wordsight.transforms.grounding.phrases import Reader
from wordsight.transforms.images.pixels import Pixels
from wordsight.transforms.text.words import tokeniser_for

Encoded = tuple[np.ndarray, np.ndarray]  # vectors, and whether each has depth


def load(store: files.URI, version: str | int | None = None, alias: str | None = None) -> "Model":
    """The store's current model, or the one that `version` or `alias` names."""
    opened = Store.open(store)
    return Model(opened, registry.resolve(opened, version, alias))


class Model:
    def __init__(self, store: Store, record: Record) -> None:
        self.store, self.record = store, record
        self.version: str = record["model"]
        self.config = Config.model_validate(record["config"])
        self.classifiers = Classifiers.from_arrow(self.table("classifiers").read())
        self._reader = Reader(self.classifiers, tokeniser_for(self.config))

    def __repr__(self) -> str:
        return f"<Model {self.version} of {self.store}: {len(self.classifiers)} words>"

    @property
    def words(self) -> list[str]:
        return self.classifiers.word.tolist()

    def table(self, name: str) -> tables.Table:
        return tables.from_manifest(self.store, self.record["tables"][name])

    def look(self, images: Iterable[Any]) -> Scene:
        """Encode candidates once. Each is a path, a URI, an array, a (colour, depth) pair or a `View`."""
        pixels = read_views(images, self.config.input)
        return Scene(self._reader, *self.encode(pixels), pixels, self.record["encoder"])

    def encode(self, pixels: list[Pixels]) -> Encoded:
        if not pixels:
            return np.zeros((0, self.classifiers.weights.shape[1]), np.float32), np.zeros(0, bool)
        return self._encode(pixels)

    @cached_property
    def _encode(self) -> Callable[[list[Pixels]], Encoded]:
        from wordsight.transforms.encoders.encoder import Encoder
        from wordsight.transforms.encoders.fusion import Fusion

        loaded = {name: weights.read(self.store, digest) for name, digest in self.record["weights"].items()}
        encoder = Encoder(self.config.encoder, loaded)
        fusion = Fusion(loaded["fusion"], self.config.fusion) if "fusion" in loaded else None

        def encode(pixels: list[Pixels]) -> Encoded:
            vectors, has_depth = encoder.encode_all(pixels, lambda frame: frame)
            return fusion(vectors, has_depth) if fusion else vectors, has_depth

        return encode

    def search(self, phrase: str, top: int = 10) -> pl.DataFrame:
        """The stored frames that suit the phrase best, as `Scene.resolve` gives them. The first call reads them."""
        ids, frames = self._frames
        best = frames.resolve(phrase, top)
        return best.insert_column(0, ids.gather(best["index"])).drop("index")

    @cached_property
    def _frames(self) -> tuple[pl.Series, Scene]:
        ids, vectors, has_depth = read_vectors(self.table("features"))
        return pl.Series("frame_id", ids), Scene(self._reader, vectors, has_depth, [], self.record["encoder"])

    def teach(self, word: str, images: Scene | Iterable[Any], user: str, replace: bool = False) -> "Model":
        """Learn a word or phrase from images of it, and give the new version, which the alias `user` now names.

        It is the current model with all of that user's words. Teaching a word again adds to its images,
        unless `replace` is set.
        """
        from wordsight.model.teach import teach

        scene = images if isinstance(images, Scene) else self.look(images)
        return Model(self.store, teach(self, word, scene, user, replace))

    def forget(self, word: str | None = None, *, user: str) -> "Model":
        """Forget one of a user's words, or with no word the whole user. The next `gc` removes the images.

        It gives the user's new version, or the current model once the user has gone. No rollback undoes it.
        """
        from wordsight.model.forget import forget

        return Model(self.store, forget(self.store, user, word) or registry.resolve(self.store))
