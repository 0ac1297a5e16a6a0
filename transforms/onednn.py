"""oneDNN's matrix product, which torch offers only through private operators.

Torch's public product sends float32 to MKL, which runs at under half of oneDNN's rate on AMD processors.
Ask `accepts` before calling anything else here, and use the public product if it says no.
"""

import math
from functools import cache

import torch
from torch import Tensor

# The number of rows that a packed matrix is laid out to be multiplied with. Any other number works too.
TYPICAL_ROWS = 1024


def accepts(x: Tensor) -> bool:
    """Whether oneDNN can multiply this tensor, with this torch and on this processor."""
    return x.is_cpu and x.dtype != torch.float64 and x.numel() > 0 and gives_right_answers(x.dtype)


def pack(matrix: Tensor) -> Tensor:
    """The matrix in oneDNN's own layout, which only `linear` can read."""
    return torch.ops.mkldnn._reorder_linear_weight(matrix.contiguous(), TYPICAL_ROWS)


def linear(a: Tensor, matrix: Tensor, bias: Tensor | None = None, gelu: bool = False) -> Tensor:
    """`a @ matrix.T + bias`, and then GELU if it is asked for. The matrix may be packed."""
    if gelu:
        approximation = "none"
        return torch.ops.mkldnn._linear_pointwise(a, matrix, bias, "gelu", [], approximation)
    return torch.ops.mkldnn._linear_pointwise(a, matrix, bias, "none", [], "")


@cache
def gives_right_answers(dtype: torch.dtype) -> bool:
    """Tries the operators on a known sum, since any release of torch may remove them or change their meaning."""

    def tensor(values: list) -> Tensor:
        return torch.tensor(values, dtype=dtype, device="cpu")

    a, matrix, bias = tensor([[1, 2]]), tensor([[3, 4], [-1, 0]]), tensor([1, 0])
    gelu_of_minus_one = -math.erfc(1 / math.sqrt(2)) / 2
    try:
        product = linear(a, matrix)
        activated = linear(a, pack(matrix), bias, gelu=True)
        rounding = max(torch.finfo(dtype).eps, 1e-4)
        product_is_right = torch.equal(product, tensor([[11, -1]]))
        return product_is_right and torch.allclose(activated, tensor([[12, gelu_of_minus_one]]), rtol=rounding)
    except (AttributeError, RuntimeError, TypeError):
        return False
