"""Ray actors that encode frames or texts, and write their own shards."""

import os
import platform
import re
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from wordsight.io.progress import progress
from wordsight.pipelines.engines.cluster import Cluster
from wordsight.pipelines.engines.workers import go_home, prepare_worker
from wordsight.pipelines.extract.shards import FeatureTask, TextTask
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.runs import Worker
from wordsight.schemas.spec import EncoderSpec
from wordsight.store import weights
from wordsight.transforms.encoders.loading import Loader
from wordsight.transforms.images.pixels import decode

Task = FeatureTask | TextTask
# Shards in hand at each actor, so that one is read or written while the other is computed.
IN_HAND = 2
# Actors may die this many times more than there are actors before the run gives up.
SPARE_LIVES = 3


class Extractor:
    """Loads the network once, on the one GPU that Ray lets it see, or on its share of the cores."""

    def __init__(self, spec: EncoderSpec, hashes: dict[str, str], batch: int | None, cpus: int) -> None:
        self.spec, self.hashes, self.batch = spec, hashes, batch
        self.cpus = max(cpus, 1)
        self._encoder: Any = None
        self._loading = threading.Lock()

    def ready(self) -> None:
        """Returns once the actor has started."""

    def encode(self, task: Task) -> Worker:
        """Gives where it ran."""
        import ray

        go_home()
        encoder = self._loaded(task)
        is_on_gpu = hasattr(encoder, "device") and encoder.device.type == "cuda"
        if isinstance(task, TextTask):
            task.write(encoder.encode(task.plan.fresh))
        else:
            decoders = self.cpus if is_on_gpu else 0
            task.write(encoder.encode_all(task.fresh_images(), lambda images: decode(*images), decoders))
        return Worker(
            node=ray.get_runtime_context().get_node_id()[:8],
            pid=os.getpid(),
            gpus=os.environ.get("CUDA_VISIBLE_DEVICES", ""),
            device="cuda" if is_on_gpu else "cpu",
            device_name=_gpu_name() if is_on_gpu else _processor_name(),
            precision=encoder.precision,
        )

    def _loaded(self, task: Task) -> Any:
        """Loading here rather than at the start lets a fault reach the driver as itself, not as a dead actor."""
        import ray

        with self._loading:
            if self._encoder is None:
                is_text, read = isinstance(task, TextTask), partial(weights.read, task.store)
                loader = Loader(self.spec, self.hashes, read, bool(ray.get_gpu_ids()), self.cpus)
                if loader.needs_torch("text" if is_text else "colour"):
                    prepare_worker(self.cpus)
                self._encoder = loader.text() if is_text else loader.images(self.batch)
            return self._encoder


def _gpu_name() -> str:
    import torch

    return torch.cuda.get_device_name()


def _processor_name() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"^model name\s*: (.+)$", info.read_text(), re.MULTILINE) if info.exists() else None
    return named[1] if named else platform.machine()


def encode_on_actors(
    cluster: Cluster, label: str, tasks: Sequence[Task], spec: EncoderSpec, hashes: dict[str, str]
) -> list[Worker]:
    """Run the tasks, and give where each actor ran. A dead actor's tasks go to the others, or to new ones."""
    pool = _Pool(cluster, tasks, spec, hashes)
    try:
        with progress(label, sum(len(task.plan.fresh) for task in tasks)) as advance:
            while pool.has_work():
                pool.start_actors()
                pool.hand_out()
                advance(pool.collect())
    finally:
        pool.stop()
    return list(pool.workers.values())


@dataclass(frozen=True)
class _Call:
    actor: Any
    task: Task | None  # None while the actor is starting


class _Pool:
    def __init__(self, cluster: Cluster, tasks: Sequence[Task], spec: EncoderSpec, hashes: dict[str, str]) -> None:
        self.cluster, self.ray, self.spec, self.hashes = cluster, cluster.ray, spec, hashes
        self.waiting = deque(tasks)
        self.has_started: dict[Any, bool] = {}  # by actor; on a shared cluster, one may never start
        self.calls: dict[Any, _Call] = {}  # by the reference to their result
        self.workers: dict[Any, Worker] = {}  # by actor
        self.deaths = 0

    def has_work(self) -> bool:
        return bool(self.waiting) or any(call.task for call in self.calls.values())

    def start_actors(self) -> None:
        if not self.waiting:
            return
        slots = self.cluster.slots() if self.has_started else self.cluster.free_slots()
        remote = self.ray.remote(**slots.options, max_concurrency=IN_HAND)(Extractor)
        for _ in range(min(slots.count - len(self.has_started), len(self.waiting))):
            actor = remote.remote(self.spec, self.hashes, self.cluster.settings.batch, slots.cpus)
            self.has_started[actor] = False
            self.calls[actor.ready.remote()] = _Call(actor, None)

    def hand_out(self) -> None:
        """Every actor gets a first shard before any gets a second, and one is kept for each that is still starting."""
        started = [actor for actor, has_started in self.has_started.items() if has_started]
        for already_in_hand in range(IN_HAND):
            kept_back = len(self.has_started) - len(started) if already_in_hand else 0
            for actor in started:
                in_hand = sum(call.actor is actor for call in self.calls.values())
                if in_hand == already_in_hand and len(self.waiting) > kept_back:
                    task = self.waiting.popleft()
                    self.calls[actor.encode.remote(task)] = _Call(actor, task)

    def collect(self) -> int:
        """Wait for one call to end, and give how many frames it encoded."""
        finished = self.cluster.wait(list(self.calls))
        call = self.calls.pop(finished)
        try:
            worker = self.ray.get(finished)
        except (self.ray.exceptions.RayActorError, self.ray.exceptions.OutOfMemoryError) as error:
            self._bury(call, error)
            return 0
        if call.task:
            self.workers[call.actor] = worker
            return len(call.task.plan.fresh)
        if call.actor in self.has_started:
            self.has_started[call.actor] = True
        return 0

    def stop(self) -> None:
        for actor in self.has_started:
            self.ray.kill(actor)

    def _bury(self, call: _Call, error: Exception) -> None:
        if call.task:
            self.waiting.append(call.task)
        if call.actor in self.has_started:  # its other call may have reported the death already
            del self.has_started[call.actor]
            self.ray.kill(call.actor)
            self.deaths += 1
            if self.deaths > SPARE_LIVES + len(self.has_started):
                raise WordsightError(f"extraction workers keep dying; is memory short? {error}") from None
