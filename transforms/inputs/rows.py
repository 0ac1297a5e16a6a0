"""What the reader of each tabular format gives: rows whose cells are named by their columns."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

# A header is looked for in this many lines, since a title or notes may stand above it.
HEADER_LINES = 50
# No more rows than this are held as Python objects, which take far more memory than their text.
ROWS_AT_ONCE = 4096

Needed = Sequence[Sequence[str]]  # groups of column names; a file must have one column of each group


class Row(NamedTuple):
    line: int  # or the row of a sheet, or the number of a JSON array's element, counted from 1
    cells: list[tuple[str, Any]]  # each column's name and value; a name may come twice
    sheet: str = ""  # empty unless several were read

    @classmethod
    def of(cls, line: int, values: dict[str, Any]) -> "Row":
        return cls(line, [(column_name(column), value) for column, value in values.items()])


class Contents(NamedTuple):
    rows: Iterable[Row]
    unread: Sequence[str] = ()  # sheets of a workbook, and parts of a JSON document
    columns: Sequence[str] = ()  # any that the file has, although its rows do not show them


def column_name(written: str) -> str:
    """`Object ID` as `object_id`."""
    return re.sub(r"[\s-]+", "_", written.strip().casefold())


def has_columns(columns: Collection[str], needed: Needed) -> bool:
    return all(set(group) & set(columns) for group in needed)
