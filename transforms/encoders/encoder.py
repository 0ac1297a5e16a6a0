"""Frames in, vectors out: a colour stream and a depth stream, joined."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import TypeVar

import numpy as np
import torch

from wordsight.schemas.errors import WordsightError
from wordsight.schemas.spec import EncoderSpec
from wordsight.transforms.devices import best_device, half_precision
from wordsight.transforms.encoders.batches import decoders, prepared_batches
from wordsight.transforms.encoders.fast import for_inference
from wordsight.transforms.encoders.streams import Stream
from wordsight.transforms.images.pixels import Pixels
from wordsight.transforms.images.prepare import Prepared
from wordsight.transforms.images.vector import VectorLayout

T = TypeVar("T")
# Frames in a batch when images are USUAL_SIDE pixels wide. Larger images get fewer, so as to take the same memory.
USUAL_SIDE = 112
GPU_BATCH = 256
CPU_BATCH = 16
SMALLEST_BATCH = 4
IMAGES_IN_A_FRAME = 2  # colour and depth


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
    """Turns frames into vectors, laid out as `VectorLayout` says.

    `weights` holds a bundle (see `streams.bundle`) under "pretrained". If it also holds fine-tuned weights under
    "colour" and "depth", each stream has a network of its own. So it has beside a text encoder, with the depth
    stream's bundle under "depth_pretrained". Otherwise one network serves as both.
    `batch` is a number of frames, and is halved whenever the device runs out of memory.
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
        self.dtype = half_precision(self.device) if settings.precision == "auto" else torch.float32
        self.batch = batch or _default_batch(self.device, settings.size)
        self.colour = self.depth = self._stream(weights["pretrained"], weights.get("colour"))
        if "depth_pretrained" in weights:
            self.depth = self._stream(weights["depth_pretrained"])
        elif "depth" in weights:
            self.depth = self._stream(weights["pretrained"], weights["depth"])
        self._computing = threading.Lock()

    def _stream(self, pretrained: bytes, tuned: bytes | None = None) -> Stream:
        return for_inference(Stream(pretrained, tuned), self.device, self.dtype)

    def encode(self, frames: Sequence[Prepared]) -> tuple[np.ndarray, np.ndarray]:
        """Vectors (frames, width), and whether each frame has depth."""
        has_depth = np.array([frame.depth is not None for frame in frames])
        colour_images = [frame.colour for frame in frames]
        depth_images = [frame.depth for frame in frames if frame.depth is not None]
        colour_outputs, depth_outputs = self._run_both(colour_images, depth_images)

        depth_or_zeros = np.zeros((len(frames), self._depth_width or colour_outputs.shape[1]), np.float32)
        if depth_images:
            depth_or_zeros[has_depth] = depth_outputs
        if self.settings.text:  # only the summary lies in the space of texts, and not the mean patch beside it
            summaries, _ = np.split(colour_outputs, 2, axis=1)
            colour_outputs = summaries / np.linalg.norm(summaries, axis=1, keepdims=True)
        blocks = {
            "colour": colour_outputs,
            "histogram": np.stack([frame.histogram for frame in frames]),
            "depth": depth_or_zeros,
            "size": np.stack([frame.size for frame in frames]),
        }
        layout = VectorLayout.of_streams(self.settings, colour_outputs.shape[1], depth_or_zeros.shape[1])
        return layout.join(blocks), has_depth

    @cached_property
    def _depth_width(self) -> int | None:
        """Of the depth stream's output, if it has a network of another kind."""
        if not self.settings.text or self.depth is self.colour:
            return None
        side = self.settings.depth_size + self.settings.border
        return self._run(self.depth, [np.zeros((side, side, 3), np.uint8)]).shape[1]

    def encode_all(
        self, items: Sequence[T], read: Callable[[T], Pixels], processes: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """`encode`, while a thread reads and prepares the next batch.

        A GPU needs `processes` for that instead: the steps are so short that threads only contend for the interpreter.
        """
        vectors, has_depth = [], []
        with decoders(processes) as pool:
            for frames in prepared_batches(items, read, self.settings, self.batch, pool):
                batch_vectors, batch_has_depth = self.encode(frames)
                vectors.append(batch_vectors)
                has_depth.append(batch_has_depth)
        return np.concatenate(vectors), np.concatenate(has_depth)

    def _run_both(self, colours: list[np.ndarray], depths: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The outputs for the colour images and for the depth images. A shared network takes them in one pass."""
        if depths and self.depth is not self.colour:
            return self._run(self.colour, colours), self._run(self.depth, depths)
        outputs = self._run(self.colour, colours + depths)
        return outputs[: len(colours)], outputs[len(colours) :]

    def _run(self, stream: Stream, images: list[np.ndarray]) -> np.ndarray:
        """(images, the stream's width) float32."""
        crops = self._centre_crops(images)
        float32_on_gpu = self.device.type == "cuda" and self.dtype == torch.float32
        precision = exact_convolutions() if float32_on_gpu else nullcontext()
        with self._computing, torch.inference_mode(), precision:
            outputs = torch.cat(self._run_in_parts(stream, crops)).cpu().numpy()
        if not np.isfinite(outputs).all():
            raise WordsightError(f"the encoder's output is not finite in {self.dtype}; try encoder.precision=float32")
        return outputs

    def _centre_crops(self, images: list[np.ndarray]) -> torch.Tensor:
        """(images, size, size, 3) uint8, without the border. Pinned memory lets a GPU copy while it computes."""
        size = len(images[0]) - self.settings.border
        margin = self.settings.border // 2
        centre = slice(margin, margin + size)
        crops = torch.empty(len(images), size, size, 3, dtype=torch.uint8, pin_memory=self.device.type == "cuda")
        np.stack([image[centre, centre] for image in images], out=crops.numpy())
        return crops

    def _run_in_parts(self, stream: Stream, crops: torch.Tensor) -> list[torch.Tensor]:
        """The outputs for each batch of crops. If memory runs out, it starts again with smaller batches."""
        while True:
            parts = crops.split(IMAGES_IN_A_FRAME * self.batch)
            try:
                return [stream(part.to(self.device, non_blocking=True)) for part in parts]
            except torch.OutOfMemoryError:
                if self.batch == 1:
                    raise
                self.batch //= 2


def _default_batch(device: torch.device, side: int) -> int:
    usual = GPU_BATCH if device.type == "cuda" else CPU_BATCH
    return max(SMALLEST_BATCH, usual * USUAL_SIDE**2 // side**2)
