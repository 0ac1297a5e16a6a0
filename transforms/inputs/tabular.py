"""Text from a tabular file that a person saved: CSV, TSV, JSON, JSON Lines, Parquet or a workbook."""

import math
import pickle
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.inputs.decoding import decode_lines, decode_text
from wordsight.transforms.inputs.delimited import delimited_rows
from wordsight.transforms.inputs.json_rows import read_json, read_json_lines
from wordsight.transforms.inputs.rows import ROWS_AT_ONCE, Contents, Needed, Row, column_name, has_columns
from wordsight.transforms.inputs.workbooks import WORKBOOK_SUFFIXES, read_workbook

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", *WORKBOOK_SUFFIXES)
MAX_TABLE_BYTES = 2**30
# An error lists no more column names than this. A manifest's columns have hundreds of spellings.
MOST_NAMES_LISTED = 20


class TextRow(NamedTuple):
    """A Row's wanted cells as text, by column."""

    line: int
    sheet: str
    cells: dict[str, str]
    lists: dict[str, list[str]]  # the cells that hold several texts


class TextRows:
    """Rows that can be read many times. They are kept packed, since as objects they take ten times their text."""

    def __init__(self) -> None:
        self._packed: list[bytes] = []
        self._latest: list[tuple[Any, ...]] = []

    def append(self, row: TextRow) -> None:
        self._latest.append(tuple(row))  # plain tuples are packed much faster
        if len(self._latest) == ROWS_AT_ONCE:
            self._packed.append(zlib.compress(pickle.dumps(self._latest), 1))
            self._latest = []

    def __iter__(self) -> Iterator[TextRow]:
        for packed in self._packed:
            yield from map(TextRow._make, pickle.loads(zlib.decompress(packed)))
        yield from map(TextRow._make, self._latest)


@dataclass(frozen=True)
class TabularFile:
    rows: TextRows
    columns: set[str]  # all that the file has, wanted or not
    filled: set[str]  # the wanted columns that hold something on at least one row
    unread: Sequence[str]  # sheets of a workbook, and parts of a JSON document

    def passed_over(self, used: Collection[str]) -> list[str]:
        """What the user should be told was not read: named columns other than `used`, and whatever is unread."""
        return [*sorted(self.columns - {"", *used}), *self.unread]


def read_tabular(
    name: str, data: bytes, needed: Needed, advice: str, optional: Collection[str] = (), listed: Collection[str] = ()
) -> TabularFile:
    """Rows that are not blank. The file must have one column of each group in `needed`, or the error gives `advice`.

    Only those and the `optional` columns are kept, and only the `listed` ones may hold lists.
    """
    wanted = set(optional).union(*needed)
    contents = _contents(name, data, needed, wanted)
    if contents is None:
        raise _no_header(name, needed, advice)
    columns = set(contents.columns)
    rows = TextRows()
    filled: set[str] = set()
    for row in contents.rows:
        columns.update(column for column, _ in row.cells)
        text_row = _text_row(name, row, wanted, listed)
        if with_content := [column for column, cell in (text_row.cells | text_row.lists).items() if cell]:
            filled.update(with_content)
            rows.append(text_row)
    if columns and not has_columns(columns, needed):
        raise _no_header(name, needed, advice)
    return TabularFile(rows, columns, filled, contents.unread)


def _no_header(name: str, needed: Needed, advice: str) -> WordsightError:
    groups = ", and ".join(f"a column named {_either(group)}" for group in needed)
    return WordsightError(f"{name}: found no header with {groups}. {advice}")


def _either(names: Sequence[str]) -> str:
    if len(names) > MOST_NAMES_LISTED:
        names = [*names[:2], "the like"]
    return " or ".join(names)


def _contents(name: str, data: bytes, needed: Needed, wanted: set[str]) -> Contents | None:
    """The file, read in the format that its name gives. None if it has no header."""
    lower_name = name.lower()
    if lower_name.endswith(".parquet"):
        return _read_parquet(name, data, wanted)
    if lower_name.endswith(WORKBOOK_SUFFIXES):
        return read_workbook(name, data, needed)
    if lower_name.endswith(".json"):
        return read_json(name, decode_text(name, data), needed)
    if lower_name.endswith((".jsonl", ".ndjson")):
        return Contents(read_json_lines(name, decode_lines(name, data)))
    rows = delimited_rows(name, decode_lines(name, data), needed)
    return None if rows is None else Contents(rows)


def _read_parquet(name: str, data: bytes, wanted: set[str]) -> Contents:
    """Only the wanted columns are read, since the others may hold whole images."""
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        columns = file.schema_arrow.names
        table = file.read([column for column in columns if column_name(column) in wanted])
    except (pa.ArrowInvalid, OSError) as error:
        raise WordsightError(f"{name}: not a whole Parquet file ({error})") from None
    records = (values for batch in table.to_batches(ROWS_AT_ONCE) for values in batch.to_pylist())
    rows = (Row.of(line, values) for line, values in enumerate(records, 1))
    return Contents(rows, columns=[column_name(column) for column in columns])


def _text_row(name: str, row: Row, wanted: set[str], listed: Collection[str]) -> TextRow:
    cells: dict[str, str] = {}
    lists: dict[str, list[str]] = {}

    def text(column: str, value: Any) -> str:
        if isinstance(value, list | dict | bytes):
            raise WordsightError(f"{name}, line {row.line}: {column} holds a {type(value).__name__}; expected text")
        return _text(value)

    for column, value in row.cells:
        if column not in wanted:
            continue
        if column in cells or column in lists:
            raise WordsightError(f"{name}, line {row.line}: two columns are named {column}; rename one")
        if not isinstance(value, list) or column not in listed:
            cells[column] = text(column, value)
        elif value:
            lists[column] = [text(column, element) for element in value]
        else:
            cells[column] = ""
    return TextRow(row.line, row.sheet, cells, lists)


def _text(value: Any) -> str:
    if isinstance(value, float):
        if not math.isfinite(value):  # a data frame's missing value
            return ""
        if value.is_integer():  # a workbook has no integers, nor has a data frame's column with a gap
            return str(int(value))
    return "" if value is None else str(value).strip()
