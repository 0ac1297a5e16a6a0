"""Reading and preparing the next batch of frames while the networks work on this one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from wordsight.schemas.spec import EncoderSpec
from wordsight.transforms.images.pixels import Pixels
from wordsight.transforms.images.prepare import Prepared, prepare_all

T = TypeVar("T")
# One frame is too little work to be worth sending to another process.
FRAMES_IN_A_TASK = 16


@contextmanager
def decoders(processes: int) -> Iterator[Executor]:
    """One thread, or else a pool of this many processes.

    The pool is shared by the whole program and is never shut down. Its members leave when they are idle.
    """
    if processes:
        from loky import get_reusable_executor

        yield get_reusable_executor(processes, timeout=10, env={"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"})
    else:
        with ThreadPoolExecutor(1) as thread:
            yield thread


def prepared_batches(
    items: Sequence[T], read: Callable[[T], Pixels], settings: EncoderSpec, batch_size: int, pool: Executor
) -> Iterator[list[Prepared]]:
    """The items' frames in order, a batch at a time. The pool is always one batch ahead of the caller."""
    load = partial(prepare_all, read=read, settings=settings)

    def submit(start: int) -> Iterator[list[Prepared]]:
        batch = items[start : start + batch_size]
        tasks = [batch[first : first + FRAMES_IN_A_TASK] for first in range(0, len(batch), FRAMES_IN_A_TASK)]
        return pool.map(load, tasks)

    upcoming = submit(0)
    for start in range(0, len(items), batch_size):
        current = upcoming
        upcoming = submit(start + batch_size)
        yield [frame for task in current for frame in task]
