"""A transformer's linear layers in 8-bit integers, for export.

Weights have a scale for each output, and inputs one for each token, since a few tokens are hundreds of times larger
than the rest. After a layer norm a few channels are large too, so half of their range is moved into the weights.
The first block stays in float32, since rounding it would cost as much accuracy as rounding all the others.
"""

import re
from typing import Any

import torch
from torch import Tensor, nn

LEVELS = 127
TINY = 1e-6
FIRST_BLOCK = re.compile(r"\.layers?\.0\.")


class _IntegerProduct(torch.autograd.Function):
    """`x @ (weights * scales)`, for `x` from -1 to 1. The export rounds `x` to 8 bits as well."""

    @staticmethod
    def forward(context: Any, x: Tensor, weights: Tensor, scales: Tensor, shape: list[int]) -> Tensor:
        return x @ weights.float() * scales

    @staticmethod
    def symbolic(graph: Any, x: Any, weights: Any, scales: Any, shape: list[int]) -> Any:
        product = graph.op("com.microsoft::DynamicQuantizeMatMul", x, weights, scales)
        return product.setType(x.type().with_sizes(shape))


class IntegerLinear(nn.Module):
    """`ranges` has the largest size that each input channel reaches, if they are to be evened out."""

    weights: Tensor
    scales: Tensor
    evening: Tensor | None

    def __init__(self, layer: nn.Linear, ranges: Tensor | None) -> None:
        super().__init__()
        weights, evening = layer.weight.detach(), None
        if ranges is not None:
            # Rounded to a power of two, a range is the same on any machine, and so is the export.
            ranges = ranges.clamp_min(1e-3).log2().round().exp2()
            evening = (weights.abs().amax(0).clamp_min(TINY) / ranges).sqrt()
            weights = weights / evening
        scales = weights.abs().amax(1).clamp_min(TINY) / LEVELS
        self.register_buffer("weights", (weights.T / scales).round().to(torch.int8).contiguous())
        self.register_buffer("scales", scales)
        self.register_buffer("evening", evening)
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        if self.evening is not None:
            x = x * self.evening
        largest = x.abs().amax(-1, keepdim=True) + TINY
        shape = [int(length) for length in (*x.shape[:-1], len(self.scales))]  # which the exporter cannot work out
        product = _IntegerProduct.apply(x * largest.reciprocal(), self.weights, self.scales, shape) * largest
        return product if self.bias is None else product + self.bias


def quantise(network: nn.Module, samples: Tensor) -> bool:
    """Changes the network in place, and gives whether any layer changed. `samples` is a batch of its inputs."""
    normalised: list[Tensor] = []
    ranges: dict[Any, Tensor | None] = {}

    def note(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if isinstance(layer, nn.LayerNorm):
            normalised[:] = [output]
        elif inputs[0].ndim == 3 and inputs[0].shape[1] > 1:  # a layer that sees one token costs next to nothing
            follows_norm = any(inputs[0] is each for each in normalised)
            ranges[layer] = inputs[0].abs().amax((0, 1)) if follows_norm else None

    hooks = [
        layer.register_forward_hook(note) for layer in network.modules() if type(layer) in (nn.Linear, nn.LayerNorm)
    ]
    network(samples)
    for hook in hooks:
        hook.remove()
    chosen = {
        name: layer for name, layer in network.named_modules() if layer in ranges and not FIRST_BLOCK.search(name)
    }
    for name, layer in chosen.items():
        network.set_submodule(name, IntegerLinear(layer, ranges[layer]))
    return bool(chosen)
