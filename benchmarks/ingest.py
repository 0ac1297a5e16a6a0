"""Ingest of loose files from MinIO, beside the released code and a bare download; and a million descriptions' memory.

WORDSIGHT_BENCH_FRAMES sets the number of frames, and WORDSIGHT_BENCH_DESCRIPTIONS that of descriptions.
"""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import chain, cycle, islice
from pathlib import Path

import psutil
from joblib import Parallel, delayed

from benchmarks import fullset, harness, released
from wordsight.io import files

FRAMES = int(os.environ.get("WORDSIGHT_BENCH_FRAMES", fullset.FRAMES))
DESCRIPTIONS = int(os.environ.get("WORDSIGHT_BENCH_DESCRIPTIONS", 1_000_000))
FILES_AT_ONCE = 2048
REPEATS = 4


def _download(uri: str, paths: list[str]) -> None:
    for start in range(0, len(paths), FILES_AT_ONCE):
        files.read_many(uri, paths[start : start + FILES_AT_ONCE])


def download(uri: str) -> tuple[float, int]:
    """The seconds taken to list the files and fetch them, 32 at a time on every core, and their number."""
    with harness.measured() as usage:
        paths, cores = sorted(files.walk(uri, large=True)), os.cpu_count()
        Parallel(cores)(delayed(_download)(uri, paths[core::cores]) for core in range(cores))
    return usage.seconds, len(paths)


def loose_files(bench: harness.Bench) -> None:
    uri = bench.uploaded(bench.frames(FRAMES))
    download(uri)  # all then find the files in the server's cache
    floor, count = download(uri)
    ingest = ["ingest", "--images", uri, "--descriptions", bench.descriptions, "--store"]
    our_store, released_store = bench.store(on_minio=True), bench.store(on_minio=True)

    def both() -> tuple[harness.Usage, float]:
        return harness.wordsight(*ingest, our_store)[0], released.wordsight(*ingest, released_store)[0].seconds

    ours, peer = both()
    limit = f"Only downloading takes {floor:.1f} s; ours is {ours.seconds / floor:.2f}x that."
    harness.compare(
        f"Ingest of {FRAMES:,} frames, {count:,} files on MinIO. Peer: the released code", ours, peer, limit
    )

    # The first listings after an ingest can wait on the server's disk, which would count against whichever went first.
    our_runs, peer_runs = zip(*(both() for _ in range(REPEATS)), strict=True)
    fastest = min(our_runs, key=lambda usage: usage.seconds)
    times = f"Ours took {[round(usage.seconds) for usage in our_runs]} s, and the peer {list(map(round, peer_runs))} s."
    harness.compare(f"The same with nothing new, best of {REPEATS} in turn", fastest, min(peer_runs), times)


def _generated(real: Path) -> Iterator[tuple[str, str]]:
    """The real ids and texts over and over, each text made distinct."""
    lines = [line.partition(",") for line in real.read_text().splitlines()]
    for number, (key, _, text) in enumerate(islice(cycle(lines), DESCRIPTIONS)):
        yield key, f"{text} {number}"


def _peak_bytes(images: Path, descriptions: Path, store: str) -> int:
    """The most memory that ingest holds. `harness.measured` looks too seldom to catch a short peak."""
    arguments = ["ingest", "--images", images, "--descriptions", descriptions, "--store", store]
    process = psutil.Popen([sys.executable, "-m", "wordsight", *map(str, arguments)], stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"{arguments} failed")
    return peak


def many_descriptions(bench: harness.Bench) -> None:
    images, store, folder = (
        bench.frames(len(fullset.object_names(bench.descriptions))),
        bench.store(),
        Path(bench.store()),
    )
    few, lines, table = folder / "few.txt", folder / "many.txt", folder / "many.csv"
    few.write_text(",".join(next(_generated(bench.descriptions))))
    with lines.open("w") as file:
        file.writelines(f"{key},{text}\n" for key, text in _generated(bench.descriptions))
    with table.open("w", newline="") as file:
        csv.writer(file).writerows(chain([("id", "text")], _generated(bench.descriptions)))

    bench.stage("ingest", images, store)  # so that no frame is read below
    base = _peak_bytes(images, few, store)
    for kind, path in (("id,text lines", lines), ("CSV", table)):
        added, size = _peak_bytes(images, path, store) - base, path.stat().st_size
        print(
            f"{DESCRIPTIONS:,} descriptions as {kind}, {size / 1e6:.0f} MB\n    {added / 1e6:.0f} MB of memory, "
            f"{added / size:.1f}x the file, beyond the {base / 1e6:.0f} MB that one description takes.",
            flush=True,
        )


def run(bench: harness.Bench) -> None:
    loose_files(bench)
    many_descriptions(bench)
