"""Kills, signals, lost storage and damaged files, with real processes."""

import io
import os
import random
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pyarrow.parquet as pq
import pytest

from infra import local
from tests.helpers import assert_same_tables, cli, current, finish, needs, published, read, remove, start, write
from wordsight.store.store import Store

INPUT = ["images", "descriptions.csv"]
# What a run writes, in order. Each marks the start of a stretch in which to kill it.
MILESTONES = [
    "runs",
    "tables/frames",
    "tables/descriptions",
    "tables/features",
    "tables/features*",
    "work",
    "tables/classifiers",
    "models",
]


def reach(process, store, milestone):
    """A star waits for a shard, rather than for the table's start."""
    folder, shards = milestone.removesuffix("*"), milestone.endswith("*")
    local.until(
        lambda: (
            process.poll() is not None
            or any(not shards or name.endswith(".parquet") for name in Store(store).list(folder))
        ),
        200,
    )


def survivors(family):
    alive = []
    for member in family:
        with suppress(psutil.NoSuchProcess):
            alive += [member.cmdline()] if member.status() != psutil.STATUS_ZOMBIE else []
    return alive


@pytest.fixture
def kill_at():
    """Kills the driver alone. Its orphans, which take up to a minute to notice, live on beside the next run."""
    orphans = []

    def kill_at(project, milestone, delay):
        process = start("run", *project.options, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        reach(process, project.store, milestone)
        time.sleep(delay)
        orphans.extend(psutil.Process(process.pid).children(recursive=True) if process.poll() is None else [])
        process.kill()
        process.wait()
        if current(project.store):
            published(project.store)

    yield kill_at
    for orphan in orphans:
        with suppress(psutil.NoSuchProcess):
            orphan.kill()


@pytest.mark.slow
def test_a_run_killed_in_each_stage_continues_from_its_finished_work(tiny, tmp_path, kill_at):
    project = tiny.copy(tmp_path, INPUT)
    for milestone in ("tables/frames*", "tables/features*", "work"):
        kill_at(project, milestone, 0)
    assert cli("status", "--store", project.store, "--json").json["runs"][0]["outcome"] == "killed"
    result = project.run_here()
    assert result.computed["ingest"] == result.computed["extract"] == 0 < result.json["stages"]["train"]["reused"]
    assert_same_tables(published(project.store), published(tiny.store))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_a_kill_at_a_seeded_moment(tiny, request, tmp_path, kill_at, seed):
    project = tiny.copy(request.getfixturevalue("bucket") if (seed + seed // 8) % 2 else tmp_path, INPUT)
    stretch = [0.3, 1.5, 0.5, 8, 3, 4, 0.2, 0.05][seed % 8]
    kill_at(project, MILESTONES[seed % 8], random.Random(seed).uniform(0, stretch))
    assert project.run_here().json["model"] == "v1"
    assert_same_tables(published(project.store), published(tiny.store))


@pytest.mark.parametrize(
    ("number", "milestone"),
    [
        (signal.SIGTERM, "tables/features*"),
        pytest.param(signal.SIGINT, "work", marks=pytest.mark.slow),
        pytest.param(signal.SIGTERM, "work", marks=pytest.mark.slow),
        pytest.param(signal.SIGINT, "tables/features", marks=pytest.mark.slow),
        (signal.SIGINT, "tables/frames"),
    ],
)
def test_a_signal_ends_the_run_and_all_its_processes(shapes, tmp_path, number, milestone):
    project = shapes.copy(tmp_path, INPUT)
    process = start("run", *project.options)
    reach(process, project.store, milestone)
    time.sleep(1.5 if milestone == "tables/features" else 0)  # into Ray's start-up
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(number)
    finish(process, 128 + number)
    assert not survivors(family) and current(project.store) is None
    assert cli("status", "--store", project.store, "--json").json["runs"][0]["outcome"] == "interrupted"


@pytest.mark.slow
def test_a_deleted_or_truncated_shard_is_repaired(tiny, place):
    project = tiny.copy(place)
    project.run_here()
    folders = current(project.store)["tables"]
    in_first_shard = pq.read_metadata(
        io.BytesIO(read(f"{project.store}/{folders['features']}/part-00000.parquet"))
    ).num_rows
    remove(f"{project.store}/{folders['frames']}/part-00001.parquet")
    for name in ("features", "descriptions"):
        write(path := f"{project.store}/{folders[name]}/part-00000.parquet", read(path)[:-100])
    assert "not whole" in cli("search", "red", "--store", project.store, status=1).err
    assert "has lost" in cli("status", "--store", project.store).out
    assert project.run_here().computed == {"ingest": 0, "extract": in_first_shard, "train": 0}
    assert_same_tables(published(project.store), published(tiny.store))


def test_a_failed_final_write_publishes_nothing_and_the_next_run_finishes_it(tiny, place, monkeypatch):
    project = tiny.copy(place)
    remove(f"{project.store}/current.json")
    remove(f"{project.store}/models")
    remove(f"{project.store}/numbers")
    fs = Store(project.store).fs

    def refuse(write, position):
        def guarded(*arguments, **options):
            if str(arguments[position]).endswith("current.json"):
                raise OSError(5, "Input/output error")
            return write(*arguments, **options)

        return guarded

    with monkeypatch.context() as patch, pytest.raises(OSError, match="Input/output error"):
        patch.setattr("os.replace", refuse(os.replace, 1))
        patch.setattr(fs, "pipe_file", refuse(fs.pipe_file, 0))
        project.run_here()
    assert current(project.store) is None
    assert project.run_here().json["model"] == current(project.store)["model"] == "v1"


@pytest.mark.slow
def test_a_full_disk_is_a_clear_error_and_the_run_continues_once_there_is_room(trained, tmp_path):
    project = trained.copy(tmp_path, INPUT)
    (disk := tmp_path / "store").mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=600k", "tmpfs", disk]).returncode == 0
    needs(mounted, "the right to mount a small tmpfs")
    try:
        needed = sum(sum(Store(trained.store).list(folder).values()) for folder in ("weights", "tables/frames"))
        for room in (needed + 400_000, 200 * 10**6):  # first full during ingest, and then during extract
            assert "No space left on device" in project.run(status=1).err and current(project.store) is None
            subprocess.run(["mount", "-o", f"remount,size={room}", disk], check=True)
        project.run()
        assert_same_tables(published(project.store), published(trained.store))
    finally:
        subprocess.run(["umount", disk], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("milestone", ["tables/frames", "tables/features*"])
@pytest.mark.parametrize("passing", [True, False])
def test_storage_that_goes_down_is_retried_and_is_never_a_reject(tiny, minio, bucket, milestone, passing):
    project, [server] = tiny.copy(bucket, INPUT), minio.members
    process = start("run", *project.options, env={} if passing else {"AWS_MAX_ATTEMPTS": "2"})
    reach(process, project.store, milestone)
    server.kill()
    try:
        if passing:
            time.sleep(3)
        else:
            result = finish(process, 1)
            assert "Could not connect" in result.err and "Traceback" not in result.err
    finally:
        server.start()
    if passing:
        finish(process)
    else:
        assert current(project.store) is None
        project.run_here()
    assert_same_tables(published(project.store), published(tiny.store))


@pytest.mark.slow
def test_asking_for_more_gpus_than_there_are_is_an_error(shapes, tmp_path):
    result = shapes.copy(tmp_path, INPUT).run("--set", "engine.gpus=99", status=1)
    assert "asks for 99 GPUs" in result.err
