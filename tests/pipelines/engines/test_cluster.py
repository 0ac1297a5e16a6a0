"""Dask, two Ray nodes and the Kubernetes manifests."""

import gzip
import json
import os
import re
import shlex
import subprocess
from importlib.metadata import version

import jsonschema
import pytest
import yaml

from infra import local
from tests.helpers import QUICK, ROOT, assert_same_tables, current, finish, program, published, read, start
from tests.pipelines.test_faults import INPUT, reach
from wordsight.store.store import Store


@pytest.fixture(scope="module")
def manifests():
    built = subprocess.check_output([program("kustomize"), "build", ROOT / "infra/k8s"])
    return {(document["kind"], document["metadata"]["name"]): document for document in yaml.safe_load_all(built)}


def strict_schema(data, name):
    """Kubernetes drops a field that it does not know; here that is an error."""

    def close(schema):
        if "properties" in schema and "additionalProperties" not in schema:
            schema["additionalProperties"] = False
        for child in filter(None, [*schema.get("properties", {}).values(), schema.get("items")]):
            close(child)
        return schema

    definition = yaml.load(gzip.decompress((data / f"kuberay/ray.io_{name}.yaml.gz").read_bytes()), yaml.CSafeLoader)
    return close(next(v for v in definition["spec"]["versions"] if v["name"] == "v1")["schema"]["openAPIV3Schema"])


def test_the_manifests_meet_kuberays_definitions(manifests, data):
    job, schema = manifests["RayJob", "wordsight"], strict_schema(data, "rayjobs")
    jsonschema.validate(job, schema)
    assert job["spec"]["rayClusterSpec"]["rayVersion"] == version("ray")
    with pytest.raises(jsonschema.ValidationError, match="replica"):
        jsonschema.validate(json.loads(json.dumps(job).replace('"replicas"', '"replica"')), schema)


def test_missed_nights_are_skipped_and_scheduled_runs_cannot_overlap(manifests):
    schedule, job = manifests["CronJob", "wordsight"]["spec"], manifests["RayJob", "wordsight"]["spec"]
    starter = schedule["jobTemplate"]["spec"]
    assert "RayCronJob" not in {kind for kind, _ in manifests}
    assert schedule["concurrencyPolicy"] == "Forbid"
    assert job["suspend"] and job["shutdownAfterJobFinishes"]  # KubeRay refuses the first without the second
    assert job["preRunningDeadlineSeconds"] < job["activeDeadlineSeconds"] < starter["activeDeadlineSeconds"]
    assert schedule["startingDeadlineSeconds"] + starter["activeDeadlineSeconds"] < 24 * 3600
    script = manifests["ConfigMap", "wordsight-scheduler"]["data"]["start-run.sh"]
    subprocess.run(["sh", "-n"], input=script, text=True, check=True)
    assert script.index("--cascade=foreground") < script.index("kubectl create")


