"""A pretrained network that turns images into vectors, and the one-file bundle that holds its weights."""

import json
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.encoders.caffenet import CaffeNet
from wordsight.transforms.encoders.tokens import CONFIG_TENSOR

# A model type's class in transformers.
FAMILIES = {
    "dinov2": "Dinov2Model",
    "dinov2_with_registers": "Dinov2WithRegistersModel",
    "resnet": "ResNetModel",
    "siglip": "SiglipVisionModel",
    "siglip_vision_model": "SiglipVisionModel",
}
TEXT_PREFIX = "text_model."  # of the tensors of SigLIP's network for text


class Normalisation(NamedTuple):
    """What a network's training subtracted from red, green and blue (0 to 255), and what it divided them by."""

    mean: tuple[float, float, float]
    spread: tuple[float, float, float]


IMAGENET = Normalisation(mean=(123.675, 116.28, 103.53), spread=(58.395, 57.12, 57.375))
CAFFE = Normalisation(mean=(123.0, 117.0, 104.0), spread=(1.0, 1.0, 1.0))
SIGLIP = Normalisation(mean=(127.5, 127.5, 127.5), spread=(127.5, 127.5, 127.5))


def bundle(path: Path) -> bytes:
    """A transformers folder, or an AlexNet-style file, as one safetensors file that holds its own configuration."""
    if path.is_dir():
        files = sorted(path.glob("*.safetensors"))
        if not files or not (path / "config.json").exists():
            raise WordsightError("expected a config.json and .safetensors weights")
        config = json.loads((path / "config.json").read_bytes())
        if config.get("model_type") not in FAMILIES:
            raise WordsightError(f"it is a {config.get('model_type')} model; expected DINOv2, SigLIP or ResNet")
    else:
        files = [path]
        config = {"model_type": "caffenet"}

    tensors: dict[str, Tensor] = {}
    for file in files:
        for name, tensor in _read_tensors(file).items():
            if not name.startswith(TEXT_PREFIX):
                tensors[name] = tensor.contiguous()
    tensors[CONFIG_TENSOR] = as_tensor(json.dumps(config, sort_keys=True).encode())
    return safetensors.torch.save(tensors)


def as_tensor(file: bytes) -> Tensor:
    return torch.frombuffer(bytearray(file), dtype=torch.uint8)


def _read_tensors(file: Path) -> dict[str, Tensor]:
    try:
        if file.suffix == ".safetensors":
            return safetensors.torch.load_file(file)
        return torch.load(file, "cpu", weights_only=True)
    except (safetensors.SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError):
        raise WordsightError(f"{file.name} is not a safetensors file or a torch state dict") from None


class Stream(nn.Module):
    """A network and its normalisation: (images, side, side, 3) uint8 RGB in, (images, width) float32 out.

    `weights` is a bundle. `tuned` is the state of a fine-tuned stream, which replaces the bundle's values.
    """

    mean: Tensor
    spread: Tensor
    network: Any

    def __init__(self, weights: bytes, tuned: bytes | None = None) -> None:
        super().__init__()
        tensors = safetensors.torch.load(weights)
        config = json.loads(tensors.pop(CONFIG_TENSOR).numpy().tobytes())
        self.family, _, _ = config["model_type"].partition("_")  # caffenet, dinov2, resnet or siglip
        if self.family == "caffenet":
            self.network = CaffeNet(tensors)
            normalisation = CAFFE if self.network.caffe else IMAGENET
        else:
            self.network = load_network(FAMILIES[config["model_type"]], config.get("vision_config", config), tensors)
            normalisation = SIGLIP if self.family == "siglip" else IMAGENET
        self.register_buffer("mean", torch.tensor(normalisation.mean), persistent=False)
        self.register_buffer("spread", torch.tensor(normalisation.spread), persistent=False)
        self.dtype = torch.float32
        if tuned:
            self.load_state_dict(safetensors.torch.load(tuned))
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        normalised = ((images - self.mean) / self.spread).to(self.dtype)
        x = normalised.permute(0, 3, 1, 2)  # (images, 3, side, side)
        if self.family == "caffenet":
            if self.network.caffe:
                x = x.flip(1)  # Caffe takes blue, green, red
            return self.network(x).float()
        if self.family == "resnet":
            return self.network(x).pooler_output.flatten(1).float()
        if self.family == "siglip":
            return _summary_and_mean_patch(self.network(x, interpolate_pos_encoding=True), first_patch=0)
        # DINOv2's class token and its registers, if it has any, come before the patches.
        registers = getattr(self.network.config, "num_register_tokens", 0)
        return _summary_and_mean_patch(self.network(x), first_patch=1 + registers)


def _summary_and_mean_patch(output: Any, first_patch: int) -> Tensor:
    """A transformer's own summary of each image beside the mean of its patches: (images, twice its hidden size)."""
    patches = output.last_hidden_state[:, first_patch:].float()
    return torch.cat([output.pooler_output.float(), patches.mean(dim=1)], dim=1)


def load_network(
    class_name: str, config: dict[str, Any], tensors: dict[str, Tensor], dtype: torch.dtype = torch.float32
) -> Any:
    """The transformers model that a bundle describes. The import takes seconds, and CaffeNet does not need it."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model_class = getattr(transformers, class_name)
    settings = model_class.config_class.from_dict(config)
    # With kernels, a network on CUDA asks the hub for code whenever it is switched to training or back.
    network, loading = model_class.from_pretrained(
        None, config=settings, state_dict=tensors, dtype=dtype, use_kernels=False, output_loading_info=True
    )
    if missing := sorted(loading["missing_keys"]):
        raise WordsightError(f"the encoder's weights lack {len(missing)} tensors, such as {missing[0]}")
    return network
