"""Running exported networks on a CPU, with ONNX Runtime and without torch."""

import ctypes
import json
import os
import sys
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from wordsight.schemas.spec import EncoderSpec
from wordsight.transforms.encoders.encoder import Encoder
from wordsight.transforms.encoders.tokens import CONFIG_TENSOR, Tokens, take_tokeniser

GRAPH_TENSOR, WEIGHT_PREFIX = "graph.onnx", "weight:"
# A text network's table of tokens is kept beside its graph, in 8 bits with a scale for each token.
TABLE_TENSOR, SCALES_TENSOR = "tokens", "token_scales"
BATCH = 4  # frames that are prepared together; the networks take them one by one


def graph_name(network: str) -> str:
    """The key of the export of "colour", "depth" or "text" among a version's weights."""
    return f"{network}_graph"


class Graph:
    """An exported network. It takes one input at a time, which is as fast as a batch and makes no result depend on one.

    It takes the graph out of `tensors`, so that its memory can be freed.
    """

    def __init__(self, tensors: dict[str, np.ndarray], threads: int | None) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read at the first import
        import onnxruntime

        self.config = json.loads(tensors[CONFIG_TENSOR].tobytes())
        options = onnxruntime.SessionOptions()
        if threads:
            options.intra_op_num_threads = threads
        elif hasattr(os, "sched_getaffinity"):  # by itself it would count cores that this process may not use
            options.intra_op_num_threads = len(os.sched_getaffinity(0))
        options.log_severity_level = 3
        # Otherwise one network's idle threads would spin while the next works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if not _has_vnni():  # the quicker product of 8-bit integers would overflow
            options.add_session_config_entry("session.x64quantprecision", "1")
        names = [name for name in tensors if name.startswith(WEIGHT_PREFIX)]
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(tensors.pop(name)) for name in names]
        options.add_external_initializers(
            [name.removeprefix(WEIGHT_PREFIX) for name in names], values
        )  # it copies them
        self._session = onnxruntime.InferenceSession(
            tensors.pop(GRAPH_TENSOR).tobytes(), options, ["CPUExecutionProvider"]
        )
        del values, options
        if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)  # or glibc keeps what loading has freed, which is more than the network itself

    def __call__(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([self._session.run(None, {"input": each[None]})[0] for each in inputs])


class ExportedEncoder(Encoder):
    """`hashes` names a version's weights, and `read` gives the file that has a hash."""

    def __init__(
        self, settings: EncoderSpec, hashes: dict[str, str], read: Callable[[str], bytes], threads: int | None = None
    ) -> None:
        self.settings, self.batch, self._hashes = settings, BATCH, hashes
        self._graph: Callable[[str], Graph] = cache(lambda digest: Graph(safetensors.numpy.load(read(digest)), threads))
        self._computing = threading.Lock()
        self.precision = self._graph(hashes[graph_name("colour")]).config["precision"]

    def run(self, stream: str, images: list[np.ndarray]) -> np.ndarray:
        with self._computing:
            return self._graph(self._hashes[graph_name(stream)])(images)


class ExportedTextEncoder:
    def __init__(self, tensors: dict[str, Any], threads: int | None = None) -> None:
        self._graph = Graph(tensors, threads)
        self.precision = self._graph.config["precision"]
        self._tokens = Tokens(take_tokeniser(tensors), self._graph.config)
        self._table, self._scales = tensors[TABLE_TENSOR], tensors[SCALES_TENSOR]

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width) float32, each of length 1."""
        vectors = np.concatenate([self._graph([self._table[ids] * self._scales[ids]]) for ids in self._tokens(texts)])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _has_vnni() -> bool:
    info = Path("/proc/cpuinfo")
    return info.exists() and not {"avx512_vnni", "avx_vnni"}.isdisjoint(info.read_text().split())
