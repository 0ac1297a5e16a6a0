"""The fingerprint of more rows than there is room to sort as Python objects."""

import hashlib
import heapq
import json
import pickle
from collections.abc import Iterator
from itertools import islice

from wordsight.store.store import fingerprint

Texts = tuple[str, ...]

# Merging holds this many rows of each sorted run as objects.
_ROWS_IN_A_PIECE = 64


class SortedRows:
    """Rows of text, which are kept as sorted runs of packed pieces."""

    def __init__(self) -> None:
        self._runs: list[list[bytes]] = []

    def add(self, rows: list[Texts]) -> None:
        self._runs.append([pickle.dumps(piece) for piece in _pieces(iter(sorted(rows)))])

    def fingerprint(self) -> str:
        """The same as `fingerprint(sorted(rows))`."""
        digest, separator = hashlib.sha256(b"[["), ""
        for piece in _pieces(heapq.merge(*map(_unpacked, self._runs))):
            without_brackets = json.dumps(piece)[1:-1]
            digest.update(f"{separator}{without_brackets}".encode())
            separator = ", "
        digest.update(b"]]")
        return digest.hexdigest()[: len(fingerprint())]


def _pieces(rows: Iterator[Texts]) -> Iterator[list[Texts]]:
    while piece := list(islice(rows, _ROWS_IN_A_PIECE)):
        yield piece


def _unpacked(run: list[bytes]) -> Iterator[Texts]:
    for piece in run:
        yield from pickle.loads(piece)
