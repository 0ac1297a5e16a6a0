"""Frames in, vectors out: a colour stream and a depth stream, joined. A subclass runs the networks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from wordsight.schemas.errors import WordsightError
from wordsight.schemas.spec import EncoderSpec
from wordsight.transforms.encoders.batches import prepared_batches
from wordsight.transforms.images.pixels import Pixels
from wordsight.transforms.images.prepare import Prepared
from wordsight.transforms.images.vector import VectorLayout


class Encoder(ABC):
    """Turns frames into vectors, laid out as `VectorLayout` says. `batch` is a number of frames."""

    settings: EncoderSpec
    batch: int
    precision: str  # such as "bfloat16"

    @abstractmethod
    def run(self, stream: str, images: list[np.ndarray]) -> np.ndarray:
        """(images, the stream's width) float32, for the stream "colour" or "depth"."""

    def encode(self, frames: Sequence[Prepared]) -> tuple[np.ndarray, np.ndarray]:
        """Vectors (frames, width), and whether each frame has depth."""
        has_depth = np.array([frame.depth is not None for frame in frames])
        colour_outputs = self._outputs("colour", [frame.colour for frame in frames])
        if has_depth.any():
            depth_outputs = self._outputs("depth", [frame.depth for frame in frames if frame.depth is not None])
        else:
            depth_outputs = np.zeros((0, self._depth_width or colour_outputs.shape[1]))
        depth_or_zeros = np.zeros((len(frames), depth_outputs.shape[1]), np.float32)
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

    def encode_all[T](
        self, items: Sequence[T], read: Callable[[T], Pixels], processes: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """`encode`, while a thread reads and prepares the next batch.

        A GPU needs `processes` for that instead: the steps are so short that threads only contend for the interpreter.
        """
        vectors, has_depth = [], []
        for frames in prepared_batches(items, read, self.settings, self.batch, processes):
            batch_vectors, batch_has_depth = self.encode(frames)
            vectors.append(batch_vectors)
            has_depth.append(batch_has_depth)
        return np.concatenate(vectors), np.concatenate(has_depth)

    @cached_property
    def _depth_width(self) -> int | None:
        """Of the depth stream's output, if it has a network of another kind."""
        if not self.settings.text or self.settings.depth == "none":
            return None
        side = self.settings.depth_size
        return self.run("depth", [np.zeros((side, side, 3), np.uint8)]).shape[1]

    def _outputs(self, stream: str, images: list[np.ndarray]) -> np.ndarray:
        margin = self.settings.border // 2
        centre = slice(margin, margin + len(images[0]) - self.settings.border)
        outputs = self.run(stream, [image[centre, centre] for image in images])
        if not np.isfinite(outputs).all():
            raise WordsightError(
                f"the encoder's output is not finite in {self.precision}; try encoder.precision=float32"
            )
        return outputs


def sources[T](weights: dict[str, T], stream: str) -> tuple[T, T | None]:
    """A stream's pretrained weights, and its fine-tuned ones if it has any, from a version's weights by name.

    One network, "pretrained", serves both streams, unless depth has its own beside a text encoder.
    """
    return weights.get(f"{stream}_pretrained", weights["pretrained"]), weights.get(stream)
