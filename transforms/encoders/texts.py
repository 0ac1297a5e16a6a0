"""The text side of an image-text model: texts in, unit vectors out, in the space of its colour stream."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from wordsight.schemas.spec import EncoderSpec
from wordsight.transforms.devices import best_device
from wordsight.transforms.encoders.fast import pack_for_inference
from wordsight.transforms.encoders.streams import TEXT_PREFIX, as_tensor, load_network
from wordsight.transforms.encoders.tokens import CONFIG_TENSOR, TOKENISER_TENSORS, Tokens, take_tokeniser
from wordsight.transforms.encoders.torch_encoder import dtype_of

GPU_BATCH, CPU_BATCH = 512, 32


def text_bundle(folder: Path) -> bytes:
    """A model's text network, its configuration and its tokeniser as one safetensors file. Empty if it has none."""
    tokeniser = next((name for name in TOKENISER_TENSORS if (folder / name).is_file()), None)
    if tokeniser is None:
        return b""
    config = json.loads((folder / "config.json").read_bytes())
    tensors: dict[str, torch.Tensor] = {}
    for path in sorted(folder.glob("*.safetensors")):
        with safetensors.safe_open(path, "pt") as file:
            # Most of it is a table of tokens, which is half the size and as good in 16 bits.
            tensors |= {name: file.get_tensor(name).half() for name in file.keys() if name.startswith(TEXT_PREFIX)}  # noqa: SIM118
    if config.get("model_type") != "siglip" or not tensors:
        return b""
    padding = json.loads((folder / "tokenizer_config.json").read_bytes())["pad_token"]
    tensors[CONFIG_TENSOR] = as_tensor(
        json.dumps({"text_config": config["text_config"], "pad_token": padding}).encode()
    )
    tensors[tokeniser] = as_tensor((folder / tokeniser).read_bytes())
    return safetensors.torch.save(tensors)


class TorchTextEncoder:
    def __init__(self, settings: EncoderSpec, weights: bytes, device: torch.device | None = None) -> None:
        self.device = device or best_device()
        self.dtype = dtype_of(settings, self.device)
        self.precision = str(self.dtype).removeprefix("torch.")
        tensors = safetensors.torch.load(weights)
        config = json.loads(tensors.pop(CONFIG_TENSOR).numpy().tobytes())
        self._tokens = Tokens(take_tokeniser(tensors), config)
        self.network = load_network("SiglipTextModel", config["text_config"], tensors, self.dtype)
        pack_for_inference(self.network.requires_grad_(False).to(self.device), self.device, self.dtype)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width) float32."""
        batches = torch.from_numpy(self._tokens(texts)).split(GPU_BATCH if self.device.type == "cuda" else CPU_BATCH)
        with torch.inference_mode():
            outputs = torch.cat([self.network(batch.to(self.device)).pooler_output.float() for batch in batches])
            return torch.nn.functional.normalize(outputs).cpu().numpy()
