"""Ray, started or joined only when there is work for it."""

import logging
import os
import secrets
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from wordsight.progress import progress
from wordsight.schemas.config import EngineConfig
from wordsight.schemas.errors import WordsightError

R = TypeVar("R")

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1",  # a worker that was given no GPU sees none
}
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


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
        if self.embedded:  # workers need the real home for their credentials
            options |= {"address": "local", "include_dashboard": False, "runtime_env": {"env_vars": {"HOME": home}}}
            os.environ["HOME"] = private["HOME"]
        try:
            ray.init(**options)
        except ConnectionError as error:
            raise WordsightError(f"cannot reach Ray at {self.address}: {error}") from None
        finally:
            os.environ["HOME"] = home
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, handler)  # Ray puts in its own, which ends with another status
        return ray

    def slots(self) -> Slots:
        """What the cluster has now. Nodes that are still starting get `engine.wait_seconds` to join."""
        wanted, ray = self.settings.gpus, self.ray
        deadline = time.monotonic() + (0 if self.embedded else self.settings.wait_seconds)
        while True:
            nodes = [
                (int(n["Resources"].get("CPU", 0)), int(n["Resources"].get("GPU", 0)))
                for n in ray.nodes()
                if n["Alive"]
            ]
            cpus, gpus = (sum(node[i] for node in nodes) for i in (0, 1))
            if gpus >= (wanted or 0) and (cpus or (gpus and wanted != 0)):
                break
            if time.monotonic() >= deadline:
                asked = f"engine.gpus asks for {wanted} GPUs, but " if wanted else ""
                raise WordsightError(f"{asked}the Ray cluster has {gpus} GPUs and {cpus} CPUs")
            time.sleep(1)
        most, limit = max(node[0] for node in nodes), self.settings.workers
        if count := gpus if wanted is None else wanted:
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

    def check(self) -> None:
        self.slots()

    def map(self, label: str, function: Callable[..., R], shared: Any, tasks: Sequence[tuple[Any, ...]]) -> list[R]:
        """`function(shared, *task)` for each task, on the workers. A lone task gets a whole node."""
        slots = self.slots()
        options = slots.options | ({"num_cpus": slots.most_cpus} if len(tasks) == 1 else {})
        remote, handle = self.ray.remote(**options, max_calls=0)(_call), self.ray.put(shared)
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


def use_threads(count: int) -> None:
    import torch

    torch.set_num_threads(max(count, 1))


def _call(function: Callable[..., R], threads: int, *arguments: Any) -> R:
    use_threads(threads)
    return function(*arguments)
