"""The text of a file that a person saved, whole or a line at a time."""

import codecs
import io
from collections.abc import Iterator

from wordsight.schemas.errors import WordsightError

_BYTES_AT_ONCE = 2**20


def decode_text(name: str, data: bytes) -> str:
    _check_utf8(name, data)
    return data.decode("utf-8-sig")


def decode_lines(name: str, data: bytes) -> Iterator[str]:
    """Each line, with a plain line feed for any ending. The whole text could take four times the file's size."""
    _check_utf8(name, data)
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig")


def _check_utf8(name: str, data: bytes) -> None:
    if (position := _first_fault(data)) is not None:
        line = 1 + data.count(b"\n", 0, position)
        raise WordsightError(f"{name}, line {line}: the file is not UTF-8; save it as UTF-8")


def _first_fault(data: bytes) -> int | None:
    if b"\0" in data[:2]:  # UTF-16 without a byte-order mark can be valid UTF-8, with a zero beside each letter
        return 0
    start = 0
    while start < len(data):
        end = start + _BYTES_AT_ONCE
        try:
            _, decoded = codecs.utf_8_decode(data[start:end], "strict", end >= len(data))
        except UnicodeDecodeError as error:
            return start + error.start
        start += decoded  # which stops before a character that the piece cuts in two
    return None
