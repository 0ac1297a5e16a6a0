"""Where arithmetic runs, and the fastest way to do it there."""

import torch
from torch import Tensor


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def half_precision(device: torch.device) -> torch.dtype:
    """The 16-bit type that this device computes natively, or float32 if it has none."""
    if device.type == "cuda":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def has_onednn(x: Tensor) -> bool:
    return x.is_cpu and x.dtype != torch.float64 and x.numel() > 0 and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def inner(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b.T`. Torch sends float32 to MKL, which runs at under half of oneDNN's rate on AMD processors."""
    if has_onednn(a) and b.numel():
        return torch.ops.mkldnn._linear_pointwise(a, b, None, "none", [], "")
    return a @ b.T


class Product:
    """`inner(a, matrix)` for many `a`, with the matrix laid out once. It can add a bias and apply GELU."""

    def __init__(self, matrix: Tensor) -> None:
        self.packed = has_onednn(matrix)
        self.matrix = torch.ops.mkldnn._reorder_linear_weight(matrix.contiguous(), 1024) if self.packed else matrix

    def __call__(self, a: Tensor, bias: Tensor | None = None, gelu: bool = False) -> Tensor:
        if self.packed:
            return torch.ops.mkldnn._linear_pointwise(
                a, self.matrix, bias, "gelu" if gelu else "none", [], "none" * gelu
            )
        product = torch.nn.functional.linear(a, self.matrix, bias)
        return torch.nn.functional.gelu(product) if gelu else product
