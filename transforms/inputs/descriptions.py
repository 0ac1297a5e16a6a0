"""From a file of descriptions to rows of the `descriptions` table."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from wordsight.schemas.config import InputConfig
from wordsight.schemas.errors import WordsightError
from wordsight.transforms.inputs.delimited import DELIMITERS, QUOTE_ADVICE, column_name
from wordsight.transforms.inputs.matching import USED, Matcher, names_a_file
from wordsight.transforms.inputs.records import TABLE_SUFFIXES, Record, Records, decode_text, read_records

# The more specific first: that one wins where two columns match equally well.
ID_COLUMNS: dict[str, str | None] = {
    **dict.fromkeys(("frame_id", "image", "image_id", "file_name", "filename", "file", "path"), "frame"),
    **dict.fromkeys(("item_id", "object_id", "object"), "object"),
    **dict.fromkeys(
        "image_path image_file image_name image_url file_path filepath img img_path photo".split(), "frame"
    ),
    "id": None,
}
TEXT_COLUMNS = ("text", "description", "caption", "transcription")
# Read only where the table has none of the above.
LIST_COLUMNS = ("texts", "descriptions", "captions", "sentences")
MAX_CHARACTERS = 20_000


class Line(NamedTuple):
    number: int
    place: str  # unique within the file
    key: str  # its id
    kind: str | None  # what kind of thing the id names
    text: str


@dataclass(frozen=True)
class Descriptions:
    rows: list[dict[str, Any]]
    rejects: list[tuple[str, str]]  # the place and the reason
    passed_over: list[str]  # columns and sheets


def read_descriptions(source: str, data: bytes, matcher: Matcher, settings: InputConfig) -> Descriptions:
    if source.lower().endswith(TABLE_SUFFIXES):
        lines, passed_over = _table(source, data, matcher, settings)
    else:
        lines, passed_over = list(_id_comma_text(source, data)), []
    rows, rejects = [], []
    for line in lines:
        description_id = f"{source}:{line.place}"
        if not line.key or not line.text:
            rejects.append((description_id, f"it has no {'text after its id' if line.key else 'id'}"))
        elif len(line.text) + len(line.key) > MAX_CHARACTERS:
            rejects.append((description_id, f"it is longer than the limit of {MAX_CHARACTERS:,} characters"))
        else:
            try:
                object_id, frame_id, how = matcher.match(line.key, line.kind)
            except WordsightError as error:
                raise WordsightError(f"{source}, line {line.place}: {error}") from None
            place = {"description_id": description_id, "source": source, "line": line.number}
            rows.append(place | {"object_id": object_id, "frame_id": frame_id, "text": line.text, "match": how})
    return Descriptions(rows, rejects, passed_over)


def _id_comma_text(source: str, data: bytes) -> Iterator[Line]:
    """The authors' format: an id, a comma, then unquoted text."""
    for number, written in enumerate(io.StringIO(decode_text(source, data), newline=None), 1):
        key, _, text = (part.strip() for part in written.partition(","))
        if (key or text) and not (column_name(key) in ID_COLUMNS and column_name(text) in TEXT_COLUMNS):
            yield Line(number, str(number), key, None, text)


def _table(source: str, data: bytes, matcher: Matcher, settings: InputConfig) -> tuple[list[Line], list[str]]:
    """A line for each text, and the columns that were passed over."""
    ids = [column_name(settings.id_column)] if settings.id_column else list(ID_COLUMNS)
    texts = [column_name(settings.text_column)] if settings.text_column else [*TEXT_COLUMNS, *LIST_COLUMNS]
    advice = "Name other columns with --id-column and --text-column"
    records = read_records(source, data, [ids, texts], advice, listed=texts)
    text_column, id_columns = _text_column(source, records, texts), _id_columns(source, records, ids, matcher)
    lines, used = [], {text_column}
    for row in records.rows:
        column = next((column for column in id_columns if row.cells.get(column)), id_columns[0])
        used.add(column)
        key, kind = row.cells.get(column, ""), ID_COLUMNS.get(column)
        place = f"{row.sheet}!{row.line}" if row.sheet else str(row.line)
        if text_column in row.lists:
            listed = enumerate(row.lists[text_column], 1)
            lines += [Line(row.line, f"{place}#{number}", key, kind, text) for number, text in listed]
        else:
            lines.append(Line(row.line, place, key, kind, row.cells.get(text_column, "")))
    if source.lower().endswith((".csv", ".tsv")):
        _check_no_row_is_swallowed(source, lines, matcher)
    return lines, records.passed_over(used)


def _text_column(source: str, records: Records, names: list[str]) -> str:
    filled = records.filled()
    present = [column for column in names if column in filled]
    chosen, *others = [column for column in present if column not in LIST_COLUMNS] or present or names[:1]
    if others:
        raise WordsightError(f"{source}: {chosen} and {others[0]} could both be the text; choose with --text-column")
    return chosen


def _id_columns(source: str, records: Records, names: list[str], matcher: Matcher) -> list[str]:
    """The column that matches most rows, then those of objects: a sheet may name only the object on some rows."""
    filled, rows = records.filled(), records.rows
    present = [column for column in names if column in filled] or names[:1]
    if len(present) == 1:
        return present
    cells = {column: [row.cells[column] for row in rows if row.cells.get(column)] for column in present}
    of_files = [column for column in present if any(map(names_a_file, cells[column]))]
    matched = {
        column: sum(_is_known(matcher, cell, ID_COLUMNS[column]) for cell in cells[column]) for column in present
    }
    best, *others = sorted(present, key=lambda column: (-matched[column], column not in of_files))

    # An annotation tool numbers its tasks 1, 2, 3, and so are many sets' files numbered.
    is_counter = ID_COLUMNS[best] != "object" and all(re.fullmatch(r"(0|[1-9]\d*)(\.0)?", cell) for cell in cells[best])
    if is_counter and of_files and not _agree(rows, best, of_files[0], matcher):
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


def _agree(rows: list[Record], first: str, second: str, matcher: Matcher) -> bool:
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


def _check_no_row_is_swallowed(source: str, lines: list[Line], matcher: Matcher) -> None:
    """A quote that opens one text and an inch mark that ends a later one make a valid cell of all the rows between."""
    for line in lines:
        for inner in line.text.split("\n")[1:]:
            first, *others = (cell.strip() for cell in re.split(f"[{DELIMITERS}]", inner))
            for key in [*filter(names_a_file, others), first] if others else []:
                if key and _is_known(matcher, key, line.kind):
                    raise WordsightError(
                        f"{source}, line {line.place}: a quote is left open, and takes in the row of {key}. "
                        + QUOTE_ADVICE
                    )
