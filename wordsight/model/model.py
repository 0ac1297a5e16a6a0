"""A version from the registry, ready to look at images."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from wordsight.io import files
from wordsight.model.forget import forget
from wordsight.model.frames import FARTHEST_READING, read_frame
from wordsight.model.network import network_of
from wordsight.model.scene import Scene
from wordsight.model.search import FrameIndex
from wordsight.model.teach import teach
from wordsight.model.views import Image, read_views
from wordsight.schemas.config import InputConfig
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Version
from wordsight.store import registry, tables
from wordsight.store.store import Store
from wordsight.transforms.grounding.classifiers import Classifiers
from wordsight.transforms.grounding.memory import Memory
from wordsight.transforms.grounding.open_scoring import OpenScorer
from wordsight.transforms.grounding.scoring import Scorer
from wordsight.transforms.images.pixels import Pixels
from wordsight.transforms.scenes.frame import Frame, holds_a_scene
from wordsight.transforms.text.words import tokeniser_of


def load(store: files.URI, version: str | int | None = None, alias: str | None = None) -> "Model":
    """The store's current model, or the one that `version` or `alias` names."""
    opened = Store.open(store)
    return Model(opened, registry.resolve(opened, version, alias), alias)


class Model:
    def __init__(self, store: Store, record: Version, alias: str | None = None) -> None:
        self.store, self.record, self.alias = store, record, alias
        self.version = record.model
        self.spec = record.model_spec()
        self.classifiers = Classifiers.from_arrow(self.table("classifiers").read())
        self.network = network_of(store, record)
        self._scorer = self._make_scorer()

    def _make_scorer(self) -> Scorer:
        tokeniser, blend = tokeniser_of(self.spec), self.spec.blend
        if blend is None:
            return Scorer(self.classifiers, tokeniser)
        memory = Memory.from_arrow(self.table("memory").read())
        return OpenScorer(self.classifiers, tokeniser, memory, blend, self.network.embed)

    def __repr__(self) -> str:
        return f"<Model {self.version} of {self.store}: {len(self.classifiers)} words>"

    @property
    def words(self) -> list[str]:
        return self.classifiers.word.tolist()

    def latest(self) -> "Model":
        """The version that is current now, or that this model's alias now names. It is this model if nothing moved."""
        record = registry.resolve(self.store, None, self.alias)
        return self if record == self.record else Model(self.store, record, self.alias)

    def table(self, name: str) -> tables.Table:
        return tables.open_table(self.store, self.record.tables[name])

    def look(self, images: Iterable[Any]) -> Scene:
        """Encode candidates once. Each is a path, a URI, an array, a (colour, depth) pair or a `View`."""
        focal_length = self.spec.encoder.focal_length
        crops, frame = read_views(images, self._input_settings(), focal_length)
        return self._scene(crops, frame, [holds_a_scene(crop, crop.focal_length or focal_length) for crop in crops])

    def scan(
        self,
        colour: Image,
        depth: Image | None = None,
        *,
        camera: Any = None,
        objects: Any = None,
        max_distance: float | None = None,
    ) -> Scene:
        """Encode the objects in a whole frame. They are found from depth, on its main surface, unless they are given.

        `camera` is a `Camera`, a 3x3 matrix or a JSON file. `objects` is a label image, or a list of masks or boxes.
        """
        settings = self._input_settings(max_distance)
        frame = read_frame(colour, depth, camera, objects, settings, self.spec.encoder.focal_length)
        return self._scene(frame.crops(), frame)

    def _input_settings(self, max_distance: float | None = None) -> InputConfig:
        if max_distance is not None and not 0 < max_distance <= FARTHEST_READING:
            raise WordsightError(f"max_distance is {max_distance}; expected up to {FARTHEST_READING:g} metres")
        return InputConfig(depth_unit=self.spec.depth_unit, max_distance=max_distance or self.spec.max_distance)

    def _scene(self, crops: list[Pixels], frame: Frame | None, crowded: Sequence[bool] = ()) -> Scene:
        nothing = np.zeros((0, self.classifiers.weights.shape[1]), np.float32), np.zeros(0, bool)
        encoded = self.network.encode(crops) if crops else nothing
        return Scene(self._scorer, encoded, crops, self.network.key, frame, crowded)

    def search(self, phrase: str, top: int = 10, one_an_object: bool = False) -> pl.DataFrame:
        """The stored frames that suit the phrase best, with their objects and categories. The first call reads them."""
        return self._index.search(phrase, top, one_an_object)

    @cached_property
    def _index(self) -> FrameIndex:
        return FrameIndex(self._scorer, self.table("features"), self.table("frames"))

    def teach(
        self,
        word: str,
        images: Scene | Iterable[Any],
        user: str,
        replace: bool = False,
        counter: Scene | Iterable[Any] = (),
    ) -> "Model":
        """Learn a word or phrase from images of it, and give the new version, which the alias `user` now names.

        It is the current model with all of that user's words. Teaching a word again adds to its images,
        unless `replace` is set. `counter` has images of what the word does not mean. For objects that were picked
        out of a scene, as in `scene[2]`, the rest of that scene counts as such too.
        """
        examples = self._scenes(images)
        counters = self._scenes(counter) + [other for scene in examples for other in scene.rest]
        return Model(self.store, teach(self.store, self.network, word, examples, counters, user, replace), user)

    def _scenes(self, given: Scene | Iterable[Any]) -> list[Scene]:
        if isinstance(given, Scene):
            return [given]
        if isinstance(given, list) and given and all(isinstance(each, Scene) for each in given):
            return given
        return [self.look(given)]

    def forget(self, word: str | None = None, *, user: str) -> "Model":
        """Forget one of a user's words, or with no word the whole user. The next `gc` removes the images.

        It gives the user's new version, or the current model once the user has gone. No rollback undoes it.
        """
        version = forget(self.store, user, word)
        return Model(self.store, version, user) if version else Model(self.store, registry.resolve(self.store))
