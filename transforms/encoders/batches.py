"""Reading and preparing the next batch of frames while the networks work on this one."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from wordsight.schemas.spec import EncoderSpec
from wordsight.transforms.images.pixels import Pixels
from wordsight.transforms.images.prepare import Prepared, prepare_all

# One frame is too little work to be worth sending to another process.
FRAMES_IN_A_TASK = 16


@contextmanager
def _decoders(processes: int) -> Iterator[Executor]:
    """One thread, or else a pool of this many processes.

    The pool is shared by the whole program and is never shut down. Its members leave when they are idle.
    """
    if processes:
        from loky import get_reusable_executor

        yield get_reusable_executor(processes, timeout=10, env={"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"})
    else:
        with ThreadPoolExecutor(1) as thread:
            yield thread


def prepared_batches[T](
    items: Sequence[T], read: Callable[[T], Pixels], settings: EncoderSpec, batch_size: int, processes: int
) -> Iterator[list[Prepared]]:
    """The items' frames in order, a batch at a time, prepared in a thread or else in this many processes.

    The work is a batch ahead of the caller, or as many batches as give every process a task.
    """
    load = partial(prepare_all, read=read, settings=settings)
    batches_ahead = max(1, math.ceil(processes * FRAMES_IN_A_TASK / batch_size))
    with _decoders(processes) as pool:

        def submit(start: int) -> Iterator[list[Prepared]]:
            batch = items[start : start + batch_size]
            tasks = [batch[first : first + FRAMES_IN_A_TASK] for first in range(0, len(batch), FRAMES_IN_A_TASK)]
            return pool.map(load, tasks)

        upcoming = deque(submit(number * batch_size) for number in range(batches_ahead))
        for start in range(0, len(items), batch_size):
            upcoming.append(submit(start + batches_ahead * batch_size))
            yield [frame for task in upcoming.popleft() for frame in task]
