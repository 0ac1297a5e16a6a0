"""Measuring, and the inputs that the benchmarks share."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import timeit
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil

from benchmarks import fullset
from infra import local
from wordsight.io import files

FOLDER = Path(os.environ.get("WORDSIGHT_BENCH_DIR", Path(tempfile.gettempdir(), "wordsight-bench")))


@dataclass
class Usage:
    seconds: float = 0
    peak_gb: float = 0


@contextmanager
def measured(pid: int | None = None) -> Iterator[Usage]:
    """Time, and the peak memory of a process and its descendants. Pages that they share count once."""
    usage, stop, root = Usage(), threading.Event(), psutil.Process(pid)

    def sample() -> None:
        total = 0
        with suppress(psutil.Error):
            for process in [root, *root.children(recursive=True)]:
                with suppress(psutil.Error):
                    total += 0 if process.name() == "minio" else process.memory_full_info().pss
        usage.peak_gb = max(usage.peak_gb, total / 1e9)

    def watch() -> None:
        while not stop.wait(2):
            sample()

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    try:
        yield usage
    finally:
        usage.seconds = time.perf_counter() - start
        stop.set()
        sample()


def command(*arguments: object) -> tuple[Usage, str]:
    """Run Python with these arguments, and give what it used and what it printed."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, stderr=log, text=True
        )
        with measured(process.pid) as usage:
            output = process.communicate()[0]
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{arguments} failed:\n{log.read()[-3000:]}")
    return usage, output


def wordsight(*arguments: object) -> tuple[Usage, dict]:
    usage, output = command("-m", "wordsight", *arguments, "--json")
    return usage, json.loads(output)


def best_of(count: int, function: Callable[[], object]) -> float:
    return min(timeit.repeat(function, number=1, repeat=count))


def matrix_rate(dtype: str = "float32") -> float:
    """The best FLOP/s that this machine's matrix product reaches."""
    import torch

    from wordsight.transforms.devices import inner

    a, b = (torch.randn(rows, 1024).to(getattr(torch, dtype)) for rows in (4096, 2048))
    return 2 * 4096 * 2048 * 1024 / best_of(10, lambda: inner(a, b))


def compare(work: str, ours: Usage, peer: float, limit: str) -> None:
    print(
        f"{work}\n    ours {ours.seconds:.2f} s, peer {peer:.2f} s: {peer / ours.seconds:.1f}x. "
        f"Peak {ours.peak_gb:.2f} GB. {limit}",
        flush=True,
    )


class Bench(ExitStack):
    """Generated sets are kept in WORDSIGHT_BENCH_DIR from one run to the next; stores are not."""

    def __init__(self) -> None:
        super().__init__()
        if "WORDSIGHT_TEST_DATA" not in os.environ:
            sys.exit("Set WORDSIGHT_TEST_DATA to the folder of real data; docs/development.md describes it.")
        self.data = Path(os.environ["WORDSIGHT_TEST_DATA"]).resolve()
        self.descriptions = self.data / "uw/UW_document_per_instance_english.conf"
        self.folder = FOLDER
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        self.folder.mkdir(exist_ok=True)

    @cached_property
    def bucket(self) -> str:
        storage = self.enter_context(local.minio(self.folder / "minio"))
        os.environ.update(storage.environment)
        return storage.address

    def frames(self, count: int, first: int = 0) -> Path:
        return fullset.generate(self.data, self.folder / f"frames-{first}-{count}", count, first)

    def uploaded(self, path: Path) -> str:
        uri = f"{self.bucket}/{path.name}"
        if not files.exists(marker := f"{self.bucket}/uploaded/{path.name}"):
            fs, target = files.locate(uri)
            fs.put(f"{path}/" if path.is_dir() else str(path), target, recursive=path.is_dir(), batch_size=32)
            fs.pipe_file(marker, b"")
        return uri

    def store(self, on_minio: bool = False) -> str:
        if not on_minio:
            return self.enter_context(tempfile.TemporaryDirectory(dir=self.folder))
        fs, path = files.locate(uri := f"{self.bucket}/store-{uuid.uuid4().hex[:8]}")
        self.callback(lambda: fs.exists(path) and fs.rm(path, recursive=True))
        return uri

    def stage(self, name: str, images: object, store: str, *options: object) -> tuple[Usage, dict]:
        """With the `fast` preset, which the speed peers match, unless `options` name another."""
        inputs = ["--images", images, "--descriptions", self.descriptions]
        return wordsight(name, *inputs, "--store", store, "--preset=fast", *options)
