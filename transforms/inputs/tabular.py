"""Text from a tabular file that a person saved: CSV, TSV, JSON, JSON Lines, Parquet or a workbook."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.inputs.delimited import delimited_rows
from wordsight.transforms.inputs.json_rows import read_json, read_json_lines
from wordsight.transforms.inputs.rows import Contents, Needed, Row, column_name, has_columns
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


@dataclass(frozen=True)
class TabularFile:
    rows: list[TextRow]
    columns: set[str]  # all that the file has, wanted or not
    unread: Sequence[str]  # sheets of a workbook, and parts of a JSON document

    def filled(self) -> set[str]:
        """The wanted columns that hold something on at least one row."""
        return {column for row in self.rows for column, cell in (row.cells | row.lists).items() if cell}

    def passed_over(self, used: Collection[str]) -> list[str]:
        """What the user should be told was not read: named columns other than `used`, and whatever is unread."""
        return [*sorted(self.columns - {"", *used}), *self.unread]


def decode_text(name: str, data: bytes) -> str:
    # UTF-16 without a byte-order mark can be valid UTF-8, with a zero beside each letter.
    line = 1
    if b"\0" not in data[:2]:
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line += data.count(b"\n", 0, error.start)
    raise WordsightError(f"{name}, line {line}: the file is not UTF-8; save it as UTF-8")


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
    rows = []
    for row in contents.rows:
        columns.update(column for column, _ in row.cells)
        text_row = _text_row(name, row, wanted, listed)
        if any(text_row.cells.values()) or text_row.lists:
            rows.append(text_row)
    if columns and not has_columns(columns, needed):
        raise _no_header(name, needed, advice)
    return TabularFile(rows, columns, contents.unread)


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
    text = decode_text(name, data)
    if lower_name.endswith(".json"):
        return read_json(name, text, needed)
    if lower_name.endswith((".jsonl", ".ndjson")):
        return Contents(read_json_lines(name, text))
    rows = delimited_rows(name, text, needed)
    return None if rows is None else Contents(rows)


def _read_parquet(name: str, data: bytes, wanted: set[str]) -> Contents:
    """Only the wanted columns are read, since the others may hold whole images."""
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        columns = file.schema_arrow.names
        table = file.read([column for column in columns if column_name(column) in wanted])
    except (pa.ArrowInvalid, OSError) as error:
        raise WordsightError(f"{name}: not a whole Parquet file ({error})") from None
    rows = [Row.of(line, values) for line, values in enumerate(table.to_pylist(), 1)]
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
