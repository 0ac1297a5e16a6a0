"""A version's networks, which turn pixels into the vectors that its classifiers take."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from wordsight.schemas.records import Version
from wordsight.store import weights
from wordsight.store.store import Store
from wordsight.transforms.images.pixels import Pixels

if TYPE_CHECKING:
    from wordsight.transforms.encoders.encoder import Encoder
    from wordsight.transforms.encoders.fusion import Fusion
    from wordsight.transforms.encoders.texts import TextEncoder

REMEMBERED_TEXTS = 1024
Encoded = tuple[np.ndarray, np.ndarray]  # vectors, and whether each has depth


class Network:
    """Torch and the weights are loaded when they are first needed."""

    def __init__(self, store: Store, version: Version) -> None:
        self.key = version.encoder  # equal for networks that give equal vectors
        self._store, self._hashes, self._spec = store, version.weights, version.model_spec()
        self.embed = lru_cache(REMEMBERED_TEXTS)(self._embed)  # gives a text's unit vector

    def encode(self, frames: list[Pixels]) -> Encoded:
        vectors, has_depth = self._encoder.encode_all(frames, lambda frame: frame)
        if self._fusion:
            vectors = self._fusion(vectors, has_depth)
        return vectors, has_depth

    def _embed(self, text: str) -> np.ndarray:
        [vector] = self._text_encoder.encode([text])
        return vector

    @cached_property
    def _text_encoder(self) -> "TextEncoder":
        from wordsight.transforms.encoders.texts import TextEncoder

        return TextEncoder(self._spec.encoder, weights.read(self._store, self._hashes["text"]))

    @cached_property
    def _encoder(self) -> "Encoder":
        from wordsight.transforms.encoders.encoder import Encoder

        streams = {
            name: weights.read(self._store, digest)
            for name, digest in self._hashes.items()
            if name not in ("fusion", "text")
        }
        return Encoder(self._spec.encoder, streams)

    @cached_property
    def _fusion(self) -> "Fusion | None":
        if self._spec.fusion_output is None:
            return None
        from wordsight.transforms.encoders.fusion import Fusion

        return Fusion(weights.read(self._store, self._hashes["fusion"]), self._spec.fusion_output)
