"""A pretrained network that turns images into vectors, and the one-file bundle that holds its weights."""

import json
import pickle
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.encoders.caffenet import CaffeNet

# A model type's class in transformers.
FAMILIES = {
    "dinov2": "Dinov2Model",
    "dinov2_with_registers": "Dinov2WithRegistersModel",
    "resnet": "ResNetModel",
    "siglip": "SiglipVisionModel",
    "siglip_vision_model": "SiglipVisionModel",
}
IMAGENET = ([123.675, 116.28, 103.53], [58.395, 57.12, 57.375])
CAFFE = ([123.0, 117.0, 104.0], [1.0] * 3)
CENTRED = ([127.5] * 3, [127.5] * 3)


def bundle(path: Path) -> bytes:
    """A transformers folder, or an AlexNet-style file, as one safetensors file that holds its own configuration."""
    config, files = {"model_type": "caffenet"}, [path]
    if path.is_dir():
        files = sorted(path.glob("*.safetensors"))
        if not files or not (path / "config.json").exists():
            raise WordsightError("expected a config.json and .safetensors weights")
        config = json.loads((path / "config.json").read_bytes())
        if config.get("model_type") not in FAMILIES:
            raise WordsightError(f"it is a {config.get('model_type')} model; expected DINOv2, SigLIP or ResNet")
    tensors: dict[str, Tensor] = {}
    for file in files:
        try:
            safe = file.suffix == ".safetensors"
            tensors |= safetensors.torch.load_file(file) if safe else torch.load(file, "cpu", weights_only=True)
        except (safetensors.SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError):
            raise WordsightError(f"{file.name} is not a safetensors file or a torch state dict") from None
    kept = {name: tensor.contiguous() for name, tensor in tensors.items() if not name.startswith("text_model.")}
    text = bytearray(json.dumps(config, sort_keys=True).encode())
    return safetensors.torch.save(kept | {"config.json": torch.frombuffer(text, dtype=torch.uint8)})


class Stream(nn.Module):
    """(images, side, side, 3) uint8 RGB in, (images, width) float32 out."""

    mean: Tensor
    spread: Tensor

    def __init__(self, weights: bytes, tuned: bytes | None = None) -> None:
        super().__init__()
        tensors = safetensors.torch.load(weights)
        config = json.loads(tensors.pop("config.json").numpy().tobytes())
        self.family = config["model_type"].split("_")[0]
        self.network: Any = CaffeNet(tensors) if self.family == "caffenet" else _pretrained(config, tensors)
        self.bgr = self.family == "caffenet" and self.network.caffe
        mean, spread = CAFFE if self.bgr else CENTRED if self.family == "siglip" else IMAGENET
        self.register_buffer("mean", torch.tensor(mean), persistent=False)
        self.register_buffer("spread", torch.tensor(spread), persistent=False)
        self.dtype = torch.float32
        if tuned:
            self.load_state_dict(safetensors.torch.load(tuned))
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        x = ((images - self.mean) / self.spread).to(self.dtype).permute(0, 3, 1, 2)
        if self.family == "caffenet":
            return self.network(x.flip(1) if self.bgr else x).float()
        if self.family == "resnet":
            return self.network(x).pooler_output.flatten(1).float()
        siglip = self.family == "siglip"
        output = self.network(x, interpolate_pos_encoding=True) if siglip else self.network(x)
        first_patch = 0 if siglip else 1 + getattr(self.network.config, "num_register_tokens", 0)
        return torch.cat([output.pooler_output.float(), output.last_hidden_state[:, first_patch:].float().mean(1)], 1)


def _pretrained(config: dict[str, Any], tensors: dict[str, Tensor]) -> nn.Module:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    family = getattr(transformers, FAMILIES[config["model_type"]])
    settings = family.config_class.from_dict(config.get("vision_config", config))
    # With kernels, a network on CUDA asks the hub for code whenever it is switched to training or back.
    network, loading = family.from_pretrained(
        None, config=settings, state_dict=tensors, dtype=torch.float32, use_kernels=False, output_loading_info=True
    )
    if missing := sorted(loading["missing_keys"]):
        raise WordsightError(f"the encoder's weights lack {len(missing)} tensors, such as {missing[0]}")
    return network
