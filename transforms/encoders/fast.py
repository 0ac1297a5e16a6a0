"""Make a stream fast for inference. Each change leaves its mathematics as it is."""

import torch
from torch import Tensor, nn

from wordsight.transforms.devices import Product, has_onednn
from wordsight.transforms.encoders.streams import Stream


class PackedLinear(nn.Module):
    """A linear layer whose weights are laid out once for oneDNN, with its activation in the same pass."""

    def __init__(self, layer: nn.Linear, gelu: bool) -> None:
        super().__init__()
        self.product, self.gelu = Product(layer.weight.detach()), gelu
        self.bias = None if layer.bias is None else layer.bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        return self.product(x, self.bias, self.gelu)


def for_inference(stream: Stream, device: torch.device, dtype: torch.dtype) -> Stream:
    stream.requires_grad_(False).to(device)
    stream.dtype = dtype
    stream.network.to(dtype=dtype, memory_format=torch.channels_last)
    for name, layer in stream.network.named_modules():
        # The keys' bias cancels in the softmax. DINOv2's is large enough to round away the scores in 16 bits.
        if name.endswith((".key", ".k_proj")):
            layer.bias = None
    if not has_onednn(stream.mean):
        return stream
    if stream.family == "dinov2" and dtype == torch.bfloat16:
        stream.network.set_attn_implementation("eager")  # the fused kernel is slower on so few tokens
    for parent in list(stream.network.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear:
                gelu = name == "fc1" and type(getattr(parent, "activation_fn", None)).__name__ == "GELUActivation"
                setattr(parent, name, PackedLinear(child, gelu))
                if gelu:
                    parent.activation_fn = nn.Identity()
    return stream
