"""Frames in, vectors out: a colour stream and a depth stream, joined."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from loky import get_reusable_executor

from wordsight.schemas.errors import WordsightError
from wordsight.schemas.spec import EncoderSpec
from wordsight.transforms.devices import best_device, half_precision
from wordsight.transforms.encoders.fast import for_inference
from wordsight.transforms.encoders.streams import Stream
from wordsight.transforms.images.pixels import Pixels
from wordsight.transforms.images.prepare import Prepared, prepare_all
from wordsight.transforms.images.vector import VectorLayout

T = TypeVar("T")
DECODED_TOGETHER = 16


def _decoders(count: int) -> Executor:
    """One pool for the whole process. Its members leave by themselves when they are idle."""
    return get_reusable_executor(count, timeout=10, env={"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"})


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


class Encoder:
    """`weights` holds the bundle under "pretrained", and fine-tuned weights under "colour" and "depth"."""

    def __init__(
        self,
        settings: EncoderSpec,
        weights: dict[str, bytes],
        device: torch.device | None = None,
        batch: int | None = None,
    ) -> None:
        self.settings = settings
        self.device = device or best_device()
        self.dtype = half_precision(self.device) if settings.precision == "auto" else torch.float32
        self.batch = batch or max(4, (256 if self.device.type == "cuda" else 16) * 112**2 // settings.size**2)
        self.colour = self.depth = self._stream(weights, "colour")
        if "colour" in weights:
            self.depth = self._stream(weights, "depth")
        self._computing = threading.Lock()

    def _stream(self, weights: dict[str, bytes], name: str) -> Stream:
        return for_inference(Stream(weights["pretrained"], weights.get(name)), self.device, self.dtype)

    def encode(self, frames: Sequence[Prepared]) -> tuple[np.ndarray, np.ndarray]:
        """Vectors (frames, width), and whether each frame has depth."""
        has_depth = np.array([frame.depth is not None for frame in frames])
        colours, depths = [f.colour for f in frames], [f.depth for f in frames if f.depth is not None]
        if self.depth is self.colour or not depths:
            outputs = self._run(self.colour, colours + depths)
        else:
            outputs = np.concatenate([self._run(self.colour, colours), self._run(self.depth, depths)])
        colour, depth = outputs[: len(frames)], np.zeros_like(outputs[: len(frames)])
        depth[has_depth] = outputs[len(frames) :]
        histograms, sizes = np.stack([f.histogram for f in frames]), np.stack([f.size for f in frames])
        layout = VectorLayout.of_streams(self.settings, colour.shape[1])
        return layout.join({"colour": colour, "histogram": histograms, "depth": depth, "size": sizes}), has_depth

    def encode_all(
        self, items: Sequence[T], read: Callable[[T], Pixels], processes: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """`encode`, while a thread reads and prepares the next batch.

        A GPU needs `processes` for that instead: the steps are so short that threads only contend for the interpreter.
        """
        step, results, load = self.batch, [], partial(prepare_all, read=read, settings=self.settings)
        with nullcontext(_decoders(processes)) if processes else ThreadPoolExecutor(1) as pool:

            def begin(start: int) -> Iterator[list[Prepared]]:
                batch = items[start : start + step]
                return pool.map(load, [batch[i : i + DECODED_TOGETHER] for i in range(0, len(batch), DECODED_TOGETHER)])

            coming = begin(0)
            for start in range(0, len(items), step):
                ready, coming = coming, begin(start + step)
                results.append(self.encode([frame for part in ready for frame in part]))
        return np.concatenate([r[0] for r in results]), np.concatenate([r[1] for r in results])

    def _run(self, stream: Stream, images: list[np.ndarray]) -> np.ndarray:
        start, size = self.settings.border // 2, self.settings.size
        staged = torch.empty(len(images), size, size, 3, dtype=torch.uint8, pin_memory=self.device.type == "cuda")
        np.stack([image[start : start + size, start : start + size] for image in images], out=staged.numpy())
        float32_on_gpu = self.device.type == "cuda" and self.dtype == torch.float32
        with self._computing, torch.inference_mode(), exact_convolutions() if float32_on_gpu else nullcontext():
            while True:
                try:
                    parts = [stream(part.to(self.device, non_blocking=True)) for part in staged.split(2 * self.batch)]
                    break
                except torch.OutOfMemoryError:
                    if self.batch == 1:
                        raise
                    self.batch //= 2
            outputs = torch.cat(parts).cpu().numpy()
        if not np.isfinite(outputs).all():
            raise WordsightError(f"the encoder's output is not finite in {self.dtype}; try encoder.precision=float32")
        return outputs
