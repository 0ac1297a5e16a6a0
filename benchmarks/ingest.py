"""Ingest of loose files from MinIO, beside Beam's own file transforms and beside only downloading them."""

import os
import tempfile

from joblib import Parallel, delayed

from benchmarks import fullset, harness
from wordsight.io import files


def _download(uri: str, paths: list[str]) -> int:
    return sum(
        len(data) for start in range(0, len(paths), 2048) for data in files.read_many(uri, paths[start : start + 2048])
    )


def download(uri: str) -> tuple[float, list[str]]:
    """List the files and fetch them, 32 at a time on every core."""
    with harness.measured() as usage:
        paths, cores = sorted(files.walk(uri, large=True)), os.cpu_count()
        Parallel(cores)(delayed(_download)(uri, paths[core::cores]) for core in range(cores))
    return usage.seconds, paths


def stock_beam(patterns: list[str]) -> float:
    """`fileio` and `WriteToParquet` on every core. It neither checks the images nor joins a frame's files."""
    import apache_beam as beam
    import pyarrow as pa
    from apache_beam.io import fileio
    from apache_beam.options.pipeline_options import PipelineOptions

    flags = ["--runner=FnApiRunner", "--direct_running_mode=multi_processing", f"--direct_num_workers={os.cpu_count()}"]
    options = PipelineOptions([*flags, f"--s3_endpoint_url={os.environ['AWS_ENDPOINT_URL']}"])
    schema = pa.schema({"path": pa.string(), "data": pa.binary()})
    with (
        tempfile.TemporaryDirectory() as folder,
        harness.measured() as usage,
        beam.Pipeline(options=options) as pipeline,
    ):
        _ = (
            pipeline
            | beam.Create(patterns)
            | fileio.MatchAll()
            | beam.Reshuffle()
            | fileio.ReadMatches()
            | beam.Map(lambda file: {"path": file.metadata.path, "data": file.read()})
            | beam.io.WriteToParquet(f"{folder}/frames", schema)
        )
    return usage.seconds


def run(bench: harness.Bench) -> None:
    uri = bench.uploaded(bench.frames(fullset.FRAMES))
    download(uri)  # both then find the files in the server's cache
    floor, paths = download(uri)
    usage, _ = bench.stage("ingest", uri, bench.store(on_minio=True))
    folders = sorted({path.rpartition("/")[0] for path in paths})
    # The difference of two sample sizes leaves out the peer's start-up, which is counted once.
    (few, short), (more, long) = (
        (sum(path.rpartition("/")[0] in some for path in paths), stock_beam([f"{uri}/{folder}/*" for folder in some]))
        for some in (folders[:1], folders[:2])
    )
    harness.compare(
        f"Ingest of {fullset.FRAMES:,} frames, {len(paths):,} files on MinIO. Peer: Beam's fileio, on {more} files",
        usage,
        short + (long - short) / (more - few) * (len(paths) - few),
        f"Only downloading takes {floor:.1f} s; ours is {usage.seconds / floor:.2f}x that.",
    )
