"""Rows of CSV and TSV, and the names of a table's columns."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from wordsight.schemas.errors import WordsightError

HEADER_LINES = 50
DELIMITERS = ",;\t|"
QUOTE_ADVICE = 'Put quotes round text that holds a quote, and double the inner one: "about 2"" long"'
# What data frames and spreadsheets write for a missing value. In quotes, each is text.
_MISSING = ("nan", "NaN", "<NA>", "#N/A")

Needed = Sequence[Sequence[str]]  # a table must have one column of each group


class Row(NamedTuple):
    line: int
    cells: list[tuple[str, Any]]  # each with its column's name
    sheet: str = ""


def column_name(written: str) -> str:
    return re.sub(r"[\s-]+", "_", written.strip().casefold())


def has_columns(columns: Collection[str], needed: Needed) -> bool:
    return all(set(group) & set(columns) for group in needed)


def delimited_rows(name: str, text: str, needed: Needed) -> Iterator[Row] | None:
    """The rows under the first line that names the needed columns, or None if no line does."""
    lines = list(io.StringIO(text, newline=None))
    for start, line in enumerate(lines[:HEADER_LINES]):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:65536]], delimiter=delimiter, skipinitialspace=True), [])
            if has_columns(header := list(map(column_name, cells)), needed):
                return _rows(name, lines, start, delimiter, header)
    return None


def _rows(name: str, lines: list[str], start: int, delimiter: str, header: list[str]) -> Iterator[Row]:
    rows = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    line = start + 2
    try:
        for cells in rows:
            written = lines[line - 1 : start + 1 + rows.line_num]
            if len(written) > 1:
                swallows_rows = delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in cells)
                if swallows_rows or not _is_well_quoted(written, delimiter):
                    raise WordsightError(f"{name}, line {line}: a quote is left open. {QUOTE_ADVICE}")
            elif delimiter == "\t" and not _is_well_quoted(written, delimiter):
                cells = written[0].rstrip("\n").split("\t")  # many programs write TSV without quoting
            if any(cell.strip() for cell in cells[len(header) :]):
                raise WordsightError(
                    f"{name}, line {line}: {len(cells)} cells under a header of {len(header)}; "
                    f"put quotes round text that holds {delimiter!r}"
                )
            if list(map(column_name, cells)) != header:  # joined files repeat their header
                values = [None if cell in _MISSING and f'"{cell}"' not in "".join(written) else cell for cell in cells]
                yield Row(line, list(zip(header, values, strict=False)))
            line += len(written)
    except csv.Error as error:
        raise WordsightError(f"{name}, line {line}: a quote is left open, or a cell is too long ({error})") from None


def _is_well_quoted(written: list[str], delimiter: str) -> bool:
    tidied = (re.sub('" +', '"', text) for text in written)  # the strict reader also minds a stray space
    try:
        list(csv.reader(tidied, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True
