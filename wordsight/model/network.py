"""A version's networks, which turn pixels into the vectors that its classifiers take."""

import shutil
import threading
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Version
from wordsight.store import weights
from wordsight.store.store import Store, fingerprint
from wordsight.transforms.encoders.encoder import Encoder
from wordsight.transforms.encoders.fused import Fusion
from wordsight.transforms.encoders.loading import Loader
from wordsight.transforms.images.pixels import Pixels

REMEMBERED_TEXTS = 1024
Encoded = tuple[np.ndarray, np.ndarray]  # vectors, and whether each has depth
_loaded: WeakValueDictionary[str, "Network"] = WeakValueDictionary()
_loading = threading.Lock()


def network_of(store: Store, version: Version) -> "Network":
    """All of a process's models with the same networks share them, such as each user's and each night's."""
    with _loading:
        return _loaded.setdefault(fingerprint(store.uri, version.encoder, version.weights), Network(store, version))


class Network:
    """Each network is loaded when it is first needed: its export on a CPU, and its own weights in torch on a GPU."""

    def __init__(self, store: Store, version: Version) -> None:
        self.key = version.encoder  # equal for networks that give equal vectors
        self._version, self._hashes, self._spec = version.model, version.weights, version.model_spec()
        self._read = partial(weights.read, store)
        self._parts: dict[str, Any] = {}
        self._locks = {name: threading.Lock() for name in ("images", "text", "fusion")}
        self._texts: dict[str, np.ndarray] = {}

    def encode(self, frames: list[Pixels]) -> Encoded:
        vectors, has_depth = self._part("images").encode_all(frames, lambda frame: frame)
        if self._spec.fusion_output is not None:
            vectors = self._part("fusion")(vectors, has_depth)
        return vectors, has_depth

    def embed(self, text: str) -> np.ndarray:
        """A text's unit vector."""
        vector = self._texts.get(text)
        if vector is None:
            if len(self._texts) >= REMEMBERED_TEXTS:
                self._texts.clear()
            [vector] = self._part("text").encode([text])
            self._texts[text] = vector
        return vector

    def _part(self, name: str) -> Any:
        with self._locks[name]:
            if name not in self._parts:
                self._parts[name] = {"images": self._images, "text": self._text, "fusion": self._fusion}[name]()
            return self._parts[name]

    def _images(self) -> Encoder:
        return self._loader("colour").images()

    def _text(self) -> Any:
        return self._loader("text").text()

    def _fusion(self) -> Fusion:
        return Fusion(self._read(self._hashes["fusion"]), self._spec.fusion_output or "")

    def _loader(self, network: str) -> Loader:
        has_torch = find_spec("torch") is not None and find_spec("transformers") is not None
        loader = Loader(self._spec.encoder, self._hashes, self._read, has_gpu=has_torch and _has_gpu())
        if loader.needs_torch(network) and not has_torch:
            raise WordsightError(
                f"{self._version} has no exported networks, so it needs the full install of wordsight, with torch; "
                "a new `wordsight run` exports them"
            )
        return loader


@lru_cache(1)
def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):  # which spares any other machine the seconds of importing torch
        return False
    import torch

    return torch.cuda.is_available()
