"""A worker that is given a GPU uses it or fails. The GPUs here are only declared to Ray."""

import json
import os
import subprocess
import sys

import pytest
import torch

from infra import local
from tests.pipelines.test_faults import INPUT
from wordsight import WordsightError
from wordsight.transforms.devices import require_gpu
from wordsight.transforms.encoders.streams import Stream, bundle

without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine whose torch has no GPU")
MAP = """
import json, os
from wordsight.pipelines.engines.cluster import Cluster
from wordsight.schemas.config import EngineConfig

with Cluster(EngineConfig(workers=1)) as cluster:
    print(json.dumps(cluster.map("Asking", lambda _: os.getpid(), None, [(), ()])))
"""


def map_on(nodes):
    environment = os.environ | nodes.environment | {"RAY_ADDRESS": nodes.address}
    return subprocess.run([sys.executable, "-c", MAP], env=environment, capture_output=True, text=True, timeout=300)


@without_gpu
def test_a_torch_that_has_no_gpu_is_refused_with_a_way_out():
    with pytest.raises(WordsightError, match="cannot use .* Most likely .*engine.gpus=0"):
        require_gpu()


@pytest.mark.parametrize(
    ("symptom", "cause"),
    [
        ("Torch not compiled with CUDA enabled", "CPU build"),
        ("Found no NVIDIA driver on your system.", "LD_LIBRARY_PATH"),
        ("The NVIDIA driver on your system is too old (found version 12020).", "driver 580"),
        ("CUDA error: no kernel image is available for execution on the device\nFor debugging", "V100"),
    ],
)
def test_each_of_cudas_errors_gets_its_likely_cause(symptom, cause, monkeypatch):
    def start_cuda():
        raise RuntimeError(symptom)

    monkeypatch.setattr(torch.cuda, "_lazy_init", start_cuda)
    with pytest.raises(WordsightError, match=f"Most likely .*{cause}"):
        require_gpu()


def test_a_stream_in_training_takes_no_kernels_from_the_hub(dinov2):
    assert not Stream(bundle(dinov2)).train().network.use_kernels


@pytest.mark.slow
@without_gpu
def test_every_kind_of_worker_fails_on_a_gpu_that_torch_cannot_use(shapes, tmp_path):
    project = shapes.copy(tmp_path, INPUT)
    project.run(command="ingest")
    with local.ray({}, gpus=1, check_gpus=True) as nodes:

        def run(command, *options, status):
            return project.run(
                "--ray-address", nodes.address, *options, command=command, env=nodes.environment, status=status
            )

        actor = run("extract", status=1)
        run("extract", "--set=engine.gpus=0", status=0)
        trial = run("train", status=1)
        task = map_on(nodes)
    for result in (actor, trial):
        assert result.err.splitlines()[-1].startswith("wordsight: error: a worker on")
        assert "Most likely" in result.err and "Traceback" not in result.err
    assert "Trying settings" in trial.err
    assert task.returncode and "Most likely" in task.stderr


@pytest.mark.slow
def test_each_task_on_a_gpu_has_a_process_of_its_own():
    with local.ray({}, gpus=1, cpus=(0, 1)) as nodes:
        result = map_on(nodes)
    assert result.returncode == 0, result.stderr
    first, second = json.loads(result.stdout)
    assert first != second
