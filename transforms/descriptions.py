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
ID_COLUMNS = (
    "frame_id",
    "image",
    "image_id",
    "file_name",
    "filename",
    "file",
    "path",
    "item_id",
    "object_id",
    "id",
    "object",
)
TEXT_COLUMNS = ("text", "description", "caption", "transcription")
MAX_CHARACTERS = 20_000


def read_descriptions(
    source: str, data: bytes, matcher: Matcher, settings: InputConfig
) -> tuple[list[dict[str, Any]], list[tuple[str, str]]]:
    """The file's rows, and (place, reason) for each line left out."""
    is_table = source.lower().endswith(TABLE_SUFFIXES)
    rows, rejects = [], []
    for line, key, text in _table(source, data, matcher, settings) if is_table else _id_comma_text(source, data):
        if not key or not text:
            rejects.append((f"{source}:{line}", f"it has no {'text after its id' if key else 'id'}"))
        elif len(text) + len(key) > MAX_CHARACTERS:
            rejects.append((f"{source}:{line}", f"it is longer than the limit of {MAX_CHARACTERS:,} characters"))
        else:
            try:
                object_id, frame_id, how = matcher.match(key)
            except WordsightError as error:
                raise WordsightError(f"{source}, line {line}: {error}") from None
            place = {"description_id": f"{source}:{line}", "source": source, "line": line}
            rows.append(place | {"object_id": object_id, "frame_id": frame_id, "text": text, "match": how})
    return rows, rejects


def _id_comma_text(source: str, data: bytes) -> Iterator[tuple[int, str, str]]:
    """The authors' format: an id, a comma, then unquoted text."""
    for line, written in enumerate(io.StringIO(decode_text(source, data), newline=None), 1):
        key, _, text = (part.strip() for part in written.partition(","))
        if (key or text) and not (column_name(key) in ID_COLUMNS and column_name(text) in TEXT_COLUMNS):
            yield line, key, text


def _table(source: str, data: bytes, matcher: Matcher, settings: InputConfig) -> list[tuple[int, str, str]]:
    ids = [column_name(settings.id_column)] if settings.id_column else ID_COLUMNS
    texts = [column_name(settings.text_column)] if settings.text_column else TEXT_COLUMNS
    records = read_records(source, data, [ids, texts], "Name other columns with --id-column and --text-column")
    filled = {column for _, record in records for column, cell in record.items() if cell}
    text_column, *others = [column for column in texts if column in filled] or texts[:1]
    if others:
        raise WordsightError(
            f"{source}: {text_column} and {others[0]} could both be the text; choose with --text-column"
        )

    def matches(column: str) -> int:
        with suppress(WordsightError):
            return sum(matcher.match(record[column]).how in USED for _, record in records if record.get(column))
        return 0

    present = [column for column in ids if column in filled] or ids[:1]
    id_column = max(present, key=matches) if len(present) > 1 else present[0]
    # A sheet may name a frame on some rows and only the object on others.
    fallback = "object_id" if id_column == "frame_id" else id_column
    return [(line, r.get(id_column) or r.get(fallback, ""), r.get(text_column, "")) for line, r in records]
