"""Ending processes that this one started."""

import os
from contextlib import suppress

import psutil


def end_tree(pid: int | None = None) -> None:
    """Kill a process and all that it started, and wait for them. By default, kill all that this process started."""
    root = psutil.Process(pid)
    doomed = [process for process in [root, *root.children(recursive=True)] if process.pid != os.getpid()]
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(doomed, timeout=3)
