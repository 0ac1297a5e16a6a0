import pytest

from wordsight.pipelines.engines.slots import Node, Slots, divide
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
