"""Rows of CSV and TSV."""

import csv
import re
from collections.abc import Iterator
from itertools import islice, tee

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.inputs.rows import HEADER_LINES, Needed, Row, column_name, has_columns

DELIMITERS = ",;\t|"
QUOTE_ADVICE = 'Put quotes round text that holds a quote, and double the inner one: "about 2"" long"'
# What data frames and spreadsheets write for a missing value. In quotes, each is text.
_MISSING = ("nan", "NaN", "<NA>", "#N/A")
# No header is longer than this, and the csv module refuses a very long cell.
_HEADER_CHARACTERS = 65536


def delimited_rows(name: str, lines: Iterator[str], needed: Needed) -> Iterator[Row] | None:
    """The rows under the first line that names the needed columns, or None if no line does."""
    for number, line in enumerate(islice(lines, HEADER_LINES), 1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:_HEADER_CHARACTERS]], delimiter=delimiter, skipinitialspace=True), [])
            header = [column_name(cell) for cell in cells]
            if has_columns(header, needed):
                return _rows(name, lines, number + 1, delimiter, header)
    return None


def _rows(name: str, body: Iterator[str], first_line: int, delimiter: str, header: list[str]) -> Iterator[Row]:
    """`body` holds the lines under the header, and begins at line number `first_line` of the file."""
    to_parse, as_written = tee(body)
    reader = csv.reader(to_parse, delimiter=delimiter, skipinitialspace=True)
    lines_read = 0
    try:
        for cells in reader:
            line = first_line + lines_read
            written = list(islice(as_written, reader.line_num - lines_read))  # a quoted cell may run over several lines
            lines_read = reader.line_num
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
            if not _is_header(cells, header):  # joined files repeat theirs
                values = [None if _is_missing(cell, written) else cell for cell in cells]
                yield Row(line, list(zip(header, values, strict=False)))
    except csv.Error as error:
        line = first_line + lines_read
        raise WordsightError(f"{name}, line {line}: a quote is left open, or a cell is too long ({error})") from None


def _is_header(cells: list[str], header: list[str]) -> bool:
    return len(cells) == len(header) and all(
        column_name(cell) == name for cell, name in zip(cells, header, strict=True)
    )


def _is_missing(cell: str, written: list[str]) -> bool:
    return cell in _MISSING and f'"{cell}"' not in "".join(written)


def _is_well_quoted(written: list[str], delimiter: str) -> bool:
    tidied = (re.sub('" +', '"', text) for text in written)  # the strict reader also minds a stray space
    try:
        list(csv.reader(tidied, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True
