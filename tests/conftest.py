import os
import shutil
import signal
import uuid
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from infra import local
from tests.helpers import FAST, Project, cli, cli_here, needs, program
from wordsight.datasets.demo import write_scene, write_set, write_table

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell starts a background job with SIGINT ignored, and some tests interrupt themselves.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def data():
    return Path(needs(os.environ.get("WORDSIGHT_TEST_DATA"), "the real data, in WORDSIGHT_TEST_DATA")).resolve()


@pytest.fixture
def gensim():
    needs(find_spec("gensim"), "gensim, from `make paper`")


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    program("minio")
    with local.minio(tmp_path_factory.mktemp("minio")) as storage, pytest.MonkeyPatch.context() as patch:
        for name, value in storage.environment.items():
            patch.setenv(name, value)
        yield storage


@pytest.fixture
def bucket(minio):
    return f"{minio.address}/{uuid.uuid4().hex}"


@pytest.fixture(params=["disk", "minio"])
def place(request, tmp_path):
    """An empty folder on each kind of storage."""
    return str(tmp_path / "place") if request.param == "disk" else request.getfixturevalue("bucket")


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """The demo's generated set, with no store. Tests copy it before they change it."""
    folder = tmp_path_factory.mktemp("shapes")
    write_set(folder)
    write_scene(folder)
    return Project(str(folder))


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    """The folder of the demo's table scene. Tests copy it before they change it."""
    return write_table(tmp_path_factory.mktemp("table")).parent


@pytest.fixture(scope="session")
def trained(shapes, dinov2, tmp_path_factory):
    """The generated set after one clean, embedded run, with the weights already cached."""
    project = shapes.copy(tmp_path_factory.mktemp("trained"), ["images", "descriptions.csv"])
    project.first = project.run()
    return project


@pytest.fixture(scope="session")
def dinov2():
    from wordsight.schemas.config import EncoderConfig
    from wordsight.store.weights import from_hub

    return from_hub(EncoderConfig().model)


@pytest.fixture(scope="session")
def uw(data, shared_ray, tmp_path_factory):
    """A store of the real UW sample. Tests copy it before they change it."""
    said, store = data / "uw/UW_document_per_instance_english.conf", tmp_path_factory.mktemp("uw")
    cli_here("run", "--images", data / "uw/rgbd-dataset", "--descriptions", said, "--store", store, FAST)
    return store


@pytest.fixture(scope="session")
def umbc(data, shared_ray, tmp_path_factory):
    """A store of the real UMBC set. Tests copy it before they change it."""
    said, store = data / "umbc/english_raw.conf", tmp_path_factory.mktemp("umbc")
    cli_here("run", "--images", data / "umbc/images", "--descriptions", said, "--store", store, FAST)
    return store


def run_demo(folder, *options):
    output = cli("demo", *options, cwd=folder).out
    assert "are generated" in output and "Best fit: wordsight-demo/scene/small_red_ball_crop.png\n" in output
    # The objects are numbered from the left, where the red ball is.
    assert output.endswith("found (object 0): I have found it.\nWrote wordsight-demo/answer.png.\n")
    return folder


@pytest.fixture(scope="session")
def after_demo(tmp_path_factory):
    """A folder in which `wordsight demo` has run with the small encoder."""
    return run_demo(tmp_path_factory.mktemp("docs"), FAST)


@pytest.fixture(scope="session")
def after_default_demo(tmp_path_factory):
    return run_demo(tmp_path_factory.mktemp("docs"))


@pytest.fixture(scope="session")
def shared_ray(request):
    """One Ray for all the runs that `cli_here` makes. Its workers must inherit MinIO's settings."""
    from wordsight.pipelines.engines.cluster import Cluster
    from wordsight.schemas.config import EngineConfig

    if shutil.which("minio"):
        request.getfixturevalue("minio")
    with Cluster(EngineConfig()) as cluster:
        yield cluster.ray


@pytest.fixture(scope="session")
def tiny(shapes, shared_ray, tmp_path_factory):
    """`trained` with a tiny seeded network, for tests of what a run does rather than of what it learns."""
    from tests.networks import alexnet

    alexnet(network := tmp_path_factory.mktemp("network") / "net.safetensors", (16,) * 5, 32, grouped=False)
    settings = (f"--set=encoder.model={network}", "--set=encoder.size=67", "--set=encoder.precision=float32")
    project = Project(shapes.root, settings).copy(tmp_path_factory.mktemp("tiny"), ["images", "descriptions.csv"])
    project.run_here()
    return project
