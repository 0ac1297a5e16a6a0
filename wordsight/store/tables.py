"""Tables: a folder of Parquet shards, and beside it a manifest that is written last.

A shard is written once, atomically, and carries notes in its footer. So the shards alone say what a killed run
finished, and what a later run can use again.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from wordsight.io.files import concurrently
from wordsight.schemas.errors import WordsightError
from wordsight.store import shapes
from wordsight.store.store import Damaged, Record, Store, dump, now

SHARD = re.compile(r"part-\d{5}\.parquet")


def shard_name(index: int) -> str:
    return f"part-{index:05}.parquet"


@dataclass(frozen=True)
class Table:
    store: Store
    folder: str
    files: dict[str, int]  # sizes
    rows: int
    facts: Record  # what its stage wants to know without reading it

    @property
    def paths(self) -> list[str]:
        return [f"{self.folder}/{name}" for name in self.files]

    def read(self, columns: list[str] | None = None) -> pa.Table:
        return pa.concat_tables(concurrently(lambda name: self.read_shard(name, columns), self.files, 4))

    def read_shard(self, name: str, columns: list[str] | None = None) -> pa.Table:
        path = f"{self.folder}/{name}"
        try:
            data = self.store.read(path)
        except FileNotFoundError:
            raise _damaged(self.store, self.folder) from None
        if len(data) != self.files[name]:
            raise _damaged(self.store, self.folder)
        return _parse_shard(self.store, path, data, columns)

    def notes(self) -> dict[str, Any]:
        """Each shard's notes, by its name."""
        shards = finished_shards(self.store, self.folder)
        if set(shards) != set(self.files):
            raise _damaged(self.store, self.folder)
        return {name: shard.notes for name, shard in shards.items()}


@dataclass(frozen=True)
class Shard:
    size: int
    rows: int
    notes: Any


def find(store: Store, folder: str) -> Table | None:
    """The table, if it is finished and still whole."""
    with suppress(Damaged):
        table = _listed(store, folder)
        if table and table.files == _parquet_files(store, folder):
            return table
    return None


def open_table(store: Store, folder: str) -> Table:
    table = from_manifest(store, folder)
    if table.files != _parquet_files(store, folder):
        raise _damaged(store, folder)
    return table


def from_manifest(store: Store, folder: str) -> Table:
    """The table, for a reader who may not list the store. Each shard is checked when it is read."""
    if (table := _listed(store, folder)) is None:
        raise _damaged(store, folder)
    return table


def _listed(store: Store, folder: str) -> Table | None:
    manifest = store.record(f"{folder}.json", shapes.Manifest)
    return Table(store, folder, manifest["files"], manifest["rows"], manifest["facts"]) if manifest else None


def _damaged(store: Store, folder: str) -> WordsightError:
    return WordsightError(
        f"{store}/{folder} is not whole: a shard is missing, cut short or added. `wordsight run` repairs it"
    )


def _parquet_files(store: Store, folder: str) -> dict[str, int]:
    return {
        name: size for name, size in sorted(store.list(folder).items()) if name.endswith(".parquet") and "/" not in name
    }


def finished_shards(store: Store, folder: str, clear_damaged: bool = False) -> dict[str, Shard]:
    """The shards whose footers can be read, by name."""

    def footer(file: tuple[str, int]) -> Shard | None:
        path, size = f"{folder}/{file[0]}", file[1]
        tail = store.read(path, size - 8, size) if size > 12 else b""
        start = size - 8 - int.from_bytes(tail[:4], "little")
        if tail.endswith(b"PAR1") and start > 0:
            data = store.read(path, start, size)
            with suppress(pa.ArrowInvalid, OSError, KeyError):
                metadata = pq.read_metadata(pa.BufferReader(data))
                return Shard(size, metadata.num_rows, json.loads(metadata.metadata[b"wordsight"]))
        if clear_damaged:
            store.remove(path)
        return None

    ours = {name: size for name, size in _parquet_files(store, folder).items() if SHARD.fullmatch(name)}
    return {name: shard for name, shard in zip(ours, concurrently(footer, ours.items()), strict=True) if shard}


