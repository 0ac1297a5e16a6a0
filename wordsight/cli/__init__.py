"""The command line. Each command imports what it needs when it runs, which keeps `--help` quick."""

import atexit
import gc
import logging
import os
import signal
import sys
import threading
import traceback
from typing import Any, TextIO

import typer

from wordsight.cli import ask, data, explain, finding, manage, stages, teaching
from wordsight.cli.common import ERROR_PREFIX
from wordsight.io.redact import redact, remember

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
    *(finding.find, ask.describe, ask.resolve, ask.search, teaching.teach, teaching.forget),
    *(explain.advise, explain.words, explain.diff),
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


_STOPPED = "wordsight: stopped; the same command continues from here"
CLEAN_UP_SECONDS = 15


class _Stop:
    """The handler of SIGINT and SIGTERM. Engines rewrap what it raises, so it keeps the exit status itself."""

    status = 0

    def __call__(self, number: int, _frame: object) -> None:
        if not self.status:
            self.status = 128 + number
            deadline = threading.Timer(CLEAN_UP_SECONDS, _abandon, (self.status, _STOPPED))
            deadline.daemon = True
            deadline.start()
            raise KeyboardInterrupt


def main() -> None:
    remember(" ".join(sys.argv))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.stderr = _Redacting(sys.stderr)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(message)s" if sys.stderr.isatty() else "%(asctime)s %(message)s"))
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    logging.getLogger("wordsight").setLevel(logging.INFO)
    logging.getLogger("apache_beam").setLevel(logging.CRITICAL)  # it logs a traceback for each error that it raises
    atexit.register(_skip_last_collection)
    stop = _Stop()
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, stop)
    try:
        app(prog_name="wordsight")
    except BaseException as error:
        if stop.status:
            _abandon(stop.status, _STOPPED)
        if not isinstance(error, Exception):
            raise
        from wordsight.store import runs

        if os.environ.get("WORDSIGHT_DEBUG"):
            traceback.print_exc()
        _abandon(1, ERROR_PREFIX + (_needs_full_install(error) or runs.explain(error)))


def _skip_last_collection() -> None:
    """Python would spend a second going through all that the engines imported."""
    if "triton" not in sys.modules:  # which torch's CUDA build brings, and which reports what is left as leaks
        gc.freeze()


def _needs_full_install(error: Exception) -> str | None:
    from importlib.metadata import packages_distributions

    if isinstance(error, ModuleNotFoundError) and "wordsight-robot" in packages_distributions().get("wordsight", []):
        return f"this command needs {error.name}, which wordsight-robot leaves out; install wordsight in its place"
    return None


def _abandon(status: int, message: str) -> None:
    """Leave without waiting for threads that are still at work. Every write is atomic, so none is left half done."""
    from wordsight.io.processes import end_tree

    print(message, file=sys.stderr, flush=True)
    end_tree()
    sys.stdout.flush()
    os._exit(status)
