"""The names of pointers, and reading them. An alias of None stands for `current.json`."""

import unicodedata
from contextlib import suppress

import regex

from wordsight.io.files import Denied
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Pointer, Record
from wordsight.store.store import CURRENT, OnDamage, Store, pass_over

_ALIAS = regex.compile(r"[\p{L}\p{N}_][\p{L}\p{M}\p{N}\u200c\u200d_.@-]{0,63}")
_ALIAS_FILE = regex.compile(rf"{_ALIAS.pattern}\.json")


def path_of(alias: str | None) -> str:
    if alias is None:
        return CURRENT
    if not _ALIAS.fullmatch(alias):
        raise WordsightError(f"{alias!r} cannot be an alias; use up to 64 letters, digits and _ . @ -")
    return f"aliases/{alias}.json"


def stored_name(store: Store, alias: str) -> str:
    """One name however its accents were typed: the composed one, unless the store has the alias as it was typed."""
    composed = unicodedata.normalize("NFC", alias)
    path_of(composed)
    if composed != alias and _ALIAS.fullmatch(alias):
        with suppress(Denied):
            if store.record(path_of(alias), Record):
                return alias
    return composed


def read(store: Store, alias: str | None = None) -> Pointer | None:
    return store.record(path_of(alias), Pointer)


def read_all(store: Store, on_damage: OnDamage = pass_over) -> dict[str, Pointer]:
    """Every alias's pointer, without the current model's."""
    found = store.records("aliases", _ALIAS_FILE, Pointer, on_damage)
    return {path.removesuffix(".json"): pointer for path, pointer in found.items()}
