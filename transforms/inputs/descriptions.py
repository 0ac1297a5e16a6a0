"""From a file of descriptions to rows of the `descriptions` table."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa

from wordsight.schemas.columns import DESCRIPTIONS
from wordsight.schemas.config import InputConfig
from wordsight.schemas.errors import WordsightError
from wordsight.transforms.inputs.decoding import decode_lines
from wordsight.transforms.inputs.delimited import DELIMITERS, QUOTE_ADVICE
from wordsight.transforms.inputs.matching import USED, Matcher
from wordsight.transforms.inputs.rows import ROWS_AT_ONCE, column_name
from wordsight.transforms.inputs.spellings import names_a_file
from wordsight.transforms.inputs.tabular import TABLE_SUFFIXES, TabularFile, TextRow, read_tabular

# Each column that may hold ids, and the kind of thing that it names. The more specific come first: the earlier
# one wins where two columns match equally well.
ID_COLUMNS: dict[str, str | None] = {
    **dict.fromkeys("frame_id image image_id file_name filename file path".split(), "frame"),
    **dict.fromkeys("item_id object_id object".split(), "object"),
    **dict.fromkeys("image_path image_file image_name image_url file_path filepath".split(), "frame"),
    **dict.fromkeys("img img_path photo".split(), "frame"),
    "id": None,
}
TEXT_COLUMNS = ("text", "description", "caption", "transcription")
# Read only where the table has none of the above.
LIST_COLUMNS = ("texts", "descriptions", "captions", "sentences")
MAX_CHARACTERS = 20_000
# A whole number, perhaps as a data frame writes it.
_COUNT = re.compile(r"(0|[1-9]\d*)(\.0)?")


class Line(NamedTuple):
    """One description as it is written in the file."""

    number: int
    place: str  # unique within the file
    key: str  # its id
    kind: str | None  # "frame" or "object", if the id's column says which
    text: str


@dataclass(frozen=True)
class Descriptions:
    """A part of what a file holds."""

    rows: pa.Table
    rejects: list[tuple[str, str]]  # the place and the reason
    passed_over: list[str]  # columns and sheets


def read_descriptions(source: str, data: bytes, matcher: Matcher, settings: InputConfig) -> Iterator[Descriptions]:
    """Read the file named `source`, and find the frame or object that each description is about.

    The file is given in parts, the first of which says what is passed over.
    """
    if source.lower().endswith(TABLE_SUFFIXES):
        lines, passed_over = _table(source, data, matcher, settings)
    else:
        lines, passed_over = _id_comma_text(source, data), []
    yield Descriptions(DESCRIPTIONS.empty_table(), [], passed_over)
    while some_lines := list(islice(lines, ROWS_AT_ONCE)):
        rows, rejects = _matched(source, some_lines, matcher)
        yield Descriptions(pa.Table.from_pylist(rows, DESCRIPTIONS), rejects, [])


def _matched(source: str, lines: list[Line], matcher: Matcher) -> tuple[list[dict[str, Any]], list[tuple[str, str]]]:
    """The rows of the lines that can be used, and the place and reason of each of the others."""
    rows, rejects = [], []
    for line in lines:
        description_id = f"{source}:{line.place}"
        if not line.key:
            rejects.append((description_id, "it has no id"))
        elif not line.text:
            rejects.append((description_id, "it has no text after its id"))
        elif len(line.text) + len(line.key) > MAX_CHARACTERS:
            rejects.append((description_id, f"it is longer than the limit of {MAX_CHARACTERS:,} characters"))
        else:
            try:
                match = matcher.match(line.key, line.kind)
            except WordsightError as error:
                raise WordsightError(f"{source}, line {line.place}: {error}") from None
            rows.append(
                {
                    "description_id": description_id,
                    "source": source,
                    "line": line.number,
                    "object_id": match.object_id,
                    "frame_id": match.frame_id,
                    "text": line.text,
                    "match": match.how,
                }
            )
    return rows, rejects


def _id_comma_text(source: str, data: bytes) -> Iterator[Line]:
    """The authors' format: an id, a comma, then unquoted text."""
    for number, written in enumerate(decode_lines(source, data), 1):
        key, _, text = (part.strip() for part in written.partition(","))
        is_header = column_name(key) in ID_COLUMNS and column_name(text) in TEXT_COLUMNS
        if (key or text) and not is_header:
            yield Line(number, str(number), key, None, text)


