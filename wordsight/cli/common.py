"""Options and output that the commands share."""

import json
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, NoReturn

import typer

from wordsight.io.redact import redact, remember

if TYPE_CHECKING:
    from wordsight.schemas.config import Config

USAGE, HELD = 2, 3  # exit statuses
ERROR_PREFIX = "wordsight: error: "
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")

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
Seat = Literal["camera", "opposite"]
SpeakerOption = Annotated[Seat, typer.Option(help='Where the speaker is, for "my left": at the camera, or facing it.')]
ListenerOption = Annotated[Seat, typer.Option(help='Where the listener is, for "your left" and a bare "left".')]
MaxDistanceOption = Annotated[
    float | None,
    typer.Option(
        metavar="METRES", min=0.01, max=65, help="How far away the scene may plausibly be.  [default: the model's]"
    ),
]


def refuse_usage(reason: str) -> NoReturn:
    note(ERROR_PREFIX + reason)
    raise typer.Exit(USAGE)


def checked_config(layers: Any, required: Sequence[str] = ()) -> "Config":
    """Merge the layers, which may be made lazily. A fault in them is a usage error."""
    from wordsight.schemas.config import configure
    from wordsight.schemas.errors import WordsightError

    try:
        config = configure(layers)
        if missing := [f"--{name}" for name in required if not getattr(config, name)]:
            raise WordsightError(f"give {' and '.join(missing)}")
    except WordsightError as error:
        print(f"{ERROR_PREFIX}{error}", file=sys.stderr)
        raise typer.Exit(USAGE) from None
    remember(" ".join([config.images or "", config.store or "", *config.descriptions, *config.engine.beam_options]))
    return config


def say(text: str = "") -> None:
    print(_plain(text))


def note(text: str) -> None:
    """A line on stderr, which leaves stdout to the result."""
    print(_plain(text), file=sys.stderr)


def _plain(text: str) -> str:
    """With credentials hidden, and any control character in users' text made visible instead of obeyed."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), redact(text))


def emit(value: Any) -> None:
    """Print as JSON. The value may hold records."""
    from pydantic_core import to_jsonable_python

    print(json.dumps(redact(to_jsonable_python(value)), indent=1))


def print_rows(rows: Sequence[dict[str, Any]]) -> None:
    """Rows that share their keys, in columns, with numbers to the right."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if not rows:
        return
    table = Table(box=None, pad_edge=False)
    for key in rows[0]:
        is_numeric = any(type(row[key]) in (int, float) for row in rows)
        table.add_column(Text(_plain(key)), justify="right" if is_numeric else "left")
    for row in rows:
        table.add_row(*(Text(_plain(_cell(value))) for value in row.values()))
    # So wide that no path is ever folded or cut short.
    Console(width=10_000).print(table)


def _cell(value: Any) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.3f}"
    return str(value)