def begin(store: Store, folder: str) -> dict[str, Shard]:
    """Start or resume a table, and give the shards that need no work."""
    store.write(f"{folder}.begun.json", dump({"created": now()}))
    return finished_shards(store, folder, clear_damaged=True)


def earlier_shards(store: Store, prefix: str, folder: str) -> dict[str, Any]:
    """Notes by shard path for the latest other tables whose folders start with `prefix`, finished or not.

    The newest comes last. The last finished one is always among them, however many runs have died since.
    """
    parent = prefix.rpartition("/")[0]
    names = {f"{parent}/{name}" for name in store.list(parent)}
    others = [n.removesuffix(".begun.json") for n in names if n.startswith(prefix) and n.endswith(".begun.json")]
    begun = {other: store.record(f"{other}.begun.json") for other in others if other != folder}
    ordered = [other for _, other in sorted((record["created"], other) for other, record in begun.items() if record)]
    chosen = dict.fromkeys([other for other in ordered if f"{other}.json" in names][-2:] + ordered[-3:])
    return {f"{other}/{name}": shard.notes for other in chosen for name, shard in finished_shards(store, other).items()}


def write_shard(store: Store, path: str, table: pa.Table, notes: Any = None) -> None:
    """The first writer wins, so a task that runs twice changes nothing."""
    plain = [field.name for field in table.schema if pa.types.is_string(field.type)]
    sink = pa.BufferOutputStream()
    # Images and vectors do not compress, and statistics on them only swell the footer.
    codecs = dict.fromkeys(plain, "zstd") or "none"
    with pq.ParquetWriter(
        sink, table.schema, use_dictionary=plain, write_statistics=plain, compression=codecs, write_page_checksum=True
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"wordsight": json.dumps(notes)})
    store.create(path, sink.getvalue().to_pybytes())


def read_shard(store: Store, path: str, columns: list[str] | None = None) -> pa.Table:
    return _parse_shard(store, path, store.read(path), columns)


def _parse_shard(store: Store, path: str, data: bytes, columns: list[str] | None) -> pa.Table:
    try:
        return pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read(columns, use_threads=False)
    except (pa.ArrowInvalid, OSError) as error:
        raise WordsightError(
            f"{store}/{path} is damaged ({error}); delete it, and `wordsight run` rebuilds it"
        ) from None


def seal(
    store: Store, folder: str, count: int, facts: Record | None = None, shards: dict[str, Shard] | None = None
) -> Table:
    """Check that the folder holds exactly `count` whole shards, then write its manifest."""
    shards = finished_shards(store, folder) if shards is None else shards
    expected = set(map(shard_name, range(count)))
    if missing := sorted(expected - set(shards)):
        raise WordsightError(
            f"{store}/{folder} lacks {len(missing)} of its {count} shards, such as {missing[0]}; run again"
        )
    if foreign := sorted(set(_parquet_files(store, folder)) - expected):
        raise WordsightError(f"{store}/{folder}/{foreign[0]} is not part of that table; move it elsewhere")
    sizes, rows = ({name: shard.size for name, shard in shards.items()}, sum(shard.rows for shard in shards.values()))
    store.write(f"{folder}.json", dump({"created": now(), "rows": rows, "files": sizes, "facts": facts or {}}))
    return Table(store, folder, sizes, rows, facts or {})


def put(store: Store, folder: str, parts: Iterable[pa.Table], facts: Record | None = None) -> Table:
    """Write a table from the driver, one shard a part."""
    finished, count = begin(store, folder), 0
    for count, part in enumerate(parts, 1):
        if (name := shard_name(count - 1)) not in finished:
            write_shard(store, f"{folder}/{name}", part)
    return seal(store, folder, count, facts)


def from_rows(rows: Iterable[tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)


def to_rows(table: pa.Table) -> list[Any]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))
