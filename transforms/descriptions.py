"""From a file of descriptions to rows of the `descriptions` table."""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from wordsight.schemas.config import InputConfig
from wordsight.schemas.errors import WordsightError
from wordsight.transforms.matching import USED, Matcher
from wordsight.transforms.records import TABLE_SUFFIXES, column_name, decode_text, read_records

# The more specific first: that one wins where two columns match equally well.
ID_COLUMNS: dict[str, str | None] = {
    **dict.fromkeys(("frame_id", "image", "image_id", "file_name", "filename", "file", "path"), "frame"),
    **dict.fromkeys(("item_id", "object_id", "object"), "object"),
    "id": None,
}
TEXT_COLUMNS = ("text", "description", "caption", "transcription")
MAX_CHARACTERS = 20_000

Line = tuple[int, str, str | None, str]  # its number, its id, what kind of thing the id names, and its text


def read_descriptions(
    source: str, data: bytes, matcher: Matcher, settings: InputConfig
) -> tuple[list[dict[str, Any]], list[tuple[str, str]]]:
    """The file's rows, and (place, reason) for each line left out."""
    is_table = source.lower().endswith(TABLE_SUFFIXES)
    rows, rejects = [], []
    for line, key, kind, text in _table(source, data, matcher, settings) if is_table else _id_comma_text(source, data):
        if not key or not text:
            rejects.append((f"{source}:{line}", f"it has no {'text after its id' if key else 'id'}"))
        elif len(text) + len(key) > MAX_CHARACTERS:
            rejects.append((f"{source}:{line}", f"it is longer than the limit of {MAX_CHARACTERS:,} characters"))
        else:
            try:
                object_id, frame_id, how = matcher.match(key, kind)
            except WordsightError as error:
                raise WordsightError(f"{source}, line {line}: {error}") from None
            place = {"description_id": f"{source}:{line}", "source": source, "line": line}
            rows.append(place | {"object_id": object_id, "frame_id": frame_id, "text": text, "match": how})
    return rows, rejects


def _id_comma_text(source: str, data: bytes) -> Iterator[Line]:
    """The authors' format: an id, a comma, then unquoted text."""
    for line, written in enumerate(io.StringIO(decode_text(source, data), newline=None), 1):
        key, _, text = (part.strip() for part in written.partition(","))
        if (key or text) and not (column_name(key) in ID_COLUMNS and column_name(text) in TEXT_COLUMNS):
            yield line, key, None, text


def _table(source: str, data: bytes, matcher: Matcher, settings: InputConfig) -> list[Line]:
    ids = [column_name(settings.id_column)] if settings.id_column else list(ID_COLUMNS)
    texts = [column_name(settings.text_column)] if settings.text_column else TEXT_COLUMNS
    records = read_records(source, data, [ids, texts], "Name other columns with --id-column and --text-column")
    filled = {column for _, record in records for column, cell in record.items() if cell}
    text_column, *others = [column for column in texts if column in filled] or texts[:1]
    if others:
        raise WordsightError(
            f"{source}: {text_column} and {others[0]} could both be the text; choose with --text-column"
        )

    def matches(column: str, cell: str) -> bool:
        with suppress(WordsightError):
            return bool(cell) and matcher.match(cell, ID_COLUMNS[column]).how in USED
        return True  # it names two things, which is an error to report rather than a reason to read another column

    present = [column for column in ids if column in filled] or ids[:1]
    if len(present) > 1:
        present.sort(key=lambda column: -sum(matches(column, record.get(column, "")) for _, record in records))
    # A sheet may name a frame on some rows and only the object on others.
    columns = present[:1] + [column for column in present[1:] if ID_COLUMNS[column] == "object"]
    chosen = (next((column for column in columns if record.get(column)), columns[0]) for _, record in records)
    return [
        (line, r.get(c, ""), ID_COLUMNS.get(c), r.get(text_column, ""))
        for (line, r), c in zip(records, chosen, strict=True)
    ]
