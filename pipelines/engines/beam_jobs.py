"""A job on a remote Beam runner: its id is logged, and it is cancelled when the driver is stopped."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

log = logging.getLogger(__name__)


def run_remote_job(pipeline: Any) -> str | None:
    """Submit the pipeline, wait for it, and give the state in which it ended."""
    job: Any = None
    try:
        with _interruption_deferred():  # a job cannot be cancelled until the runner has answered with its id
            job = pipeline.run()
            log.info(f"Started the Beam job {_job_id(job)}; its workers use their own storage credentials")
        return job.wait_until_finish()
    except KeyboardInterrupt:
        if job is not None:
            _cancel(job)
        raise
    finally:
        if hasattr(job, "client"):  # Beam leaves Dask's open
            job.client.close()


def _job_id(job: Any) -> str:
    """Beam's results have no common way to give it."""
    if hasattr(job, "job_id"):  # Dataflow
        return job.job_id()
    if hasattr(job, "futures"):  # Dask has no jobs, but shows the last task under this key
        return str(job.futures[0].key)
    return getattr(job, "_job_id", "(no id)")  # Flink, Spark and the other portable runners


def _cancel(job: Any) -> None:
    log.info(f"Cancelling the Beam job {_job_id(job)}")
    try:
        job.cancel()
    except Exception as error:  # each runner has errors of its own, and none may hide the signal
        log.error(f"The Beam job {_job_id(job)} may still be running; cancel it on its runner. The cause: {error}")


@contextmanager
def _interruption_deferred() -> Iterator[None]:
    """The signal handlers run at once, but the first KeyboardInterrupt that they raise waits for the block's end.

    Putting them back also removes the one that Beam adds, which stops its job server before a job can be cancelled.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main_thread else ()
    handlers: dict[int, Any] = {number: handler for number in numbers if callable(handler := signal.getsignal(number))}
    interrupted = False

    def defer(number: int, frame: object) -> None:
        nonlocal interrupted
        try:
            handlers[number](number, frame)
        except KeyboardInterrupt:
            if interrupted:
                raise
            interrupted = True

    for number in handlers:
        signal.signal(number, defer)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if interrupted:
            raise KeyboardInterrupt
