"""Progress on stderr: a bar on a terminal, and plain log lines anywhere else."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_SECONDS = 15
log = logging.getLogger(__name__)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives the function to call with each amount of work done."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import MofNCompleteColumn, Progress

        with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as bar:
            task = bar.add_task(escape(label.ljust(24)), total=total)
            yield lambda amount: bar.advance(task, amount)
        return

    done = 0
    last_logged = time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, last_logged
        done += amount
        if amount and (done >= total or time.monotonic() - last_logged > LOG_SECONDS):
            log.info("%s: %d of %d", label, done, total)
            last_logged = time.monotonic()

    log.info("%s: 0 of %d", label, total)
    yield advance
