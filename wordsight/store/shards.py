"""One Parquet file of a table. It is written once, atomically, so a shard that is there needs no more work."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from wordsight.schemas.errors import WordsightError
from wordsight.store.store import Store

NAME = re.compile(r"part-\d{5}\.parquet")
# A file ends with its footer, the footer's length in four bytes, and this mark.
_MARK, _TRAILER_BYTES = b"PAR1", 8
# Enough for any footer of ours but one with many rejects, which then takes a second request.
_TAIL_BYTES = 16 * 1024


class DamagedShard(WordsightError):
    pass


@dataclass(frozen=True)
class Shard:
    store: Store
    path: str
    size: int

    def footer(self) -> pq.FileMetaData:
        return self._parse_footer(self._tail())

    def read(self, columns: list[str] | None = None) -> pa.Table:
        """Only the bytes from the first of `columns` to the last are fetched, so ids can be read without images."""
        data = self._whole() if columns is None else self._with_only(columns)
        with self._parsing():
            return pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read(
                columns, use_threads=False
            )

    def _whole(self) -> bytes:
        data = self.store.read(self.path)
        if len(data) != self.size:
            raise self._damaged("it is not whole")
        return data

    def _with_only(self, columns: list[str]) -> bytearray:
        """The file, with zeros in place of the other columns."""
        tail = self._tail()
        footer = self._parse_footer(tail)
        groups = map(footer.row_group, range(footer.num_row_groups))
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        spans = [_span(chunk) for chunk in chunks if chunk.path_in_schema.partition(".")[0] in columns]
        data, tail_start = bytearray(self.size), self.size - len(tail)
        data[tail_start:] = tail
        start = min((span.start for span in spans if span), default=tail_start)
        end = min(max((span.stop for span in spans), default=0), tail_start)
        if start < end:
            data[start:end] = self.store.read(self.path, start, end)
        return data

    def _tail(self) -> bytes:
        """The end of the file, with the whole footer."""
        tail = self.store.read(self.path, max(self.size - _TAIL_BYTES, 0), self.size) if self.size else b""
        needed = int.from_bytes(tail[-_TRAILER_BYTES : -len(_MARK)], "little") + _TRAILER_BYTES
        if not tail.endswith(_MARK) or needed >= self.size:
            raise self._damaged("it is not whole")
        return tail if needed <= len(tail) else self.store.read(self.path, self.size - needed, self.size)

    def _parse_footer(self, tail: bytes) -> pq.FileMetaData:
        with self._parsing():
            return pq.read_metadata(pa.BufferReader(tail))

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        """Nothing inside may touch storage, or a passing fault would be taken for damage."""
        try:
            yield
        except (pa.ArrowInvalid, OSError) as error:
            raise self._damaged(str(error)) from None

    def _damaged(self, cause: str) -> DamagedShard:
        return DamagedShard(
            f"{self.store}/{self.path} is damaged ({cause}); delete it, and `wordsight run` rebuilds it"
        )


def _span(chunk: pq.ColumnChunkMetaData) -> range:
    start = chunk.dictionary_page_offset if chunk.has_dictionary_page else chunk.data_page_offset
    return range(start, start + chunk.total_compressed_size)


def name_of(index: int) -> str:
    return f"part-{index:05}.parquet"


def to_parquet(rows: pa.Table, footer: Mapping[str, str] | None = None) -> bytes:
    # Images and vectors do not compress, and statistics on them only swell the footer.
    texts = [field.name for field in rows.schema if pa.types.is_string(field.type)]
    codecs = dict.fromkeys(texts, "zstd") or "none"
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink, rows.schema, use_dictionary=texts, write_statistics=texts, compression=codecs, write_page_checksum=True
    ) as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata(footer or {})
    return sink.getvalue().to_pybytes()


def write(store: Store, path: str, rows: pa.Table, footer: Mapping[str, str] | None = None) -> None:
    """The first writer wins, so a task that runs twice changes nothing."""
    store.create(path, to_parquet(rows, footer))


def from_rows(rows: Iterable[tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)


def to_rows(table: pa.Table) -> list[Any]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))
