"""Ray actors that encode frames and write their own shards."""

import os
import threading
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from wordsight.io.progress import progress
from wordsight.pipelines.engines.cluster import Cluster
from wordsight.pipelines.engines.workers import prepare_worker
from wordsight.schemas.config import EncoderConfig
from wordsight.schemas.errors import WordsightError
from wordsight.store import tables, weights
from wordsight.store.store import Record, Store
from wordsight.store.vectors import from_vectors, to_vectors
from wordsight.transforms.images.pixels import decode

# Shards in hand at each actor, so that one is read or written while the other is computed.
IN_HAND = 2


@dataclass(frozen=True)
class FeatureTask:
    store: Store
    path: str
    frames_path: str
    frame_ids: list[str]
    pixels: list[str]  # each frame's hash
    kept: dict[str, list[tuple[int, int]]]  # by earlier shard: the row here, and the row there
    fresh: list[int]  # rows to encode


def write_features(task: FeatureTask, encoded: tuple[np.ndarray, np.ndarray] | None = None, width: int = 0) -> None:
    """Join the newly `encoded` rows to the kept ones. `width` is for a shard that has neither."""
    parts = [(task.fresh, *encoded)] if encoded else []
    for path, pairs in task.kept.items():
        here, there = map(list, zip(*pairs, strict=True))
        parts.append((here, *to_vectors(tables.read_shard(task.store, path).take(there))))
    vectors = np.zeros((len(task.frame_ids), parts[0][1].shape[1] if parts else width), np.float32)
    has_depth = np.zeros(len(vectors), bool)
    for rows, part_vectors, part_has_depth in parts:
        vectors[rows], has_depth[rows] = part_vectors, part_has_depth
    tables.write_shard(task.store, task.path, from_vectors(task.frame_ids, vectors, has_depth), task.pixels)


class Extractor:
    """Loads the model once, on the one GPU that Ray lets it see, or on its share of the cores."""

    def __init__(
        self, store: Store, settings: EncoderConfig, hashes: dict[str, str], batch: int | None, cpus: int
    ) -> None:
        self.store, self.settings, self.hashes, self.batch, self.cpus = (store, settings, hashes, batch, max(cpus, 1))
        self.encoder: Any = None
        self._loading = threading.Lock()

    def encode(self, task: FeatureTask) -> Record:
        """Gives where it ran."""
        prepare_worker(self.cpus)
        # Loading here rather than at the start lets a fault reach the driver as itself, not as a dead actor.
        with self._loading:
            if self.encoder is None:
                from wordsight.transforms.encoders.encoder import Encoder

                loaded = {name: weights.read(self.store, digest) for name, digest in self.hashes.items()}
                self.encoder = Encoder(self.settings, loaded, batch=self.batch)
        images = tables.to_rows(
            tables.read_shard(self.store, task.frames_path, ["colour", "depth", "mask"]).take(task.fresh)
        )
        decoders = self.cpus if self.encoder.device.type == "cuda" else 0
        write_features(task, self.encoder.encode_all(images, lambda row: decode(*row), decoders))
        import ray

        from wordsight.transforms.devices import device_name

        return {
            "node": ray.get_runtime_context().get_node_id()[:8],
            "pid": os.getpid(),
            "gpus": os.environ.get("CUDA_VISIBLE_DEVICES", ""),
            "device": self.encoder.device.type,
            "device_name": device_name(self.encoder.device),
            "precision": str(self.encoder.dtype).removeprefix("torch."),
        }


def encode_on_actors(
    cluster: Cluster, tasks: list[FeatureTask], settings: EncoderConfig, hashes: dict[str, str]
) -> list[Record]:
    """Run the tasks, and give where each actor ran. A dead actor's tasks go to the others, or to new ones."""
    ray, queue = cluster.ray, deque(tasks)
    actors: dict[Any, bool] = {}  # whether each has started; on a shared cluster, one may never
    running: dict[Any, tuple[Any, FeatureTask | None]] = {}
    places, deaths = {}, 0
    try:
        with progress("Encoding frames", sum(len(task.fresh) for task in tasks)) as advance:
            while queue or any(task for _, task in running.values()):
                if queue:
                    slots = cluster.slots() if actors else cluster.free_slots()
                    remote = ray.remote(**slots.options, max_concurrency=IN_HAND)(Extractor)
                    for _ in range(min(slots.count - len(actors), len(queue))):
                        actor = remote.remote(tasks[0].store, settings, hashes, cluster.settings.batch, slots.cpus)
                        actors[actor], running[actor.__ray_ready__.remote()] = False, (actor, None)
                for held in range(IN_HAND):
                    # A second shard is not taken from an actor that is still starting.
                    spare = list(actors.values()).count(False) if held else 0
                    for actor, started in actors.items():
                        in_hand = sum(owner is actor for owner, _ in running.values())
                        if started and len(queue) > spare and in_hand == held:
                            running[actor.encode.remote(queue[0])] = actor, queue[0]
                            queue.popleft()
                actor, task = running.pop(done := cluster.wait(list(running)))
                try:
                    result = ray.get(done)
                except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
                    queue.extend([task] if task else [])
                    if actors.pop(actor, None) is not None:
                        ray.kill(actor)
                        if (deaths := deaths + 1) > 3 + len(actors):
                            raise WordsightError(f"extraction workers keep dying; is memory short? {error}") from None
                else:
                    if task:
                        places[actor] = result
                        advance(len(task.fresh))
                    elif actor in actors:
                        actors[actor] = True
    finally:
        for actor in actors:
            ray.kill(actor)
    return list(places.values())
