import pytest

from wordsight.pipelines.engines.slots import Node, Slots, divide, share_gpus
from wordsight.schemas.config import EngineConfig


@pytest.mark.parametrize(
    ("nodes", "settings", "expected"),
    [
        ([Node(4, 0)], {}, Slots(count=4, cpus=1, gpus=0, most_cpus=4)),
        ([Node(16, 0), Node(5, 0)], {}, Slots(count=10, cpus=2, gpus=0, most_cpus=16)),
        ([Node(64, 0)], {}, Slots(count=16, cpus=4, gpus=0, most_cpus=64)),
        ([Node(8, 0), Node(8, 0)], {"workers": 1}, Slots(count=1, cpus=8, gpus=0, most_cpus=8)),
        ([Node(16, 4), Node(8, 1)], {}, Slots(count=5, cpus=4, gpus=1, most_cpus=4)),
        ([Node(16, 4)], {"gpus": 2}, Slots(count=2, cpus=4, gpus=1, most_cpus=4)),
        ([Node(4, 1)], {"gpus": 0}, Slots(count=4, cpus=1, gpus=0, most_cpus=4)),
    ],
)
def test_workers_follow_the_gpus_or_else_the_cores(nodes, settings, expected):
    assert divide(nodes, EngineConfig(**settings)) == expected


@pytest.mark.parametrize(
    ("node", "settings", "tasks", "gigabytes", "expected"),
    [
        (Node(16, 1), {}, 20, 1, (7, 2, 0.1428)),
        (Node(16, 1), {}, 20, 3, (2, 8, 0.5)),
        (Node(16, 1), {}, 20, 30, (1, 16, 1)),
        (Node(2, 1), {}, 20, 1, (2, 1, 0.5)),
        (Node(0, 1), {}, 20, 1, (1, 0, 1)),
        (Node(16, 1), {"workers": 1}, 20, 1, (1, 16, 1)),
        (Node(64, 8), {}, 20, 1, (16, 4, 0.5)),
        (Node(4, 0), {}, 20, 1, (4, 1, 0)),
    ],
)
def test_a_gpu_is_shared_as_far_as_memory_cores_and_tasks_allow(node, settings, tasks, gigabytes, expected):
    engine = EngineConfig(**settings)
    slots = share_gpus(divide([node], engine), engine, tasks, gigabytes * 10**9)
    assert (slots.count, slots.cpus, slots.gpus) == expected
