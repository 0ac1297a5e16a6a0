"""Rows of a table that a person saved: CSV, TSV, JSON Lines or Parquet."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from wordsight.schemas.errors import WordsightError

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")
MAX_TABLE_BYTES = 2**30
HEADER_LINES = 50

Record = tuple[int, dict[str, str]]  # the line, and the wanted cells by column name


def column_name(written: str) -> str:
    return re.sub(r"[\s-]+", "_", written.strip().casefold())


def decode_text(name: str, data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise WordsightError(f"{name}, line {line}: the file is not UTF-8; save it as UTF-8") from None


def read_records(
    name: str, data: bytes, needed: Sequence[Collection[str]], advice: str, optional: Collection[str] = ()
) -> list[Record]:
    """Rows that are not blank. The table must have one column of each group in `needed`; other columns are ignored."""
    wanted = set(optional).union(*needed)
    groups = ", and ".join(f"a column named {' or '.join(group)}" for group in needed)
    no_columns = WordsightError(f"{name}: found no header with {groups}. {advice}")
    if name.lower().endswith(".parquet"):
        rows = _parquet(name, data, wanted)
    elif name.lower().endswith((".jsonl", ".ndjson")):
        rows = _json_lines(name, decode_text(name, data))
    else:
        lines = list(io.StringIO(decode_text(name, data), newline=None))
        if not (header := _find_header(lines, needed)):
            raise no_columns
        rows = _delimited(name, lines, *header)
    records = []
    for line, cells in rows:
        record: dict[str, str] = {}
        for column, value in cells:
            if column in wanted:
                if column in record:
                    raise WordsightError(f"{name}, line {line}: two columns are named {column}; rename one")
                if isinstance(value, list | dict | bytes):
                    raise WordsightError(f"{name}, line {line}: {column} holds a {type(value).__name__}; expected text")
                record[column] = "" if value is None else str(value).strip()
        records.append((line, record))
    if records and not _has({column for _, record in records for column in record}, needed):
        raise no_columns
    return [(line, record) for line, record in records if any(record.values())]


def _has(columns: Collection[str], needed: Sequence[Collection[str]]) -> bool:
    return all(set(group) & set(columns) for group in needed)


Rows = Iterator[tuple[int, list[tuple[str, Any]]]]


def _parquet(name: str, data: bytes, wanted: set[str]) -> Rows:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        table = file.read([column for column in file.schema_arrow.names if column_name(column) in wanted])
    except (pa.ArrowInvalid, OSError) as error:
        raise WordsightError(f"{name}: not a whole Parquet file ({error})") from None
    for line, row in enumerate(table.to_pylist(), 1):
        yield line, [(column_name(column), value) for column, value in row.items()]


def _json_lines(name: str, text: str) -> Rows:
    for line, written in enumerate(io.StringIO(text, newline=None), 1):
        if written.strip():
            try:
                row = json.loads(written)
                json.dumps(row, ensure_ascii=False).encode()  # an escape can spell half a character
            except (ValueError, RecursionError) as error:
                raise WordsightError(f"{name}, line {line}: not valid JSON ({error})") from None
            if not isinstance(row, dict):
                raise WordsightError(f"{name}, line {line}: expected one JSON object a line")
            yield line, [(column_name(column), value) for column, value in row.items()]


def _delimited(name: str, lines: list[str], start: int, delimiter: str, header: list[str]) -> Rows:
    rows = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    line = start + 2
    try:
        for row in rows:
            # An open quote swallows the rows after it. The strict reader sees that, but also minds a stray space.
            if len(written := lines[line - 1 : start + 1 + rows.line_num]) > 1:
                tidied = (re.sub('" +', '"', text) for text in written)
                list(csv.reader(tidied, delimiter=delimiter, skipinitialspace=True, strict=True))
            if any(cell.strip() for cell in row[len(header) :]):
                raise WordsightError(
                    f"{name}, line {line}: {len(row)} cells under a header of {len(header)}; "
                    f"put quotes round text that holds {delimiter!r}"
                )
            if list(map(column_name, row)) != header:  # joined files repeat their header
                yield line, list(zip(header, row, strict=False))
            line = start + 2 + rows.line_num
    except csv.Error as error:
        raise WordsightError(f"{name}, line {line}: a quote is left open, or a cell is too long ({error})") from None


def _find_header(lines: list[str], needed: Sequence[Collection[str]]) -> tuple[int, str, list[str]] | None:
    """The first line that names the needed columns, whatever stands above it."""
    for start, line in enumerate(islice(lines, HEADER_LINES)):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:65536]], delimiter=delimiter, skipinitialspace=True), [])
            if _has(header := list(map(column_name, cells)), needed):
                return start, delimiter, header
    return None
