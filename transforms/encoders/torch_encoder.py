"""The encoder in torch: for a GPU, and for a version that has no exported networks."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch

from wordsight.schemas.spec import EncoderSpec
from wordsight.transforms.devices import best_device, half_precision
from wordsight.transforms.encoders.encoder import Encoder, sources
from wordsight.transforms.encoders.fast import for_inference
from wordsight.transforms.encoders.streams import Stream

STREAM_WEIGHTS = ("pretrained", "depth_pretrained", "colour", "depth")
# Frames in a batch when images are USUAL_SIDE pixels wide. Larger images get fewer, so as to take the same memory.
USUAL_SIDE = 112
GPU_BATCH = 256
CPU_BATCH = 16
SMALLEST_BATCH = 4


@contextmanager
def exact_convolutions() -> Iterator[None]:
    """Stops cuDNN from rounding float32 to TF32, as it does by default.

    `torch.backends.cudnn.flags` will not do: it raises in a program that has set `fp32_precision`.
    """
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    before = convolutions.fp32_precision
    convolutions.fp32_precision = "ieee"
    try:
        yield
    finally:
        convolutions.fp32_precision = before


def dtype_of(settings: EncoderSpec, device: torch.device) -> torch.dtype:
    return half_precision(device) if settings.precision == "auto" else torch.float32


class TorchEncoder(Encoder):
    """`weights` holds bundles (see `streams.bundle`) and fine-tuned states, by their names in STREAM_WEIGHTS.

    `batch` is halved whenever the device runs out of memory.
    """

    def __init__(
        self,
        settings: EncoderSpec,
        weights: dict[str, bytes],
        device: torch.device | None = None,
        batch: int | None = None,
    ) -> None:
        self.settings = settings
        self.device = device or best_device()
        self.dtype = dtype_of(settings, self.device)
        self.precision = str(self.dtype).removeprefix("torch.")
        self.batch = batch or _default_batch(self.device, settings.size)
        self.colour = self.depth = self._stream(*sources(weights, "colour"))
        if sources(weights, "depth") != sources(weights, "colour"):
            self.depth = self._stream(*sources(weights, "depth"))
        self._computing = threading.Lock()

    def _stream(self, pretrained: bytes, tuned: bytes | None) -> Stream:
        return for_inference(Stream(pretrained, tuned), self.device, self.dtype)

    def run(self, stream: str, images: list[np.ndarray]) -> np.ndarray:
        # Pinned memory lets a GPU copy while it computes.
        crops = torch.empty(len(images), *images[0].shape, dtype=torch.uint8, pin_memory=self.device.type == "cuda")
        np.stack(images, out=crops.numpy())
        float32_on_gpu = self.device.type == "cuda" and self.dtype == torch.float32
        precision = exact_convolutions() if float32_on_gpu else nullcontext()
        with self._computing, torch.inference_mode(), precision:
            return torch.cat(self._run_in_parts(getattr(self, stream), crops)).cpu().numpy()

    def _run_in_parts(self, stream: Stream, crops: torch.Tensor) -> list[torch.Tensor]:
        """The outputs for each batch of crops. If memory runs out, it starts again with smaller batches."""
        while True:
            parts = crops.split(self.batch)
            try:
                return [stream(part.to(self.device, non_blocking=True)) for part in parts]
            except torch.OutOfMemoryError:
                if self.batch == 1:
                    raise
                self.batch //= 2


def _default_batch(device: torch.device, side: int) -> int:
    usual = GPU_BATCH if device.type == "cuda" else CPU_BATCH
    return max(SMALLEST_BATCH, usual * USUAL_SIDE**2 // side**2)
