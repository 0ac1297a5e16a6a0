"""MinIO, Dask and Ray as real processes on loopback, for the cluster demo, the tests and the benchmarks."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import s3fs

from wordsight.pipelines.engines.embedded import private_ray

HOST = "127.0.0.1"
BIN = Path(sys.executable).parent


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def until(condition: Callable[[], object], seconds: float = 90) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(0.05)


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def kill_tree(process: subprocess.Popen) -> None:
    """Kill a process that was started here, and everything that it started."""
    if process.poll() is None:
        for member in [parent := psutil.Process(process.pid), *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


class Service:
    """A command that is ready when `ready` says so, given its log. It can be killed and started again."""

    def __init__(self, command: list, environment: dict[str, str], ready: Callable[[str], bool]) -> None:
        self.command, self.environment, self.ready = list(map(str, command)), environment, ready

    def start(self) -> "Service":
        with tempfile.NamedTemporaryFile() as log:
            self.process = subprocess.Popen(
                self.command, env=os.environ | self.environment | {"PYTHONUNBUFFERED": "1"}, stdout=log, stderr=log
            )
            try:
                until(lambda: self.process.poll() is not None or self.ready(Path(log.name).read_text()))
                self.log = Path(log.name).read_text()
                if self.process.poll() is not None:
                    raise RuntimeError(f"{self.command[0]} stopped:\n{self.log}")
            except BaseException:
                self.kill()
                raise
        return self

    def kill(self, *_: object) -> None:
        kill_tree(self.process)

    __enter__, __exit__ = start, kill


@dataclass(frozen=True)
class Cluster:
    environment: dict[str, str]  # what its clients need
    address: str
    members: list[Service | psutil.Process]  # each has `kill`


@contextmanager
def minio(folder: Path, bucket: str = "wordsight") -> Iterator[Cluster]:
    port, user, password = free_port(), "wordsight", secrets.token_hex(16)
    quiet = dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off")
    settings = quiet | {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "MINIO_SCANNER_SPEED": "slowest"}
    client = {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": user,
        "AWS_SECRET_ACCESS_KEY": password,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = ["minio", "server", folder, "--address", f"{HOST}:{port}"]
    with Service(command, settings, lambda log: "API:" in log) as server:
        fs = s3fs.S3FileSystem(key=user, secret=password, endpoint_url=client["AWS_ENDPOINT_URL"])
        fs.makedirs(bucket, exist_ok=True)
        yield Cluster(client, f"s3://{bucket}", [server])


@contextmanager
def dask(environment: dict[str, str], workers: int = 2) -> Iterator[Cluster]:
    """The members are the workers."""
    port = free_port()
    common = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
    address = f"tcp://{HOST}:{port}"
    with ExitStack() as stack:
        stack.enter_context(
            Service([BIN / "dask", "scheduler", "--port", port, *common], environment, lambda _: listening(port))
        )
        command = [BIN / "dask", "worker", address, "--nthreads", 1, "--no-nanny", *common]
        members = [
            stack.enter_context(Service(command, environment, lambda log: "Registered to" in log))
            for _ in range(workers)
        ]
        yield Cluster({}, address, members)


@contextmanager
def ray(
    environment: dict[str, str], gpus: int = 0, cpus: tuple[int, int] = (1, 1), check_gpus: bool = False
) -> Iterator[Cluster]:
    """A head, and a second node whose process is the one member.

    Each declares `gpus`, which need not exist: without `check_gpus`, workers do not test the GPU that they are given.
    """
    port, dashboard = free_port(), free_port()
    # Sockets need short paths.
    with private_ray() as private, tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        head = {"gcs_server_port": port, "include_dashboard": True, "dashboard_host": HOST, "dashboard_port": dashboard}
        nodes = [
            {"num_cpus": count, "num_gpus": gpus, "object_store_memory": 10**9, "temp_dir": folder} | own
            for count, own in zip(cpus, (head, {}), strict=True)
        ]
        for node in nodes:
            node["dashboard_agent_listen_port"] = free_port()
        command = [sys.executable, Path(__file__).with_name("ray_nodes.py"), json.dumps(nodes)]
        # Without this file, which `ray start` writes, a job joins whichever cluster it finds on the machine.
        Path(folder, "ray_current_cluster").write_text(f"{HOST}:{port}")
        settings = environment | private | {"PATH": f"{BIN}:{os.environ['PATH']}", "RAY_ADDRESS": f"{HOST}:{port}"}
        if gpus and not check_gpus:
            folders = [str(Path(__file__).with_name("declared_gpus")), os.environ.get("PYTHONPATH")]
            settings["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
        with Service(command, settings, lambda log: "raylet is " in log) as service:
            client = {name: value for name, value in private.items() if name != "HOME"}
            client["RAY_API_SERVER_ADDRESS"] = f"http://{HOST}:{dashboard}"
            yield Cluster(
                client, f"{HOST}:{port}", [psutil.Process(int(service.log.split("raylet is ")[1].split()[0]))]
            )