def test_every_pod_is_restricted_and_only_rays_nodes_hold_the_storage_secret(manifests):
    job = manifests["RayJob", "wordsight"]["spec"]
    groups = [job["rayClusterSpec"]["headGroupSpec"], *job["rayClusterSpec"]["workerGroupSpecs"]]
    nodes = [group["template"]["spec"] for group in groups]
    submitter = job["submitterPodTemplate"]["spec"]
    starter = manifests["CronJob", "wordsight"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    for pod in (*nodes, submitter, starter):
        [container] = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        assert container["securityContext"] == {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        assert ":" in container["image"]  # kustomize has replaced the placeholder
        assert ({"secretRef": {"name": "wordsight-storage"}} in container.get("envFrom", [])) == (pod in nodes)
    assert submitter["restartPolicy"] == "Never"  # a Job refuses the default


def test_the_image_finds_gkes_driver_and_matches_the_pinned_beam():
    dockerfile = (ROOT / "infra/Dockerfile").read_text()
    assert "LD_LIBRARY_PATH=/usr/local/nvidia/lib64" in dockerfile.rpartition("\nFROM ")[2]
    cuda = re.search(r"^cuda-toolkit==(\d+)\.(\d+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    assert f"\nARG TORCH=cu{cuda[1]}{cuda[2]}\n" in dockerfile  # a build that the pinned torch has
    assert f"FROM python:{(ROOT / '.python-version').read_text().strip()}-slim " in dockerfile
    python, beam = re.search(r"FROM python:([\d.]+)", dockerfile)[1], version("apache-beam")
    assert f"apache/beam_python{python}_sdk:{beam} " in dockerfile and f"apache-beam[gcp]=={beam}'" in dockerfile


@pytest.mark.slow
def test_the_manifests_own_command_runs_as_a_ray_job_with_one_actor_on_each_gpu(manifests, tiny, bucket):
    project = tiny.copy(bucket, INPUT)
    places = (f"{bucket}/descriptions.csv", f"{bucket}/images", project.store)
    settings = dict(zip(sorted(manifests["ConfigMap", "wordsight"]["data"]), places, strict=True))
    entry = shlex.split(manifests["RayJob", "wordsight"]["spec"]["entrypoint"])
    with local.ray(settings, gpus=1) as cluster:
        command = [local.BIN / "ray", "job", "submit", "--", *entry, *QUICK, *project.settings]
        job = subprocess.run(command, env=os.environ | cluster.environment, capture_output=True, text=True, timeout=600)
    assert job.returncode == 0, job.stdout + job.stderr
    workers = json.loads(read(f"{project.store}/runs/{current(project.store)['run']}.json"))["stages"]["extract"][
        "workers"
    ]
    assert len({worker["node"] for worker in workers}) == 2 and [worker["gpus"] for worker in workers] == ["0", "0"]
    assert all(worker["device"] == "cpu" and worker["device_name"] for worker in workers)
    assert_same_tables(published(project.store, ["frames", "features"]), published(tiny.store))


@pytest.mark.slow
def test_each_actor_sees_only_its_own_gpu(shapes, bucket):
    project = shapes.copy(bucket, INPUT)
    project.run(command="ingest")
    with local.ray({}, gpus=2, cpus=(2, 2)) as cluster:
        options = {"command": "extract", "env": cluster.environment}
        greedy = project.run(
            "--ray-address", cluster.address, "--set=engine.gpus=5", "--set=engine.wait_seconds=2", status=1, **options
        )
        workers = project.run("--ray-address", cluster.address, **options).json["stages"]["extract"]["workers"]
    assert "asks for 5 GPUs, but the Ray cluster has 4" in greedy.err
    assert len({(worker["node"], worker["gpus"]) for worker in workers}) == 4
    assert sorted(worker["gpus"] for worker in workers) == ["0", "0", "1", "1"]


@pytest.mark.slow
@pytest.mark.parametrize("milestone", ["tables/features*", "work"])
def test_losing_a_dask_worker_and_a_ray_node_changes_no_table(tiny, place, milestone):
    project = tiny.copy(place, INPUT)
    with local.dask({}) as dask, local.ray({}) as nodes:
        engines = ["--beam-option=--runner=DaskRunner", f"--beam-option=--dask_client_address={dask.address}"]
        process = start("run", *project.options, *engines, "--ray-address", nodes.address, env=nodes.environment)
        reach(process, project.store, "tables/frames*")
        dask.members[0].kill()
        reach(process, project.store, milestone)
        nodes.members[0].kill()
        assert not Store(project.store).list("models")
        finish(process)
    assert_same_tables(published(project.store), published(tiny.store))


@pytest.mark.slow
def test_the_cluster_demo_runs():
    program("minio")
    output = subprocess.check_output([local.BIN / "python", "-m", "infra.cluster_demo"], cwd=ROOT, text=True)
    assert "Published v1" in output and "Best fit: ball_1" in output


@pytest.mark.slow
def test_overlapping_runs_share_a_cluster_and_a_cluster_with_no_room_is_an_error(tiny, tmp_path):
    projects = [tiny.copy(tmp_path / name, INPUT) for name in "abc"]
    with local.ray({}) as nodes:
        options = ["--ray-address", nodes.address, "--set=engine.wait_seconds=300"]
        for process in [start("run", *project.options, *options, env=nodes.environment) for project in projects[:2]]:
            finish(process)
        hog = "import ray, time; ray.init(); ray.util.placement_group([{'CPU': 1}] * 2).wait(60)"
        hog += "; print('held'); time.sleep(200)"
        with local.Service(
            [local.BIN / "python", "-c", hog],
            nodes.environment | {"RAY_ADDRESS": nodes.address},
            lambda log: "held" in log,
        ):
            result = projects[2].run(*options, "--set=engine.wait_seconds=3", env=nodes.environment, status=1)
    assert "other jobs hold the Ray cluster" in result.err
    assert_same_tables(published(projects[0].store), published(projects[1].store))
