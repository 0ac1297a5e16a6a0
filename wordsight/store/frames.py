"""The `frames` table, whose images are read only when they are asked for."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from wordsight.io.files import concurrently
from wordsight.store.shards import Shard, to_rows
from wordsight.store.tables import Table

SHARDS_AT_ONCE = 8


class Frame(NamedTuple):
    """The columns that say which frame a row is."""

    frame_id: str
    object_id: str
    category: str | None
    source: str
    has_depth: bool
    pixels: str
    split: str | None = None  # a table from 0.1.0 has no such column


def frames_in(shards: list[Shard]) -> list[list[Frame]]:
    return concurrently(lambda shard: [Frame(*row) for row in to_rows(shard.read(list(Frame._fields)))], shards)


class Frames:
    def __init__(self, table: Table) -> None:
        self.table = table
        # Later stages depend on this, not on where the files lay or when they were touched.
        self.content: str = table.facts["content"]

    @cached_property
    def by_shard(self) -> list[list[Frame]]:
        return frames_in(self.table.shards)

    @cached_property
    def all(self) -> list[Frame]:
        return [frame for frames in self.by_shard for frame in frames]

    @cached_property
    def kept_out(self) -> set[str]:
        """The frames that a fixed split keeps from all training. It keeps none if that would leave none."""
        ids = {frame.frame_id for frame in self.all if frame.split not in (None, "train")}
        return ids if len(ids) < len(self.all) else set()

    def images(self, frame_ids: Collection[str], columns: list[str]) -> Iterator[tuple[Frame, list[Any]]]:
        """Those columns of those frames. Other columns, and shards with none of the frames, are not fetched."""
        frames_of = dict(zip(self.table.shards, self.by_shard, strict=True))
        needed = [shard for shard, frames in frames_of.items() if any(f.frame_id in frame_ids for f in frames)]
        for start in range(0, len(needed), SHARDS_AT_ONCE):
            batch = needed[start : start + SHARDS_AT_ONCE]
            for shard, images in zip(batch, self.table.read_each(batch, columns), strict=True):
                for row, frame in enumerate(frames_of[shard]):
                    if frame.frame_id in frame_ids:
                        yield frame, [images[column][row].as_py() for column in columns]
