"""Running shard tasks on Apache Beam.

The graph is one line whose last step writes its own shard, since some runners drop a second sink or run an
element twice. Counts and rejects travel in the shards.
"""

import logging
import threading
from collections import UserList
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, Protocol

from loky import ProcessPoolExecutor, cpu_count

from wordsight.io.progress import progress
from wordsight.pipelines.engines.beam_jobs import run_remote_job
from wordsight.schemas.config import EngineConfig
from wordsight.schemas.errors import WordsightError
from wordsight.store.store import Store

logging.disable(logging.WARNING)  # on import, Beam warns of cloud libraries that it lacks
import apache_beam as beam  # noqa: E402
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions, StandardOptions  # noqa: E402
from apache_beam.utils.shared import Shared  # noqa: E402

logging.disable(logging.NOTSET)
log = logging.getLogger(__name__)

# Below this many frames to read, starting processes costs more than it saves.
FRAMES_FOR_PROCESSES = 1000
# The classes of the runners whose graph and workers stay on the driver's machine.
LOCAL_RUNNERS = ("FnApiRunner", "SwitchingDirectRunner", "BundleBasedDirectRunner")


class ShardTask(Protocol):
    """Writes one shard. It may be run twice."""

    @property
    def path(self) -> str: ...

    @property
    def frames(self) -> int:
        """How many it must read."""

    def without_credentials(self) -> "ShardTask | None":
        """The task for a worker that has credentials of its own, or None if it cannot do without ours."""

    def run(self) -> None: ...


class WriteShards(beam.PTransform):
    """Shard tasks in, shards in the store. With `processes`, each is handed to a pool on the worker's machine."""

    def __init__(self, processes: int = 0) -> None:
        super().__init__()
        self.processes = processes

    def expand(self, tasks: beam.PCollection) -> beam.PCollection:
        return tasks | beam.Map(_write, self.processes)


def _write(task: Any, processes: int) -> None:
    """The task is a ShardTask. Beam checks elements against annotations, and cannot do that for a protocol."""
    if processes:
        _pool(processes).submit(task.run).result()
    else:
        task.run()


@cache
def _pool(processes: int) -> ProcessPoolExecutor:
    """One for all of Beam's threads. loky's reusable executor would give each thread a pool of its own."""
    return ProcessPoolExecutor(processes, timeout=5)


def run_tasks(store: Store, tasks: Sequence[ShardTask], engine: EngineConfig) -> None:
    """Embedded unless the options name a runner."""
    pipeline = _named_pipeline(engine.beam_options)
    with _watched(store, tasks):
        if pipeline is None:
            _write_embedded(tasks, engine.workers, engine.beam_options)
        elif type(pipeline.runner).__name__ in LOCAL_RUNNERS:
            _write_locally(pipeline, tasks)
        else:
            _write_remotely(pipeline, tasks, engine.workers)


def _named_pipeline(beam_options: tuple[str, ...]) -> beam.Pipeline | None:
    """An empty pipeline on the runner that the options name, if they name one."""
    options = PipelineOptions(list(beam_options))
    runner = options.view_as(StandardOptions).runner
    if not runner:
        return None
    if runner.endswith("DaskRunner"):  # which by default puts 128 shards on one worker
        from apache_beam.runners.dask.dask_runner import DaskRunner

        return beam.Pipeline(DaskRunner(), PipelineOptions(["--dask_partition_size=1", *beam_options]))
    return beam.Pipeline(runner, options)


def _write_embedded(tasks: Sequence[ShardTask], most_workers: int | None, beam_options: tuple[str, ...] = ()) -> None:
    """Beam's own worker processes listen on every interface.

    So the embedded runner uses threads, which listen on none, and they hand their shards to a pool of processes.
    """
    workers = min(most_workers or cpu_count(), len(tasks))
    processes = workers if workers > 1 and sum(task.frames for task in tasks) >= FRAMES_FOR_PROCESSES else 0
    embedded = ["--runner=FnApiRunner", "--direct_running_mode=in_memory", f"--direct_num_workers={2 * workers}"]
    pool = _pool(processes) if processes else None  # made here, or the threads would race to make it
    try:
        _write_locally(beam.Pipeline(options=PipelineOptions([*embedded, *beam_options])), tasks, processes)
    finally:
        if pool:
            _pool.cache_clear()
            pool.shutdown(kill_workers=True)


def _write_locally(pipeline: beam.Pipeline, tasks: Sequence[ShardTask], processes: int = 0) -> None:
    """Beam copies its input some thirty times, so workers in this process are given only each task's index."""
    handle = Shared()
    # Beam holds it by a weak reference, which a plain list cannot have.
    shared_tasks = handle.acquire(lambda: UserList(tasks))
    if pipeline.options.view_as(DirectOptions).direct_running_mode == "multi_processing":
        source = pipeline | beam.Create(tasks)
    else:
        source = pipeline | beam.Create(range(len(tasks))) | beam.Map(_shared_task, handle)
    _ = source | WriteShards(processes)
    try:
        _check_state(pipeline.run().wait_until_finish())
    finally:
        shared_tasks.clear()  # Beam keeps the last shared object alive


def _shared_task(index: int, handle: Shared) -> Any:
    return handle.acquire(UserList)[index]


def _write_remotely(pipeline: beam.Pipeline, tasks: Sequence[ShardTask], most_workers: int | None) -> None:
    """A runner keeps the job's graph and shows it to its users, so no credential goes into it."""
    for_workers, for_driver = [], []
    for task in tasks:
        if public_task := task.without_credentials():
            for_workers.append(public_task)
        else:
            for_driver.append(task)
    if for_workers:
        _ = pipeline | beam.Create(for_workers) | WriteShards()
        _check_state(run_remote_job(pipeline))
    if for_driver:
        frames = sum(task.frames for task in for_driver)
        log.info(f"Reading {frames:,} frames on this machine, because a password or a query in a URI is never sent out")
        _write_embedded(for_driver, most_workers)


def _check_state(state: str | None) -> None:
    if state not in (None, "DONE"):
        raise WordsightError(f"the Beam job ended as {state}; its runner's log has the cause")


@contextmanager
def _watched(store: Store, tasks: Sequence[ShardTask]) -> Iterator[None]:
    """Progress on any runner, by watching the shards appear."""
    folder = tasks[0].path.rpartition("/")[0]
    waiting, stop = {task.path: task.frames for task in tasks}, threading.Event()
    with progress("Reading frames", sum(waiting.values())) as advance:

        def watch() -> None:
            while not stop.wait(1):
                with suppress(Exception):  # the workers meet a storage fault themselves, and report it
                    advance(sum(waiting.pop(f"{folder}/{name}", 0) for name in store.list(folder)))

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            stop.set()
        advance(sum(waiting.pop(path, 0) for path in list(waiting)))
