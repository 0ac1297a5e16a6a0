"""Running shard tasks on Apache Beam.

The graph is one line whose last step writes its own shard, since some runners drop a second sink or run an
element twice. Counts and rejects travel in the shards.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from weakref import WeakValueDictionary

from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor

from wordsight.pipelines.shards import Parcel, write_frames
from wordsight.progress import progress
from wordsight.schemas.config import EngineConfig
from wordsight.schemas.errors import WordsightError
from wordsight.store.store import Store

logging.disable(logging.WARNING)  # on import, Beam warns of cloud libraries that it lacks
import apache_beam as beam  # noqa: E402
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions  # noqa: E402

logging.disable(logging.NOTSET)

# Below this many frames to read, starting processes costs more than it saves.
FRAMES_FOR_PROCESSES = 1000
# Beam copies its input some thirty times. In this process it needs only each task's key here.
_HELD: WeakValueDictionary[int, Parcel] = WeakValueDictionary()


class WriteFrames(beam.PTransform):
    """Shard tasks in, shards in the store. With `processes`, each is handed to a pool on the worker's machine."""

    def __init__(self, processes: int = 0) -> None:
        super().__init__()
        self.processes = processes

    def expand(self, tasks: beam.PCollection) -> beam.PCollection:
        return tasks | beam.Map(_write, self.processes)


def _write(element: Parcel | int, processes: int) -> None:
    task = _HELD[element] if isinstance(element, int) else element
    if processes:
        get_reusable_executor(processes, timeout=5).submit(write_frames, task).result()
    else:
        write_frames(task)


def write_all(store: Store, tasks: list[Parcel], engine: EngineConfig) -> None:
    """Embedded unless the options name a runner.

    Beam's own worker processes listen on every interface. So the embedded runner uses threads, which listen
    on none, and they hand their shards to a pool of processes.
    """
    options, processes = PipelineOptions(list(engine.beam_options)), 0
    runner = options.view_as(StandardOptions).runner
    if not runner:
        workers = min(engine.workers or cpu_count(), len(tasks))
        processes = workers if workers > 1 and sum(task.frames for task in tasks) >= FRAMES_FOR_PROCESSES else 0
        embedded = ["--runner=FnApiRunner", "--direct_running_mode=in_memory", f"--direct_num_workers={2 * workers}"]
        options = PipelineOptions([*embedded, *engine.beam_options])
    elif runner.endswith("DaskRunner"):  # which by default puts 128 shards on one worker
        from apache_beam.runners.dask.dask_runner import DaskRunner

        runner, options = DaskRunner(), PipelineOptions(["--dask_partition_size=1", *engine.beam_options])
    pipeline = beam.Pipeline(runner, options)
    _HELD.update(keyed := {id(task): task for task in tasks})
    _ = pipeline | beam.Create(tasks if engine.beam_options else list(keyed)) | WriteFrames(processes)
    try:
        with _watched(store, tasks):
            state = pipeline.run().wait_until_finish()
    finally:
        if processes:
            get_reusable_executor(processes, timeout=5).shutdown(kill_workers=True)
    if state not in (None, "DONE"):
        raise WordsightError(f"the Beam job ended as {state}; its runner's log has the cause")


@contextmanager
def _watched(store: Store, tasks: list[Parcel]) -> Iterator[None]:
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
