"""Jobs on a remote runner. Beam's own job service takes them on loopback, and keeps them running without work."""

import base64
import bz2
import io
import logging
import os
import re
import shutil
import signal
import threading
import zlib
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pyarrow.parquet as pq
import pytest
from apache_beam.portability.api import beam_job_api_pb2
from apache_beam.runners.portability.local_job_service import BeamJob, LocalJobServicer

from infra import local
from tests.helpers import finish, save_image, start, write
from wordsight.io.redact import holds_credentials
from wordsight.pipelines.engines.beam import run_tasks
from wordsight.pipelines.ingest import shards
from wordsight.pipelines.ingest.sources import Listing
from wordsight.schemas.config import EngineConfig, InputConfig
from wordsight.store.building import Draft
from wordsight.store.store import Store

FOLDER = "tables/frames/test"
JobState = beam_job_api_pb2.JobState


class Service(LocalJobServicer):
    """`on_run` is called with each job while the driver waits for its id."""

    def __init__(self):
        service, self.jobs, self.requests = self, [], []
        self.on_run = lambda job: job.set_state(JobState.DONE)

        class Job(BeamJob):
            def run(self):
                self.set_state(JobState.RUNNING)
                service.on_run(self)
                service.jobs.append(self)

        super().__init__(beam_job_type=Job)
        endpoint = f"--job_endpoint={local.HOST}:{self.start_grpc_server()}"
        self.options = ("--runner=PortableRunner", endpoint, "--sdk_location=container")

    def get_service_address(self):
        return local.HOST

    def Prepare(self, request, context=None, timeout=None):
        self.requests.append(request.SerializeToString())
        return super().Prepare(request, context, timeout)


@pytest.fixture
def service():
    running = Service()
    yield running
    running.stop(0)


def unpacked(data):
    """The bytes, and all that lies in them as base64, zlib or bzip2, to any depth."""
    inner = []
    for found in re.finditer(rb"[A-Za-z0-9+/]{60,}={0,2}", data):
        for skipped in range(4):  # a length before the text can look like a part of it
            text = found[0][skipped:].rstrip(b"=")
            inner.append(base64.b64decode(text[: len(text) // 4 * 4] if len(text) % 4 == 1 else text + b"=="))
    for magic, decompressor in ((rb"\x78[\x01\x5e\x9c\xda]", zlib.decompressobj), (rb"BZh", bz2.BZ2Decompressor)):
        for found in re.finditer(magic, data):
            with suppress(zlib.error, OSError):
                inner.append(decompressor().decompress(data[found.start() :]))
    return data + b"".join(map(unpacked, inner))


def planned(store, images):
    return shards.plan_frames(Draft(store, FOLDER), FOLDER, Listing(images).inventory(store), InputConfig())


def frames_written(store):
    return sum(pq.read_table(io.BytesIO(store.read(f"{FOLDER}/{name}"))).num_rows for name in store.list(FOLDER))


@pytest.fixture
def keyed(minio, bucket, tmp_path):
    """A folder on S3, with its keys in the URI, that holds an image and two manifests of it."""
    root = bucket.replace("://", f"://wordsight:{minio.environment['AWS_SECRET_ACCESS_KEY']}@")
    save_image(tmp_path / "a.png")
    write(f"{bucket}/images/mug/mug_1/telltale.png", (tmp_path / "a.png").read_bytes())
    write(f"{bucket}/relative.csv", b"image,object\nimages/mug/mug_1/telltale.png,mug")
    write(f"{bucket}/absolute.csv", f"image,object\n{root}/images/mug/mug_1/telltale.png,mug".encode())
    return root


@pytest.mark.parametrize("images", ["images", "relative.csv", "absolute.csv"])
def test_the_graph_holds_no_s3_key_and_its_tasks_run_on_a_workers_own(images, keyed, service, minio, caplog):
    store, secret = Store(f"{keyed}/store"), minio.environment["AWS_SECRET_ACCESS_KEY"].encode()
    [task] = planned(store, f"{keyed}/{images}")
    with caplog.at_level(logging.INFO, "wordsight"):
        run_tasks(store, [task], EngineConfig(beam_options=service.options))
    graph = unpacked(service.requests[0])
    assert b"telltale.png" in graph and b"telltale.png" not in service.requests[0]  # so the parcels were opened
    assert secret in unpacked(task.packed) and secret not in graph and b"wordsight:" not in graph
    assert f"Started the Beam job {service.jobs[0]._job_id}" in caplog.text
    task.without_credentials().run()
    assert frames_written(store) == 1


@pytest.mark.parametrize("options", [(), ("--job_name=x",), ("--runner=FnApiRunner",)])
def test_a_runner_on_this_machine_uses_the_keys_in_the_uri(options, keyed, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    store = Store(f"{keyed}/store")
    run_tasks(store, planned(store, f"{keyed}/images"), EngineConfig(beam_options=options))
    assert frames_written(store) == 1


def test_a_signed_url_is_read_by_the_driver_and_never_sent(service, tmp_path):
    save_image(tmp_path / "set/mug/mug_1/a.png")
    shutil.make_archive(tmp_path / "set", "gztar", tmp_path, "set")
    with ThreadingHTTPServer((local.HOST, 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        store = Store(tmp_path / "store")
        tasks = planned(store, f"http://{local.HOST}:{server.server_port}/set.tar.gz?X-Amz-Signature=0123456789")
        run_tasks(store, tasks, EngineConfig(beam_options=service.options))
        server.shutdown()
    assert frames_written(store) == 1 and not service.requests


@pytest.mark.parametrize(
    ("uri", "expected"),
    [
        ("https://host/a.png?sig=a/b", True),
        ("https://token@host/a.png", True),
        ("sftp://me:password@host/a.png", True),
        ("simplecache::s3://KEY:SECRET@bucket/a.png", True),
        ("abfs://container@account.example/a.png", False),
        ("s3://bucket/me@home/a.png", False),
        ("/data/why?a=b.png", False),
    ],
)
def test_credentials_are_told_from_names(uri, expected):
    assert holds_credentials(uri) == expected


def test_a_signal_during_submission_cancels_the_job(service, tmp_path):
    save_image(tmp_path / "set/mug/mug_1/a.png")
    store, handler = Store(tmp_path / "store"), signal.getsignal(signal.SIGINT)
    service.on_run = lambda job: os.kill(os.getpid(), signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        run_tasks(store, planned(store, str(tmp_path / "set")), EngineConfig(beam_options=service.options))
    assert service.jobs[0].state == JobState.CANCELLED and signal.getsignal(signal.SIGINT) is handler


def test_sigterm_cancels_the_running_job_whose_id_was_printed(service, shapes, tmp_path):
    service.on_run = lambda job: None
    options = [f"--beam-option={option}" for option in service.options]
    process = start("ingest", *shapes.options, "--store", tmp_path / "store", *options)
    started = next(line for line in process.stderr if "Started the Beam job" in line)
    process.terminate()
    finish(process, status=143)
    [job] = service.jobs
    assert job._job_id in started and job.state == JobState.CANCELLED


def test_dask_workers_read_with_their_own_keys_and_the_jobs_key_is_printed(keyed, caplog):
    store = Store(f"{keyed}/store")
    with local.dask({}, workers=1) as dask, caplog.at_level(logging.INFO, "wordsight"):
        options = ("--runner=DaskRunner", f"--dask_client_address={dask.address}")
        run_tasks(store, planned(store, f"{keyed}/images"), EngineConfig(beam_options=options))
    assert frames_written(store) == 1 and re.search(r"Started the Beam job \S*[0-9a-f]{16}", caplog.text)
