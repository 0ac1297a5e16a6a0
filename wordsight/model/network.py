"""A version's networks, which turn pixels into the vectors that its classifiers take."""

import shutil
import threading
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np
import safetensors.numpy

from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Version
from wordsight.store import weights
from wordsight.store.store import Store, fingerprint
from wordsight.transforms.encoders.encoder import Encoder
from wordsight.transforms.encoders.exported import ExportedEncoder, ExportedTextEncoder, graph_name
from wordsight.transforms.encoders.fused import Fusion
from wordsight.transforms.encoders.tokens import TOKENIZERS
from wordsight.transforms.images.pixels import Pixels

if TYPE_CHECKING:
    from wordsight.transforms.encoders.texts import TorchTextEncoder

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
        if self._runs_exported("colour"):
            return ExportedEncoder(self._spec.encoder, self._hashes, self._read)
        from wordsight.transforms.encoders.torch_encoder import STREAM_WEIGHTS, TorchEncoder

        streams = {name: self._read(self._hashes[name]) for name in STREAM_WEIGHTS if name in self._hashes}
        return TorchEncoder(self._spec.encoder, streams)

    def _text(self) -> "ExportedTextEncoder | TorchTextEncoder":
        if self._runs_exported("text"):
            tensors = safetensors.numpy.load(self._read(self._hashes[graph_name("text")]))
            if TOKENIZERS in tensors and not find_spec("tokenizers"):
                raise WordsightError(f"{self._version}'s text encoder needs another library: pip install tokenizers")
            return ExportedTextEncoder(tensors)
        from wordsight.transforms.encoders.texts import TorchTextEncoder

        return TorchTextEncoder(self._spec.encoder, self._read(self._hashes["text"]))

    def _fusion(self) -> Fusion:
        return Fusion(self._read(self._hashes["fusion"]), self._spec.fusion_output or "")

    def _runs_exported(self, network: str) -> bool:
        has_torch = find_spec("torch") is not None and find_spec("transformers") is not None
        if graph_name(network) in self._hashes:
            return not (has_torch and _has_gpu())
        if not has_torch:
            raise WordsightError(
                f"{self._version} has no exported networks, so it needs the full install of wordsight, with torch; "
                "a new `wordsight run` exports them, given encoder.precision=float32 if there are fusion layers"
            )
        return False


@lru_cache(1)
def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):  # which spares any other machine the seconds of importing torch
        return False
    import torch

    return torch.cuda.is_available()
