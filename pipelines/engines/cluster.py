"""Ray, started or joined only when there is work for it."""

import logging
import os
import secrets
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from wordsight.io.progress import progress
from wordsight.pipelines.engines.workers import prepare_worker
from wordsight.schemas.config import EngineConfig
from wordsight.schemas.errors import WordsightError

R = TypeVar("R")

QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "disabled", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
UNLIMITED = 0  # as Ray's `max_calls`


@contextmanager
def private_ray() -> Iterator[dict[str, str]]:
    """The environment in which Ray's own processes keep to loopback and ask no cloud who they are."""
    with tempfile.TemporaryDirectory(prefix="wordsight-") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        yield (
            QUIET
            | LOOPBACK
            | {"HOME": home, "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32)}
        )


@dataclass(frozen=True)
class Slots:
    """How the cluster is divided: one worker a GPU, or workers sized to the cores."""

    count: int
    cpus: int  # for each
    gpus: int
    most_cpus: int  # on one node

    @property
    def options(self) -> dict[str, int]:
        return {"num_cpus": self.cpus, "num_gpus": self.gpus}


class Cluster(ExitStack):
    def __init__(self, settings: EngineConfig) -> None:
        super().__init__()
        self.settings = settings
        self.address = settings.ray_address or os.environ.get("RAY_ADDRESS")
        self.embedded = self.address in (None, "local")
        self._fewest_gpus = settings.gpus or 0

    @cached_property
    def ray(self) -> Any:
        """The `ray` module, connected."""
        private = self.enter_context(private_ray()) if self.embedded else QUIET
        os.environ.update({name: value for name, value in private.items() if name != "HOME"})
        import ray

        if ray.is_initialized():
            self.embedded = False
            return ray
        self.callback(ray.shutdown)
        options: dict[str, Any] = {"address": self.address, "log_to_driver": False, "logging_level": logging.ERROR}
        home, handler = os.path.expanduser("~"), signal.getsignal(signal.SIGTERM)
        variables = {"CUDA_VISIBLE_DEVICES": ""} if self.settings.gpus == 0 else {}
        if self.embedded:  # workers need the real home for their credentials
            options |= {"address": "local", "include_dashboard": False}
            if sys.platform == "darwin":  # Ray counts Apple's GPU, which has no CUDA
                options["num_gpus"] = 0
            variables["HOME"] = home
            os.environ["HOME"] = private["HOME"]
        try:
            ray.init(**options, runtime_env={"env_vars": variables} if variables else None)
        except ConnectionError as error:
            raise WordsightError(f"cannot reach Ray at {self.address}: {error}") from None
        finally:
            os.environ["HOME"] = home
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, handler)  # Ray puts in its own, which ends with another status
        return ray

    def _until(self, shortage: Callable[[], str | None]) -> None:
        """Nodes that are starting, or busy, get `engine.wait_seconds`."""
        deadline = time.monotonic() + (0 if self.embedded else self.settings.wait_seconds)
        while cause := shortage():
            if time.monotonic() >= deadline:
                raise WordsightError(cause)
            time.sleep(0.5)

    def _nodes(self) -> list[tuple[int, int]]:
        """CPUs and GPUs."""
        alive = [node["Resources"] for node in self.ray.nodes() if node["Alive"]]
        return [(int(resources.get("CPU", 0)), int(resources.get("GPU", 0))) for resources in alive]

    def check(self) -> None:
        """Fails if the cluster lacks the nodes to go on. Once it has had all that was asked for, one is enough."""

        def shortage() -> str | None:
            cpus, gpus = map(sum, zip(*self._nodes(), strict=True))
            if gpus >= self._fewest_gpus and (cpus or (gpus and self.settings.gpus != 0)):
                return None
            asked = f"engine.gpus asks for {self.settings.gpus} GPUs, but " if self.settings.gpus else ""
            return f"{asked}the Ray cluster has {gpus} GPUs and {cpus} CPUs"

        self._until(shortage)
        self._fewest_gpus = min(self._fewest_gpus, 1)

    def free_slots(self) -> Slots:
        """`slots`, once other jobs leave room for at least one worker."""
        slots = self.slots()

        def shortage() -> str | None:
            free = self.ray.available_resources()
            enough = free.get("CPU", 0) >= slots.cpus and free.get("GPU", 0) >= slots.gpus
            return None if enough else f"other jobs hold the Ray cluster: no {'GPU' if slots.gpus else 'CPU'} is free"

        if not self.embedded:
            self._until(shortage)
        return slots

    def slots(self) -> Slots:
        self.check()
        nodes, wanted = self._nodes(), self.settings.gpus
        cpus, gpus = map(sum, zip(*nodes, strict=True))
        most, limit = max(node[0] for node in nodes), self.settings.workers
        if count := gpus if wanted is None else min(wanted, gpus):
            each = min(cpu // gpu for cpu, gpu in nodes if gpu)
            return Slots(min(count, limit or count), each, 1, each)
        # One thread a worker computes fastest, but each worker holds a model, so large machines get fewer.
        each = min(max(1, cpus // limit) if limit else 1 + (most > 4) + 2 * (most > 16), most)
        count = sum(cpu // each for cpu, _ in nodes)
        return Slots(min(count, limit or count), each, 0, most)

    def wait(self, pending: list[Any]) -> Any:
        """The first of these to finish. If the cluster has lost the nodes to run them, that is an error."""
        while not (ready := self.ray.wait(pending, timeout=5)[0]):
            self.check()
        return ready[0]

    def map(self, label: str, function: Callable[..., R], shared: Any, tasks: Sequence[tuple[Any, ...]]) -> list[R]:
        """`function(shared, *task)` for each task, on the workers. Embedded, a lone task gets every core."""
        slots = self.free_slots()
        options = slots.options | ({"num_cpus": slots.most_cpus} if len(tasks) == 1 and self.embedded else {})
        # A process keeps the first GPU that it used, and that GPU's memory, so each task on one gets a new process.
        tasks_for_each_process = 1 if slots.gpus else UNLIMITED
        remote = self.ray.remote(**options, max_calls=tasks_for_each_process)(_call)
        handle = self.ray.put(shared)
        results: dict[int, R] = {}
        running: dict[Any, int] = {}
        with progress(label, len(tasks)) as advance:
            while len(results) < len(tasks):
                while len(running) < slots.count and (index := len(results) + len(running)) < len(tasks):
                    running[remote.remote(function, options["num_cpus"], handle, *tasks[index])] = index
                done = self.wait(list(running))
                results[running.pop(done)] = self.ray.get(done)
                advance(1)
        return [results[index] for index in range(len(tasks))]


def _call(function: Callable[..., R], threads: int, *arguments: Any) -> R:
    prepare_worker(threads)
    return function(*arguments)
