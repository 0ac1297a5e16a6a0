"""The command line. Each command imports what it needs when it runs, which keeps `--help` quick."""

import logging
import os
import signal
import sys
import traceback
from contextlib import suppress
from typing import Any, TextIO

import typer

from wordsight.cli import ask, data, manage, stages
from wordsight.redact import redact, remember

app = typer.Typer(
    help="Learn what words mean from RGB-D images and people's descriptions. Start with `wordsight demo`.",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name, summary in stages.STAGES.items():
    app.command(name, help=summary)(stages.run)
for command in (
    *(stages.demo, stages.evaluate, data.fetch, data.sample),
    *(ask.describe, ask.resolve, ask.search, ask.teach),
    *(manage.status, manage.models, manage.report, manage.promote, manage.rollback, manage.gc),
):
    app.command()(command)


class _Redacting:
    """Stands in for stderr, so that no library's log or traceback shows a credential."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(redact(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _stop(number: int, _frame: object) -> None:
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)  # the clean-up is short, and must not be cut
    raise SystemExit(128 + number)


def main() -> None:
    remember(" ".join(sys.argv))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.stderr = _Redacting(sys.stderr)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(message)s" if sys.stderr.isatty() else "%(asctime)s %(message)s"))
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    logging.getLogger("wordsight").setLevel(logging.INFO)
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, _stop)
    try:
        app(prog_name="wordsight")
    except SystemExit as stop:
        if isinstance(stop.code, int) and stop.code > 128:
            _abandon(stop.code, "stopped; the same command continues from here")
        raise
    except Exception as error:
        from wordsight.store.runs import explain

        if os.environ.get("WORDSIGHT_DEBUG"):
            traceback.print_exc()
        _abandon(1, f"error: {explain(error)}")


def _abandon(status: int, message: str) -> None:
    """Leave without waiting for threads that are still at work. Every write is atomic, so none is left half done."""
    import psutil

    print(f"wordsight: {message}", file=sys.stderr, flush=True)
    children = psutil.Process().children(recursive=True)
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    psutil.wait_procs(children, timeout=3)
    sys.stdout.flush()
    os._exit(status)
