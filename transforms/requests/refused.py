"""Noticing what a request in a language with no grammar here would be answered without."""

import tomllib
from functools import cache
from importlib.resources import files

import regex

# These have no spaces between words, or join grammar onto them.
_RUN_TOGETHER = ("ja", "ko", "th", "zh")


def refused_in(text: str, language: str) -> list[str]:
    """`text` is in lower case."""
    edge = "" if language in _RUN_TOGETHER else r"\b"
    text = " ".join(text.split())
    return [word for word in _refused().get(language, []) if regex.search(f"{edge}{word}{edge}", text)]


@cache
def _refused() -> dict[str, list[str]]:
    return tomllib.loads(files(__package__).joinpath("grammars/refused.toml").read_text("utf-8"))