def _table(source: str, data: bytes, matcher: Matcher, settings: InputConfig) -> tuple[Iterator[Line], list[str]]:
    """A line for each text, and the columns that were passed over."""
    ids = [column_name(settings.id_column)] if settings.id_column else list(ID_COLUMNS)
    texts = [column_name(settings.text_column)] if settings.text_column else [*TEXT_COLUMNS, *LIST_COLUMNS]
    advice = "Name other columns with --id-column and --text-column"
    file = read_tabular(source, data, [ids, texts], advice, listed=texts)
    text_column = _text_column(source, file, texts)
    id_columns = _id_columns(source, file, ids, matcher)
    if source.lower().endswith((".csv", ".tsv")):
        _check_no_row_is_swallowed(source, _lines(file.rows, id_columns, text_column), matcher)
    used = {text_column, *(_id_column(row, id_columns) for row in file.rows)}
    return _lines(file.rows, id_columns, text_column), file.passed_over(used)


def _lines(rows: Iterable[TextRow], id_columns: list[str], text_column: str) -> Iterator[Line]:
    for row in rows:
        column = _id_column(row, id_columns)
        key, kind = row.cells.get(column, ""), ID_COLUMNS.get(column)
        place = f"{row.sheet}!{row.line}" if row.sheet else str(row.line)
        if text_column in row.lists:
            for number, text in enumerate(row.lists[text_column], 1):
                yield Line(row.line, f"{place}#{number}", key, kind, text)
        else:
            yield Line(row.line, place, key, kind, row.cells.get(text_column, ""))


def _id_column(row: TextRow, id_columns: list[str]) -> str:
    """The first that this row fills."""
    for column in id_columns:
        if row.cells.get(column):
            return column
    return id_columns[0]


def _text_column(source: str, file: TabularFile, names: list[str]) -> str:
    present = [column for column in names if column in file.filled]
    if not present:
        return names[0]
    of_single_texts = [column for column in present if column not in LIST_COLUMNS]
    chosen, *others = of_single_texts or present
    if others:
        raise WordsightError(f"{source}: {chosen} and {others[0]} could both be the text; choose with --text-column")
    return chosen


def _id_columns(source: str, file: TabularFile, names: list[str], matcher: Matcher) -> list[str]:
    """The column that matches most rows, then those of objects: a sheet may name only the object on some rows."""
    present = [column for column in names if column in file.filled] or names[:1]
    if len(present) == 1:
        return present

    def cells(column: str) -> Iterator[str]:
        return (cell for row in file.rows if (cell := row.cells.get(column)))

    of_files = [column for column in present if any(map(names_a_file, cells(column)))]
    matched = {
        column: sum(_is_known(matcher, cell, ID_COLUMNS[column]) for cell in cells(column)) for column in present
    }
    # Where two match equally well, one that names files wins.
    best, *others = sorted(present, key=lambda column: (-matched[column], column not in of_files))

    # An annotation tool numbers its tasks 1, 2, 3, and so are many sets' files numbered.
    is_counter = ID_COLUMNS[best] != "object" and all(_COUNT.fullmatch(cell) for cell in cells(best))
    if is_counter and of_files and not _agree(file.rows, best, of_files[0], matcher):
        raise WordsightError(
            f"{source}: the numbers in {best} match images, but not the files that {of_files[0]} names, so they may "
            f"only count the rows. Choose with --id-column {best} or --id-column {of_files[0]}"
        )
    return [best] + [column for column in others if ID_COLUMNS[column] == "object"]


def _is_known(matcher: Matcher, key: str, kind: str | None) -> bool:
    try:
        return matcher.match(key, kind).how in USED
    except WordsightError:
        return True  # it names two things, which is an error to report rather than a reason to read another column


def _agree(rows: Iterable[TextRow], first: str, second: str, matcher: Matcher) -> bool:
    """Whether two columns name the same object wherever both name one, and do so somewhere."""
    agreements = []
    for row in rows:
        if row.cells.get(first) and row.cells.get(second):
            try:
                one, other = (matcher.match(row.cells[column], ID_COLUMNS[column]) for column in (first, second))
            except WordsightError:
                continue
            if one.how in USED and other.how in USED:
                agreements.append(one.object_id == other.object_id)
    return bool(agreements) and all(agreements)


def _check_no_row_is_swallowed(source: str, lines: Iterable[Line], matcher: Matcher) -> None:
    """A quote that opens one text and an inch mark that ends a later one make a valid cell of all the rows between."""
    for line in lines:
        _, *later_lines = line.text.split("\n")
        for later_line in later_lines:
            for key in _possible_ids(later_line):
                if key and _is_known(matcher, key, line.kind):
                    raise WordsightError(
                        f"{source}, line {line.place}: a quote is left open, and takes in the row of {key}. "
                        + QUOTE_ADVICE
                    )


def _possible_ids(text: str) -> list[str]:
    """The cells that could be ids if this line of a text were a row: any that names a file, and the first."""
    first, *others = (cell.strip() for cell in re.split(f"[{DELIMITERS}]", text))
    if not others:
        return []
    return [*filter(names_a_file, others), first]
