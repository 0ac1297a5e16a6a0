"""Loading a version's networks: their exports on a CPU, and otherwise their own weights in torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import safetensors.numpy

from wordsight.schemas.spec import EncoderSpec
from wordsight.transforms.encoders.encoder import Encoder
from wordsight.transforms.encoders.exported import ExportedEncoder, ExportedTextEncoder, graph_name

if TYPE_CHECKING:
    from wordsight.transforms.encoders.texts import TorchTextEncoder


@dataclass(frozen=True)
class Loader:
    spec: EncoderSpec
    hashes: dict[str, str]  # of a version's weights, by name
    read: Callable[[str], bytes]  # gives the file that has a hash
    has_gpu: bool
    threads: int | None = None  # for an export; by default, every core

    def needs_torch(self, network: str) -> bool:
        """For "colour" or "text"."""
        return self.has_gpu or graph_name(network) not in self.hashes

    def images(self, batch: int | None = None) -> Encoder:
        if not self.needs_torch("colour"):
            return ExportedEncoder(self.spec, self.hashes, self.read, self.threads)
        from wordsight.transforms.encoders.torch_encoder import STREAM_WEIGHTS, TorchEncoder

        streams = {name: self.read(self.hashes[name]) for name in STREAM_WEIGHTS if name in self.hashes}
        return TorchEncoder(self.spec, streams, batch=batch)

    def text(self) -> "ExportedTextEncoder | TorchTextEncoder":
        if not self.needs_torch("text"):
            return ExportedTextEncoder(safetensors.numpy.load(self.read(self.hashes[graph_name("text")])), self.threads)
        from wordsight.transforms.encoders.texts import TorchTextEncoder

        return TorchTextEncoder(self.spec, self.read(self.hashes["text"]))
