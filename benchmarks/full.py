"""All 41,877 generated frames, from MinIO to a published model; then later runs, and how costs grow with size."""

import os
import time
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from benchmarks import fullset, harness, latency
from wordsight.io import files
from wordsight.schemas.spec import EncoderSpec
from wordsight.store import weights
from wordsight.store.store import Store
from wordsight.transforms.encoders.exported import ExportedEncoder


def _bare_loop(store: str, hashes: dict[str, str], seconds: float) -> float:
    encoder = ExportedEncoder(EncoderSpec(), hashes, partial(weights.read, Store(store)), threads=1)
    images, start, frames = list(np.zeros((8, 112, 112, 3), np.uint8)), time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        frames += len(encoder.run("colour", images)) / 2
    return frames / (time.perf_counter() - start)


def bare_rate(store: str, hashes: dict[str, str]) -> float:
    """Frames a second through the same model at the same precision, on every core, from arrays in memory."""
    return sum(Parallel(-1)(delayed(_bare_loop)(store, hashes, 10) for _ in range(os.cpu_count())))


def show(title: str, usage: harness.Usage, record: dict) -> None:
    stages = ", ".join(f"{name} {s['seconds']:.1f} s ({s['computed']:,})" for name, s in record["stages"].items())
    print(f"{title}: {usage.seconds:.1f} s, peak {usage.peak_gb:.2f} GB. {stages}", flush=True)


def staged(bench: harness.Bench, count: int, store: str, stages: tuple[str, ...]) -> tuple[float, dict]:
    """One command for each stage, so that each has its own peak memory. Gives their total time and the last record."""
    total, images = 0.0, bench.uploaded(bench.frames(count))
    for stage in stages:
        usage, record = bench.stage(stage, images, store)
        own = record["stages"][stage]["seconds"]
        show(f"{count:,} loose frames, {stage} at {1000 * own / count:.2f} ms a frame", usage, record)
        total += own
        if stage == "extract":
            bare = bare_rate(store, record["weights"])
            print(f"    {count / own:.1f} frames a second; a bare loop does {bare:.1f}: {count / own / bare:.0%}")
    return total, record


def run(bench: harness.Bench) -> None:
    loose, store = bench.uploaded(bench.frames(fullset.FRAMES)), bench.store(on_minio=True)
    total, record = staged(bench, fullset.FRAMES, store, ("ingest", "extract", "train"))
    size = (report := bench.folder / "report.html").write_bytes(files.read(f"{store}/{record['report']}", 2**30))
    print(f"    Its report, {report}, is {size / 1e6:.1f} MB")
    usage, record = bench.stage("run", loose, store)
    show(f"Nothing changed, {usage.seconds / total:.1%} of the three stages' {total:.0f} s", usage, record)
    latency.run(bench, store)

    more, (fs, root) = bench.frames(fullset.FRAMES // 100, first=1000), files.locate(loose)
    added = {f"{root}/{path.relative_to(more)}": path.read_bytes() for path in more.glob("*/*/*")}
    try:
        fs.pipe(added)
        show("With 1% new frames, over all objects", *bench.stage("run", loose, store))
    finally:
        fs.rm(list(added))

    staged(bench, 4000, bench.store(on_minio=True), ("ingest", "extract"))
    archive = bench.uploaded(fullset.zipped(bench.frames(fullset.FRAMES)))
    zip_store = bench.store(on_minio=True)
    for title in ("From one zip", "From one zip, with nothing changed"):
        show(title, *bench.stage("ingest", archive, zip_store))
