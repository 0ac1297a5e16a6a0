"""What a table can take from earlier ones: whole shards, or single rows.

Before it writes any shard, a table saves its plan: the frames of each shard, each with a key that stands for all
that its row depends on. So even a table that was never finished can be drawn on.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa

from wordsight.io.files import concurrently
from wordsight.schemas.records import Dated
from wordsight.store import shards, tables
from wordsight.store.shards import DamagedShard, Shard
from wordsight.store.store import Damaged, Store

RowKeys = dict[str, str]  # a shard's frame ids in order, each with its key

_PLAN = pa.schema([("shard", pa.string()), ("frame_id", pa.string()), ("key", pa.string())])
_BEGUN = ".begun.json"
# How many earlier tables are drawn on: the latest of any kind, and however many runs have died, the latest sealed ones.
_LATEST, _LATEST_SEALED = 3, 2


@dataclass(frozen=True)
class Kept:
    """Rows that an earlier shard has."""

    shard: Shard
    earlier_ids: dict[str, str]  # by their frame ids in the new shard


@dataclass(frozen=True)
class ShardPlan:
    path: str
    ids: list[str]  # of its frames, or its texts
    kept: list[Kept]
    fresh: list[str]  # the ids of the frames that must be computed


def save_plan(store: Store, folder: str, planned: dict[str, RowKeys]) -> None:
    rows = ((name, frame_id, key) for name, keys in planned.items() for frame_id, key in keys.items())
    store.write(f"{folder}.plan.parquet", shards.to_parquet(shards.from_rows(rows, _PLAN)))


class Earlier:
    """The whole shards of the latest tables of a family, other than `folder`. The newest is preferred."""

    def __init__(self, store: Store, family: str, folder: str) -> None:
        self._by_rows: dict[tuple[tuple[str, str], ...], Shard] = {}
        self._by_key: dict[str, tuple[Shard, str]] = {}
        parent = family.rpartition("/")[0]
        sizes = {f"{parent}/{name}": size for name, size in store.list(parent).items()}
        for other in _latest_folders(store, family, folder, sizes):
            for shard, rows in _whole_shards(store, other, sizes):
                self._by_rows[tuple(rows.items())] = shard
                self._by_key |= {key: (shard, frame_id) for frame_id, key in rows.items()}

    def shard_with(self, rows: RowKeys) -> Shard | None:
        return self._by_rows.get(tuple(rows.items()))

    def plan(self, path: str, rows: RowKeys) -> ShardPlan:
        kept: dict[Shard, dict[str, str]] = defaultdict(dict)
        fresh = []
        for frame_id, key in rows.items():
            if key in self._by_key:
                shard, earlier_id = self._by_key[key]
                kept[shard][frame_id] = earlier_id
            else:
                fresh.append(frame_id)
        return ShardPlan(path, list(rows), [Kept(shard, ids) for shard, ids in kept.items()], fresh)


def _latest_folders(store: Store, family: str, folder: str, sizes: dict[str, int]) -> list[str]:
    """Oldest first."""
    begun = {}
    for path in sizes:
        if path.startswith(family) and path.endswith(_BEGUN) and path != folder + _BEGUN:
            with suppress(Damaged):
                if record := store.record(path, Dated):
                    begun[path.removesuffix(_BEGUN)] = record.created
    ordered = sorted(begun, key=begun.__getitem__)
    sealed = [other for other in ordered if f"{other}.json" in sizes]
    return [other for other in ordered if other in ordered[-_LATEST:] or other in sealed[-_LATEST_SEALED:]]


def _whole_shards(store: Store, folder: str, sizes: dict[str, int]) -> Iterator[tuple[Shard, RowKeys]]:
    planned = _read_plan(store, folder, sizes)

    def with_rows(file: tuple[str, int]) -> tuple[Shard, RowKeys] | None:
        name, size = file
        shard = Shard(store, f"{folder}/{name}", size)
        with suppress(DamagedShard):
            footer = shard.footer().metadata or {}
            if name in planned:
                return shard, planned[name]
            # 0.1.0 saved no plans, but listed the keys of a shard of features in its footer.
            if isinstance(keys := json.loads(footer.get(b"wordsight", "null")), list):
                return shard, dict(zip(shard.read(["frame_id"])["frame_id"].to_pylist(), keys, strict=True))
        return None

    return filter(None, concurrently(with_rows, tables.parquet_files(store, folder).items()))


def _read_plan(store: Store, folder: str, sizes: dict[str, int]) -> dict[str, RowKeys]:
    planned: dict[str, RowKeys] = defaultdict(dict)
    if (path := f"{folder}.plan.parquet") in sizes:
        with suppress(DamagedShard):
            for name, frame_id, key in shards.to_rows(Shard(store, path, sizes[path]).read()):
                planned[name][frame_id] = key
    return planned
