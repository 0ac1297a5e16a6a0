"""From a network's weights to a graph that ONNX Runtime can run. Each export is one safetensors file."""

import io
import json
import warnings
from collections.abc import Callable
from typing import Any

import onnx
import safetensors.torch
import torch
from torch import Tensor, nn

from wordsight.transforms.encoders.exported import GRAPH_TENSOR, SCALES_TENSOR, TABLE_TENSOR, WEIGHT_PREFIX
from wordsight.transforms.encoders.fast import drop_key_biases
from wordsight.transforms.encoders.quantise import LEVELS, TINY, quantise
from wordsight.transforms.encoders.streams import TEXT_PREFIX, Stream, as_tensor, load_network
from wordsight.transforms.encoders.tokens import CONFIG_TENSOR, Tokens, take_tokeniser

OPSET = 20  # the first with GELU as one operator
LARGE_WEIGHT = 2**16  # bytes
# The large channels are much the same for any input, so generated images and a few sentences show them.
GRAINS = (2, 4, 8, 16, 64, 224)
SAMPLE_TEXTS = (
    "mug",
    "a red ball",
    "something to write with",
    "this is a large, round and shiny object. it has a lid.",
)
TOKEN_TABLE = f"{TEXT_PREFIX}embeddings.token_embedding.weight"


@torch.no_grad()
def export_stream(pretrained: bytes, tuned: bytes | None, side: int, precision: str) -> bytes:
    """The graph takes (1, side, side, 3) uint8 RGB."""
    random = torch.Generator().manual_seed(0)
    grids = [torch.rand(1, 3, grain, grain, generator=random) for grain in GRAINS]
    samples = torch.cat([nn.functional.interpolate(grid, side, mode="bilinear") for grid in grids])
    images = (255 * samples).to(torch.uint8).permute(0, 2, 3, 1).contiguous()
    stream = Stream(pretrained, tuned)
    _fix_to_size(stream, images[:1])
    return safetensors.torch.save(_exported(stream, images, precision, {}))


def _fix_to_size(stream: Stream, image: Tensor) -> None:
    """Replaces the two steps that adapt to an image's size, which cannot always be exported."""
    for name, layer in list(stream.named_modules()):
        if isinstance(layer, nn.AdaptiveAvgPool2d) and isinstance(layer.output_size, int):
            stream.set_submodule(name, _Pooling(layer.output_size))
        elif interpolate := getattr(layer, "interpolate_pos_encoding", None):
            layer.interpolate_pos_encoding = _first_answer(interpolate)
    stream(image)


def _first_answer(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    answers: list[Tensor] = []

    def repeated(*arguments: Any) -> Tensor:
        if not answers:
            answers.append(function(*arguments).detach().clone())
        return answers[0]

    return repeated


class _Pooling(nn.Module):
    """Adaptive average pooling of a square, as a product on each side."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self._matrix = _first_answer(lambda x: nn.functional.adaptive_avg_pool1d(torch.eye(x.shape[-1]), side))

    def forward(self, x: Tensor) -> Tensor:
        return self._matrix(x).T @ x @ self._matrix(x)


@torch.no_grad()
def export_text(bundle: bytes, precision: str) -> bytes:
    """The graph takes the (1, length, width) vectors of a text's tokens, whose table is kept beside it."""
    tensors = safetensors.torch.load(bundle)
    config, tokeniser = json.loads(tensors.pop(CONFIG_TENSOR).numpy().tobytes()), take_tokeniser(tensors)
    table = tensors[TOKEN_TABLE]
    tensors[TOKEN_TABLE] = table[:1]
    network = load_network("SiglipTextModel", config["text_config"] | {"vocab_size": 1}, tensors)
    samples = table[torch.from_numpy(Tokens(tokeniser, config)(SAMPLE_TEXTS))].float()

    scales = torch.ones(len(table), 1)
    if precision == "auto":
        scales = table.abs().amax(1, keepdim=True).float().clamp_min(TINY) / LEVELS
        pieces = zip(table.split(8192), scales.split(8192), strict=True)  # the whole would take a gigabyte
        table = torch.cat([(rows / scale).round().to(torch.int8) for rows, scale in pieces])
    beside = {TABLE_TENSOR: table, SCALES_TENSOR: scales} | tokeniser
    return safetensors.torch.save(_exported(_FromTokenVectors(network), samples, precision, config) | beside)


class _FromTokenVectors(nn.Module):
    """The text network, whose looking up of tokens is overridden by the vectors that it is given."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, vectors: Tensor) -> Tensor:
        with self.network.get_input_embeddings().register_forward_hook(lambda *_: vectors):
            return self.network(torch.zeros(vectors.shape[:2], dtype=torch.long)).pooler_output


def _exported(network: Any, samples: Tensor, precision: str, config: dict[str, Any]) -> dict[str, Tensor]:
    network.eval().requires_grad_(False)
    drop_key_biases(network)
    if hasattr(network.network, "set_attn_implementation"):
        network.network.set_attn_implementation("eager")  # which exports as fewer steps
    is_integer = precision == "auto" and quantise(network, samples)
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # it warns that each shape is fixed, as is meant
        torch.onnx.export(network, (samples[:1],), graph, input_names=["input"], opset_version=OPSET, dynamo=False)  # type: ignore[arg-type]
    config = config | {"precision": "int8" if is_integer else "float32"}
    return _apart(onnx.load_from_string(graph.getvalue())) | {CONFIG_TENSOR: as_tensor(json.dumps(config).encode())}


def _apart(model: Any) -> dict[str, Tensor]:
    """The graph, and its large weights as tensors of their own. Left inside it, they would be held twice."""
    tensors = {}
    for weight in model.graph.initializer:
        if len(weight.raw_data) > LARGE_WEIGHT:
            tensors[WEIGHT_PREFIX + weight.name] = torch.tensor(onnx.numpy_helper.to_array(weight))
            onnx.external_data_helper.set_external_data(weight, "beside")
            weight.ClearField("raw_data")
    return tensors | {GRAPH_TENSOR: as_tensor(model.SerializeToString())}
