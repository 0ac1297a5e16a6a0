"""A worker that is given a GPU uses it or fails. The GPUs here are only declared to Ray."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from infra import local
from tests.helpers import ROOT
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
TUNE = """
import json, os, sys
from tests.helpers import generated, settings
from wordsight.pipelines.engines.cluster import Cluster
from wordsight.pipelines.job import Job
from wordsight.pipelines.train import tune
from wordsight.store.store import Store

folder, workers = sys.argv[1:]


class Reporter(tune.Validator):
    def score(self, *task):
        import ray

        share = ray.get_runtime_context().get_assigned_resources()["GPU"]
        with open(f"{folder}/{workers}.log", "a") as log:
            print(share, os.environ["CUDA_VISIBLE_DEVICES"], file=log)
        return super().score(*task)


tune.Validator = Reporter
engine = f"engine.workers={workers}", "engine.gpus=1"
data = generated(settings("train.C=[2, 8]", "train.statistics_weight=0.3", *engine))
with Cluster(data.config.engine) as cluster:
    job = Job("train", data.config, Store.open(f"{folder}/store-{workers}"), cluster)
    [trials], _ = tune.run_trials(job, data, "key", repeats=1)
print(json.dumps([trial.loss for trial in trials]))
"""


def run_on(nodes, script, *arguments):
    environment = os.environ | nodes.environment | {"RAY_ADDRESS": nodes.address}
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True, timeout=300)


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
        task = run_on(nodes, MAP)
    for result in (actor, trial):
        assert result.err.splitlines()[-1].startswith("wordsight: error: a worker on")
        assert "Most likely" in result.err and "Traceback" not in result.err
    assert "Trying settings" in trial.err
    assert task.returncode and "Most likely" in task.stderr


@pytest.mark.slow
def test_each_task_on_a_gpu_has_a_process_of_its_own():
    with local.ray({}, gpus=1, cpus=(0, 1)) as nodes:
        result = run_on(nodes, MAP)
    assert result.returncode == 0, result.stderr
    first, second = json.loads(result.stdout)
    assert first != second


@pytest.mark.slow
def test_trials_share_a_gpu_and_score_as_they_do_one_at_a_time(tmp_path):
    with local.ray({}, gpus=1, cpus=(2, 2)) as nodes:
        alone, sharing = (run_on(nodes, TUNE, tmp_path, workers) for workers in (1, 2))
    assert alone.returncode == sharing.returncode == 0, alone.stderr + sharing.stderr
    given = [set((tmp_path / f"{workers}.log").read_text().splitlines()) for workers in (1, 2)]
    assert given == [{"1.0 0"}, {"0.5 0"}]
    np.testing.assert_allclose(json.loads(sharing.stdout), json.loads(alone.stdout), rtol=1e-5)
