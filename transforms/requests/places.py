"""Noticing a place in a language that has no grammar here."""

import re
import tomllib
from functools import cache
from importlib.resources import files


def places_in(text: str, language: str) -> list[str]:
    """`text` is in lower case."""
    return [place for place in _places().get(language, []) if re.search(rf"\b{place}\b", " ".join(text.split()))]


@cache
def _places() -> dict[str, list[str]]:
    return tomllib.loads(files(__package__).joinpath("grammars/places.toml").read_text("utf-8"))
