"""Rows of JSON and JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.inputs.rows import Contents, Needed, Row, column_name, has_columns


def read_json_lines(name: str, lines: Iterable[str]) -> Iterator[Row]:
    for line, written in enumerate(lines, 1):
        if written.strip():
            values = _parse(f"{name}, line {line}", written)
            if not isinstance(values, dict):
                raise WordsightError(f"{name}, line {line}: expected one JSON object a line")
            yield Row.of(line, values)


def read_json(name: str, text: str, needed: Needed) -> Contents:
    """An array of rows, alone or under one key of an object, or an object that gives each id's text."""
    document = _parse(name, text, "; a file with one record a line must be named .jsonl")
    rows = document
    unread = []
    if isinstance(document, dict):
        arrays = {key: value for key, value in document.items() if value and _is_array_of_rows(value)}
        suitable = [key for key, array in arrays.items() if _has_columns(array[0], needed)]
        first_group, second_group, *_ = needed
        if len(suitable) == 1:
            rows = arrays[suitable[0]]
            is_coco = _name_coco_images(rows, arrays.get("images", []))
            read = [*suitable, "images"] if is_coco else suitable
            unread = [f"the key {key}" for key in document if key not in read]
        elif not arrays and not _has_columns(document, needed) and "id" in first_group:
            text_column = second_group[0]
            rows = [{"id": key, text_column: value} for key, value in document.items()]
    if not _is_array_of_rows(rows):
        raise WordsightError(f'{name}: expected one array of records, as in [{{"column": "value"}}]')
    return Contents([Row.of(number, values) for number, values in enumerate(rows, 1)], unread)


def _parse(place: str, text: str, advice: str = "") -> Any:
    try:
        parsed = json.loads(text, object_pairs_hook=_without_repeats)
        json.dumps(parsed, ensure_ascii=False).encode()  # fails if an escape spells half a character
    except (ValueError, RecursionError) as error:
        raise WordsightError(f"{place}: not valid JSON ({error}){advice}") from None
    return parsed


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """By itself, `json` keeps a repeated key's last value and drops the others without a word."""
    values = dict(pairs)
    if len(values) < len(pairs):
        [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {repeated} is repeated")
    return values


def _is_array_of_rows(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(element, dict) for element in value)


def _has_columns(values: dict[str, Any], needed: Needed) -> bool:
    return has_columns([column_name(key) for key in values], needed)


def _name_coco_images(captions: list[dict[str, Any]], images: list[dict[str, Any]]) -> bool:
    """COCO's captions number their images, and another array names the files. Gives whether this is such a file."""
    names = {str(image["id"]): image["file_name"] for image in images if {"id", "file_name"} <= image.keys()}
    if not names or not all("image_id" in caption for caption in captions):
        return False
    for caption in captions:
        caption.pop("id", None)  # the caption's own number
        caption["file_name"] = names.get(str(caption.pop("image_id")))
    return True
