"""Finished tables. A table is a folder of Parquet shards, and beside it a seal that lists them and is written last."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from wordsight.io.files import concurrently
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Dated
from wordsight.store.shards import Shard
from wordsight.store.store import Damaged, Store


class Seal(Dated):
    rows: int
    files: dict[str, int]  # each shard's size, by its name
    facts: dict[str, Any]  # what its stage wants to know without reading it


@dataclass(frozen=True)
class Table:
    store: Store
    folder: str
    seal: Seal

    @property
    def rows(self) -> int:
        return self.seal.rows

    @property
    def facts(self) -> dict[str, Any]:
        return self.seal.facts

    @property
    def shards(self) -> list[Shard]:
        return [Shard(self.store, f"{self.folder}/{name}", size) for name, size in self.seal.files.items()]

    def read(self, columns: list[str] | None = None) -> pa.Table:
        return pa.concat_tables(self.read_each(self.shards, columns))

    def read_each(self, shards: list[Shard], columns: list[str] | None = None) -> list[pa.Table]:
        try:
            return concurrently(lambda shard: shard.read(columns), shards, 8)
        except FileNotFoundError:
            raise _not_whole(self.store, self.folder) from None


def find(store: Store, folder: str) -> Table | None:
    """The table, if it is finished and still whole."""
    with suppress(Damaged):
        seal = store.record(f"{folder}.json", Seal)
        if seal and seal.files == parquet_files(store, folder):
            return Table(store, folder, seal)
    return None


def open_table(store: Store, folder: str) -> Table:
    """It lists nothing, since a reader may not be allowed to. Each shard is checked when it is read."""
    seal = store.record(f"{folder}.json", Seal)
    if seal is None:
        raise _not_whole(store, folder)
    return Table(store, folder, seal)


def parquet_files(store: Store, folder: str) -> dict[str, int]:
    """The size of each file that a reader's `<folder>/*.parquet` would take, in order."""
    listing = sorted(store.list(folder).items())
    return {name: size for name, size in listing if name.endswith(".parquet") and "/" not in name}


def _not_whole(store: Store, folder: str) -> WordsightError:
    return WordsightError(f"{store}/{folder} is not whole: a part of it is missing. `wordsight run` repairs it")
