"""Ending the processes that this one started."""

from contextlib import suppress

import psutil


def end_descendants() -> list[psutil.Process]:
    """Kill them all, and give them."""
    descendants = psutil.Process().children(recursive=True)
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()
    return descendants
