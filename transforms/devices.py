"""Where arithmetic runs, and the fastest way to do it there."""

import socket

import torch
from torch import Tensor

from wordsight.schemas.errors import WordsightError
from wordsight.transforms import onednn

# The likely cause and the way out, by a phrase in CUDA's own error.
GPU_FAULTS = {
    "not compiled with CUDA": "this is a CPU build of torch; install a CUDA build, or use the CUDA image",
    "too old": "the driver is too old for this torch; CUDA 13 needs driver 580, so update it or use a CUDA 12 build",
    "no kernel image": (
        "this build of torch has no code for the GPU; V100 and older need the CUDA 12.6 build, and Blackwell CUDA 13"
    ),
    "out of memory": "another process holds the GPU's memory; end it",
    "busy or unavailable": "another process holds the GPU; end it",
}
NO_DRIVER = (
    "the worker cannot see the GPU or its driver; check that `nvidia-smi` works there, and in a container that "
    "LD_LIBRARY_PATH names the driver's folder (/usr/local/nvidia/lib64 on GKE)"
)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def require_gpu() -> None:
    """Fail unless torch can compute on a GPU. `is_available` gives no cause, and accepts one with no kernels."""
    try:
        torch.ones(1, device="cuda").add(1).item()
    except (AssertionError, RuntimeError) as error:
        symptom = str(error).strip().partition("\n")[0]
        cause = next((cause for phrase, cause in GPU_FAULTS.items() if phrase in symptom), NO_DRIVER)
        raise WordsightError(
            f"a worker on {socket.gethostname()} was given a GPU that torch {torch.__version__} cannot use "
            f"({symptom}). Most likely {cause}. To compute on the CPU instead, set engine.gpus=0"
        ) from None


def half_precision(device: torch.device) -> torch.dtype:
    """The 16-bit type that this device computes natively, or float32 if it has none."""
    if device.type == "cuda":
        return torch.float16
    has_bfloat16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if has_bfloat16 else torch.float32


def inner(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b.T`, through oneDNN where that is possible, since it is faster."""
    if onednn.accepts(a) and b.numel() > 0:
        return onednn.linear(a, b)
    return a @ b.T


class Product:
    """`inner(a, matrix)` for many `a`, with the matrix laid out once. It can add a bias and apply GELU."""

    def __init__(self, matrix: Tensor) -> None:
        self.packed = onednn.accepts(matrix)
        self.matrix = onednn.pack(matrix) if self.packed else matrix

    def __call__(self, a: Tensor, bias: Tensor | None = None, gelu: bool = False) -> Tensor:
        if self.packed:
            return onednn.linear(a, self.matrix, bias, gelu)
        product = torch.nn.functional.linear(a, self.matrix, bias)
        return torch.nn.functional.gelu(product) if gelu else product
