"""All 41,877 generated frames, from MinIO to a published model; then later runs, and how costs grow with size."""

import os
import time
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from benchmarks import fullset, harness, latency
from wordsight import files


def _bare_loop(seconds: float) -> float:
    import torch

    from wordsight.schemas.config import EncoderConfig
    from wordsight.store.weights import from_hub
    from wordsight.transforms.encoder import Encoder
    from wordsight.transforms.streams import bundle

    torch.set_num_threads(1)
    stream = Encoder(EncoderConfig(), {"pretrained": bundle(from_hub(EncoderConfig()))}).colour
    images, start, frames = torch.randint(256, (32, 112, 112, 3), dtype=torch.uint8), time.perf_counter(), 0
    with torch.inference_mode():
        while time.perf_counter() - start < seconds:
            frames += len(stream(images)) / 2
    return frames / (time.perf_counter() - start)


def bare_rate() -> float:
    """Frames a second through the same model at the same precision, on every core, from tensors in memory."""
    return sum(Parallel(-1)(delayed(_bare_loop)(30) for _ in range(os.cpu_count())))


def show(title: str, usage: harness.Usage, record: dict) -> None:
    stages = ", ".join(f"{name} {s['seconds']:.1f} s ({s['computed']:,})" for name, s in record["stages"].items())
    print(f"{title}: {usage.seconds:.1f} s, peak {usage.peak_gb:.2f} GB. {stages}", flush=True)


def wide_vocabulary(bench: harness.Bench, path: Path) -> Path:
    """Generated descriptions that bring the vocabulary past 5,000 words, each used for three objects."""
    rng, names = np.random.default_rng(0), fullset.object_names(bench.descriptions)
    path.write_text("".join(f"{name},word{word}x\n" * 2 for word in range(4000) for name in rng.choice(names, 3)))
    return path


def run(bench: harness.Bench) -> None:
    for count in (4000, fullset.FRAMES):
        archive, store = bench.uploaded(fullset.zipped(bench.frames(count))), bench.store(on_minio=True)
        total = 0.0
        for stage in ("ingest", "extract", "train"):
            usage, record = bench.stage(stage, archive, store)
            show(f"{count:,} frames in a zip, {stage}, {1000 * usage.seconds / count:.2f} ms a frame", usage, record)
            total += usage.seconds
            if stage == "extract":
                rate, bare = count / record["stages"]["extract"]["seconds"], bare_rate()
                print(f"    {rate:.1f} frames a second; a bare loop does {bare:.1f}: {rate / bare:.0%}")
    usage, record = bench.stage("run", archive, store)
    show(f"Nothing changed in the zip, {usage.seconds / total:.1%} of those three", usage, record)
    wide = wide_vocabulary(bench, Path(bench.store(), "wide.conf"))
    usage, record = bench.stage(
        "run",
        archive,
        store,
        "--descriptions",
        wide,
        "--set=train.C=8",
        "--set=train.statistics_weight=0.3",
        "--set=registry.max_drop=1",
    )
    show(f"{record['stages']['train']['words']:,} words, one setting", usage, record)

    loose, store = bench.uploaded(bench.frames(fullset.FRAMES)), bench.store(on_minio=True)
    first, record = bench.stage("run", loose, store)
    show("Loose files, the whole run", first, record)
    print(f"    Its report is {files.stat(store + '/' + record['report']).size / 1e6:.1f} MB")
    usage, record = bench.stage("run", loose, store)
    show(f"Nothing changed, {usage.seconds / first.seconds:.1%} of the first run", usage, record)
    latency.run(bench, store)

    more, (fs, root) = bench.frames(fullset.FRAMES // 100, first=1000), files.locate(loose)
    added = {f"{root}/{path.relative_to(more)}": path.read_bytes() for path in more.glob("*/*/*")}
    try:
        fs.pipe(added)
        show("With 1% new frames, over all objects", *bench.stage("run", loose, store))
    finally:
        fs.rm(list(added))
