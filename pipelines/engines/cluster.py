"""Ray, started or joined only when there is work for it."""

import logging
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from wordsight.io.progress import progress
from wordsight.pipelines.engines.embedded import QUIET, EmbeddedRay
from wordsight.pipelines.engines.slots import Node, Slots, divide
from wordsight.pipelines.engines.workers import prepare_worker
from wordsight.schemas.config import EngineConfig
from wordsight.schemas.errors import WordsightError

UNLIMITED = 0  # as Ray's `max_calls`


@contextmanager
def _keeping_sigterm_handler() -> Iterator[None]:
    """Ray puts in its own, which ends the program with another status."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


class Cluster(ExitStack):
    """The Ray that one run uses. Leaving the `with` block stops or disconnects whatever this started.

    It is `embedded` if it runs on this machine for this run alone. Otherwise other jobs may share it.
    """

    def __init__(self, settings: EngineConfig) -> None:
        super().__init__()
        self.settings = settings
        self.address = settings.ray_address or os.environ.get("RAY_ADDRESS")
        self._is_callers = "ray" in sys.modules and sys.modules["ray"].is_initialized()
        self.embedded = self.address in (None, "local") and not self._is_callers
        self._own: EmbeddedRay | None = None
        self._fewest_gpus = settings.gpus or 0

    def expect_work(self) -> None:
        """Let an embedded Ray start in the background."""
        if self.embedded and not self._own:
            self._own = self.enter_context(EmbeddedRay())

    @cached_property
    def ray(self) -> Any:
        """The `ray` module, connected."""
        self.expect_work()
        os.environ.update(self._own.environment if self._own else QUIET)  # Ray reads some of these as it is imported
        import ray

        if self._is_callers:
            return ray
        address = self._own.address if self._own else self.address
        without_gpus = {"env_vars": {"CUDA_VISIBLE_DEVICES": ""}} if self.settings.gpus == 0 else None
        self.callback(ray.shutdown)
        try:
            with _keeping_sigterm_handler():
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR, runtime_env=without_gpus)
        except ConnectionError as error:
            raise WordsightError(f"cannot reach Ray at {address}: {error}") from None
        return ray

    def _wait_out(self, shortage: Callable[[], str | None]) -> None:
        """Wait until `shortage` names none. Nodes that are starting, or busy, get `engine.wait_seconds`."""
        patience = 0 if self.embedded else self.settings.wait_seconds
        deadline = time.monotonic() + patience
        while cause := shortage():
            if time.monotonic() >= deadline:
                raise WordsightError(cause)
            time.sleep(0.5)

    def _nodes(self) -> list[Node]:
        alive = [node["Resources"] for node in self.ray.nodes() if node["Alive"]]
        return [Node(cpus=int(resources.get("CPU", 0)), gpus=int(resources.get("GPU", 0))) for resources in alive]

    def check(self) -> None:
        """Fails if the cluster lacks the nodes to go on. Once it has had all the GPUs asked for, one is enough."""

        def shortage() -> str | None:
            nodes = self._nodes()
            cpus = sum(node.cpus for node in nodes)
            gpus = sum(node.gpus for node in nodes)
            can_use_a_gpu = gpus > 0 and self.settings.gpus != 0
            if gpus >= self._fewest_gpus and (cpus > 0 or can_use_a_gpu):
                return None
            asked = f"engine.gpus asks for {self.settings.gpus} GPUs, but " if self.settings.gpus else ""
            return f"{asked}the Ray cluster has {gpus} GPUs and {cpus} CPUs"

        self._wait_out(shortage)
        self._fewest_gpus = min(self._fewest_gpus, 1)

    def free_slots(self) -> Slots:
        """`slots`, once other jobs leave room for at least one worker."""
        slots = self.slots()

        def shortage() -> str | None:
            free = self.ray.available_resources()
            if free.get("CPU", 0) >= slots.cpus and free.get("GPU", 0) >= slots.gpus:
                return None
            scarce = "GPU" if slots.gpus else "CPU"
            return f"other jobs hold the Ray cluster: no {scarce} is free"

        if not self.embedded:
            self._wait_out(shortage)
        return slots

    def slots(self) -> Slots:
        """How the nodes that are alive now are divided among workers."""
        self.check()
        return divide(self._nodes(), self.settings)

    def wait(self, pending: list[Any]) -> Any:
        """The first of these Ray tasks to finish. If the cluster has lost the nodes to run them, that is an error."""
        while True:
            finished, _ = self.ray.wait(pending, timeout=5)
            if finished:
                return finished[0]
            self.check()

    def map[R](self, label: str, function: Callable[..., R], shared: Any, tasks: Sequence[tuple[Any, ...]]) -> list[R]:
        """`function(shared, *task)` for each task, on the workers. Embedded, a lone task gets every core."""
        slots = self.free_slots()
        cpus = slots.most_cpus if len(tasks) == 1 and self.embedded else slots.cpus
        # A process keeps the first GPU that it used, and that GPU's memory, so each task on one gets a new process.
        tasks_for_each_process = 1 if slots.gpus else UNLIMITED
        call = self.ray.remote(num_cpus=cpus, num_gpus=slots.gpus, max_calls=tasks_for_each_process)(_call)
        shared_in_ray = self.ray.put(shared)

        waiting = deque(enumerate(tasks))
        running: dict[Any, int] = {}  # each task's position, by Ray's reference to its result
        results: dict[int, R] = {}
        with progress(label, len(tasks)) as advance:
            while waiting or running:
                while waiting and len(running) < slots.count:
                    position, task = waiting.popleft()
                    running[call.remote(function, cpus, shared_in_ray, *task)] = position
                finished = self.wait(list(running))
                results[running.pop(finished)] = self.ray.get(finished)
                advance(1)
        return [results[position] for position in range(len(tasks))]


def _call[R](function: Callable[..., R], threads: int, *arguments: Any) -> R:
    prepare_worker(threads)
    return function(*arguments)
