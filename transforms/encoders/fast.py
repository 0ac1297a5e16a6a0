"""Make a stream fast for inference. Each change leaves its mathematics as it is."""

import torch
from torch import Tensor, nn

from wordsight.transforms import onednn
from wordsight.transforms.devices import Product
from wordsight.transforms.encoders.streams import Stream


class PackedLinear(nn.Module):
    """A linear layer whose weights are laid out once for oneDNN, with its activation in the same pass."""

    def __init__(self, layer: nn.Linear, gelu: bool) -> None:
        super().__init__()
        self.product = Product(layer.weight.detach())
        self.gelu = gelu
        self.bias = None if layer.bias is None else layer.bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        return self.product(x, self.bias, self.gelu)


class InFloat32(nn.Module):
    """Runs a layer that has no weights in float32, and gives its output in the type of its input."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x.float()).to(x.dtype)


def for_inference(stream: Stream, device: torch.device, dtype: torch.dtype) -> Stream:
    """Changes the stream in place and returns it. It cannot be trained or saved afterwards."""
    stream.requires_grad_(False).to(device)
    stream.dtype = dtype
    stream.network.to(dtype=dtype, memory_format=torch.channels_last)
    if device.type == "cpu":
        _normalise_responses_in_float32(stream.network)
    is_packed = pack_for_inference(stream.network, device, dtype)
    if is_packed and stream.family == "dinov2" and dtype == torch.bfloat16:
        stream.network.set_attn_implementation("eager")  # the fused kernel is slower on so few tokens
    return stream


def pack_for_inference(network: nn.Module, device: torch.device, dtype: torch.dtype) -> bool:
    """The changes that suit any network. Gives whether oneDNN now does its products."""
    drop_key_biases(network)
    if is_packed := onednn.accepts(torch.ones(1, device=device, dtype=dtype)):
        _pack_linear_layers(network)
    return is_packed


def drop_key_biases(network: nn.Module) -> None:
    """The bias of attention's keys cancels in the softmax, and DINOv2's rounds the scores away in 16 bits."""
    for name, layer in network.named_modules():
        if name.endswith((".key", ".k_proj")):
            layer.register_parameter("bias", None)


def _normalise_responses_in_float32(network: nn.Module) -> None:
    """On a CPU, torch has no 16-bit code for the layer by which Caffe's network normalises its responses."""
    for name, layer in network.named_children():
        if isinstance(layer, nn.LocalResponseNorm):
            setattr(network, name, InFloat32(layer))


def _pack_linear_layers(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if type(child) is not nn.Linear:  # torch's own attention reads its subclass's weights directly
                continue
            gelu = _is_followed_by_gelu(parent, name)
            setattr(parent, name, PackedLinear(child, gelu))
            if gelu:
                parent.activation_fn = nn.Identity()


def _is_followed_by_gelu(parent: nn.Module, name: str) -> bool:
    """Whether the layer is the first in a transformer's MLP, and that uses the exact GELU."""
    activation = getattr(parent, "activation_fn", None)
    return name == "fc1" and type(activation).__name__ == "GELUActivation"
