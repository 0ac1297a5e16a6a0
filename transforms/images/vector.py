"""The layout of a feature vector: which blocks it has, and where each lies."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from wordsight.schemas.spec import EncoderSpec
from wordsight.transforms.images.colour import HISTOGRAM_WIDTH
from wordsight.transforms.images.depth import SIZE_WIDTH


@dataclass(frozen=True)
class Block:
    name: str
    width: int
    from_depth: bool = False  # such a block is zero for a frame without depth
    is_statistic: bool = False  # measured from the pixels, rather than given by a network


@dataclass(frozen=True)
class VectorLayout:
    """Blocks in order. Those from colour come before those from depth."""

    blocks: tuple[Block, ...]

    @classmethod
    def of_streams(cls, encoder: EncoderSpec, colour_width: int, depth_width: int) -> "VectorLayout":
        blocks = [
            Block("colour", colour_width),
            Block("histogram", HISTOGRAM_WIDTH, is_statistic=True),
            Block("depth", depth_width, from_depth=True),
            Block("size", SIZE_WIDTH, from_depth=True, is_statistic=True),
        ]
        if encoder.depth == "none":
            blocks = [block for block in blocks if not block.from_depth]
        if not encoder.statistics:
            blocks = [block for block in blocks if not block.is_statistic]
        return cls(tuple(blocks))

    @classmethod
    def of_vectors(cls, encoder: EncoderSpec, width: int, fused: bool = False, text_width: int = 0) -> "VectorLayout":
        """The layout of vectors that are `width` wide in all. The output of fusion layers is one block.

        The colour stream is as wide as any text encoder's vectors. Without one, both streams are equally wide.
        """
        if fused:
            return cls((Block("fused", width),))
        without_streams = cls.of_streams(encoder, 0, 0)
        for_streams = width - without_streams.width
        streams = sum(not block.is_statistic for block in without_streams.blocks)
        colour_width = text_width or for_streams // streams
        return cls.of_streams(encoder, colour_width, for_streams - colour_width)

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    @property
    def colour_width(self) -> int:
        """The columns before this one do not depend on depth."""
        return sum(block.width for block in self.blocks if not block.from_depth)

    def columns(self) -> dict[Block, slice]:
        found, start = {}, 0
        for block in self.blocks:
            found[block] = slice(start, start + block.width)
            start += block.width
        return found

    def join(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        """(frames, width), from each block's (frames, its width) by name."""
        return np.concatenate([features[block.name] for block in self.blocks], axis=1, dtype=np.float32)

    def depth_alone(self) -> "VectorLayout":
        """The layout of the columns from `colour_width` on, for frames that all have depth."""
        return VectorLayout(tuple(replace(block, from_depth=False) for block in self.blocks if block.from_depth))
