from concurrent.futures import Executor, Future
from contextlib import nullcontext

import numpy as np
import pytest

from wordsight.schemas.spec import EncoderSpec
from wordsight.transforms.encoders import batches
from wordsight.transforms.images.pixels import Pixels


class Counter(Executor):
    """Runs each task at once, and counts them."""

    tasks = 0

    def submit(self, function, *arguments):
        self.tasks += 1
        future = Future()
        future.set_result(function(*arguments))
        return future


def grey(level):
    return Pixels(np.full((8, 8, 3), level, np.uint8))


@pytest.mark.parametrize(("processes", "batch_size"), [(0, 4), (1, 7), (12, 32), (12, 64), (3, 250)])
def test_frames_keep_their_order_and_every_process_has_a_task_in_hand(processes, batch_size, monkeypatch):
    pool = Counter()
    monkeypatch.setattr(batches, "_decoders", lambda _: nullcontext(pool))
    found = batches.prepared_batches(range(250), grey, EncoderSpec(size=32), batch_size, processes)
    first = next(found)
    assert pool.tasks >= processes and len(first) == batch_size
    assert [frame.colour[0, 0, 0] for batch in (first, *found) for frame in batch] == list(range(250))
