"""How a cluster's CPUs and GPUs are divided among workers."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from wordsight.schemas.config import EngineConfig

# Workers that share a GPU need no more of its memory than this in all, which even a small one has.
SHARED_GPU_BYTES = 7_000_000_000
GPU_PARTS = 10_000  # Ray counts nothing finer


class Node(NamedTuple):
    cpus: int
    gpus: int


@dataclass(frozen=True)
class Slots:
    """Room for `count` workers: one for each GPU, or else as many as suit the cores."""

    count: int
    cpus: int  # for each worker
    gpus: float  # for each worker: 0, 1, or a part of one
    most_cpus: int  # that a worker could have if it ran alone

    @property
    def options(self) -> dict[str, float]:
        """One worker's share, as Ray takes it."""
        return {"num_cpus": self.cpus, "num_gpus": self.gpus}


def divide(nodes: list[Node], settings: EngineConfig) -> Slots:
    """Use the GPUs if there are any and `engine.gpus` allows it, with at most `engine.workers` workers."""
    gpus = sum(node.gpus for node in nodes)
    if settings.gpus is not None:
        gpus = min(gpus, settings.gpus)
    if gpus:
        cpus_each = min(node.cpus // node.gpus for node in nodes if node.gpus)
        return Slots(count=_limited(gpus, settings.workers), cpus=cpus_each, gpus=1, most_cpus=cpus_each)

    largest_node = max(node.cpus for node in nodes)
    if settings.workers:
        even_share = max(1, sum(node.cpus for node in nodes) // settings.workers)
        cpus_each = min(even_share, largest_node)
    else:
        cpus_each = _usual_cpus(largest_node)
    count = sum(node.cpus // cpus_each for node in nodes)
    return Slots(count=_limited(count, settings.workers), cpus=cpus_each, gpus=0, most_cpus=largest_node)


def share_gpus(slots: Slots, settings: EngineConfig, tasks: int, bytes_each: int) -> Slots:
    """Several workers on each GPU, for work too small to fill one: as many as its memory, cores and tasks allow."""
    if not slots.gpus:
        return slots
    wanted = _limited(tasks, settings.workers) // slots.count
    sharers = max(1, min(wanted, slots.cpus, SHARED_GPU_BYTES // bytes_each))
    part = (GPU_PARTS // sharers) / GPU_PARTS
    return replace(slots, count=slots.count * sharers, cpus=slots.cpus // sharers, gpus=part)


def _limited(count: int, limit: int | None) -> int:
    return min(count, limit) if limit else count


def _usual_cpus(node_cpus: int) -> int:
    """One thread a worker computes fastest, but each worker holds a model, so large machines get fewer workers."""
    if node_cpus > 16:
        return 4
    if node_cpus > 4:
        return 2
    return 1
