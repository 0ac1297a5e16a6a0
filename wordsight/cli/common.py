"""Options and output that the commands share."""

import json
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wordsight.io.redact import redact, remember

if TYPE_CHECKING:
    from wordsight.schemas.config import Config

USAGE, HELD = 2, 3  # exit statuses

StoreOption = Annotated[str, typer.Option("--store", metavar="URI", envvar="WORDSIGHT_STORE", help="The store.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, to stdout.")]
VersionOption = Annotated[
    str | None, typer.Option("--version", metavar="VERSION", help="A version other than the current one.")
]
AliasOption = Annotated[
    str | None, typer.Option("--alias", "--user", metavar="NAME", help="An alias, such as a user's.")
]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any setting. May be repeated.")
]


def checked_config(layers: Any, required: Sequence[str] = ()) -> "Config":
    """Merge the layers, which may be made lazily. A fault in them is a usage error."""
    from wordsight.schemas.config import configure
    from wordsight.schemas.errors import WordsightError

    try:
        config = configure(layers)
        if missing := [f"--{name}" for name in required if not getattr(config, name)]:
            raise WordsightError(f"give {' and '.join(missing)}")
    except WordsightError as error:
        print(f"wordsight: error: {error}", file=sys.stderr)
        raise typer.Exit(USAGE) from None
    remember(" ".join([config.images or "", config.store or "", *config.descriptions, *config.engine.beam_options]))
    return config


def say(text: str = "") -> None:
    """Print, with any control character in users' text made visible instead of obeyed."""
    print(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], redact(text)))


def emit(value: Any) -> None:
    print(json.dumps(redact(value), indent=1))


def table(rows: Sequence[dict[str, Any]]) -> None:
    """Rows that share their keys, in columns, with numbers to the right."""
    if not rows:
        return
    cells = [list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    numeric = [any(type(row[key]) in (int, float) for row in rows) for key in rows[0]]
    for line in cells:
        padded = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(line, widths, numeric, strict=True)
        )
        say("  ".join(padded).rstrip())


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return {float: "{:.3f}", int: "{:,}", type(None): "-"}.get(type(value), "{}").format(value)
