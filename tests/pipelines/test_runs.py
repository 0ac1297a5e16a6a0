"""Whole runs on the generated set: what is computed, what is reused and what is published."""

import json
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import wordsight
from infra.local import until
from tests.helpers import (
    assert_same_tables,
    cli,
    cli_here,
    current,
    finish,
    program,
    published,
    read,
    remove,
    start,
    write,
)
from tests.model.test_model import MEDS, SOLIDS, view
from wordsight.datasets.shapes import Solid
from wordsight.store.store import Store
from wordsight.transforms.images.pixels import encode

NOTHING = {"ingest": 0, "extract": 0, "train": 0}
WATCH_IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


def engines_in(result):
    return {line.rpartition("|")[2].strip() for line in result.err.splitlines()} & {"ray", "apache_beam", "torch"}


def add_descriptions(project, text):
    write(f"{project.root}/descriptions.csv", read(f"{project.root}/descriptions.csv") + text.encode())


def test_a_first_run_computes_everything_and_leaves_a_record(trained):
    result = trained.first
    # 13 words: 2 settings of 10 splits, both heads for 4 folds and for the final fit, and an inner fit for each fold.
    assert result.computed == {"ingest": 128, "extract": 128, "train": 13 * (2 * 10 + 2 * 5 + 4)}
    assert json.loads(read(f"{trained.store}/runs/{result.json['run']}.json")) == result.json
    assert (result.json["model"], result.json["outcome"]) == (current(trained.store)["model"], "published")
    assert all(
        re.match(r"\d{4}-\d\d-\d\d [\d:,]+ [\w -]+: \d+ of \d+$", line) for line in result.err.strip().splitlines()
    )
    [listed] = cli("models", "--store", trained.store, "--json").json
    assert listed["current"] and listed["top1"] > 0.9


@pytest.mark.slow
def test_with_nothing_changed_no_engine_starts_whatever_the_workers(tiny, place):
    project = tiny.copy(place)
    before = read(f"{project.store}/current.json")
    assert project.run().computed == NOTHING | {"ingest": 128}  # copied files are new files, with the same pixels
    result = project.run("--set", "engine.workers=7", env=WATCH_IMPORTS)
    assert result.computed == NOTHING and not engines_in(result)
    assert read(f"{project.store}/current.json") == before
    cli("gc", "--store", project.store, "--keep-days", 0)
    assert project.run().computed == NOTHING
    assert_same_tables(published(project.store), published(tiny.store))


@pytest.mark.slow
def test_only_new_pixels_are_encoded_and_deleted_frames_leave_every_table(tiny, tmp_path):
    project = tiny.copy(tmp_path)
    project.run_here()
    images = Path(project.root, "images")
    write(
        images / "box/box_1/box_1_2_1_crop.png",
        encode(Solid("box", "red", "small").render(np.random.default_rng(9)).colour),
    )
    for file in images.glob("ball/ball_1/ball_1_1_1_*"):
        file.rename(str(file).replace("ball_1_1_1", "ball_1_4_7"))
    shutil.rmtree(images / "cone/cone_8")

    result = project.run_here()

    assert (result.computed["ingest"], result.computed["extract"], result.json["model"]) == (2, 1, "v2")
    tables, before = published(project.store), published(tiny.store)["features"]
    for name in ("frames", "features", "annotations"):
        ids = set(tables[name]["frame_id"].to_pylist())
        assert len(ids) == 125 and {"box_1_2_1", "ball_1_4_7"} <= ids and not {"cone_8_1_1", "ball_1_1_1"} & ids
    assert tables["features"]["vector"][3] == before["vector"][0]


@pytest.mark.slow
def test_worse_descriptions_cause_no_extraction_and_are_held_with_their_own_status(tiny, tmp_path):
    project = tiny.copy(tmp_path)
    header, *lines = read(f"{project.root}/descriptions.csv").decode().splitlines()
    keys, texts = zip(*(line.split(",", 1) for line in lines), strict=True)
    write(
        f"{project.root}/descriptions.csv",
        "\n".join(
            [header, *map(",".join, zip(np.random.default_rng(0).permutation(keys), texts, strict=True))]
        ).encode(),
    )

    first, second = (project.run_here(status=3) for _ in range(2))

    assert first.computed["extract"] == 0 < first.computed["train"] and second.computed == NOTHING
    assert (
        "clearly worse than v1" in second.err
        and "picks the right unseen object" in second.err
        and current(project.store)["model"] == "v1"
    )
    assert "not promoted" in cli_here("status", "--store", project.store).out
    cli_here("promote", "v2", "--store", project.store)
    cli_here("rollback", "--store", project.store)
    assert project.run_here().json["outcome"] == "unchanged" and current(project.store)["model"] == "v1"


@pytest.mark.slow
def test_a_new_encoder_keeps_the_frames_and_what_was_taught(tiny, tmp_path):
    project = tiny.copy(tmp_path)
    project.run_here()
    wordsight.load(project.store).teach("my meds", [view(MEDS, 1), view(MEDS, 2)], user="ana")

    result = project.run_here("--set=registry.max_drop=1", "--set", "encoder.size=71")
    cli_here("gc", "--store", project.store, "--keep-days", 0)

    assert (result.computed["ingest"], result.computed["extract"], result.json["users"]) == (0, 128, {"ana": "v4"})
    ana = wordsight.load(project.store, alias="ana")
    assert ana.spec.encoder.size == 71
    assert ana.look(map(view, [*SOLIDS, MEDS])).resolve("my meds")["index", "fits"].row(0) == (4, True)
    assert project.run_here("--set", "encoder.size=71").json["users"] == {}
    for name in ("tables/lessons", ana.record.tables["classifiers"]):
        remove(f"{project.store}/{name}")
    assert "ana's words stay on v4" in project.run("--set", "encoder.size=71").err


@pytest.mark.slow
def test_stages_run_apart_on_one_worker_give_the_same_model_offline_and_on_loopback(tiny, tmp_path):
    project = tiny.copy(tmp_path, ["images", "descriptions.csv"])
    assert "run `wordsight ingest` first" in project.run(command="extract", status=1).err
    trace = [
        program("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=bind,listen,connect",
        "-A",
        "-o",
        tmp_path / "trace",
    ]
    for command in ("ingest", "extract", "train"):
        assert current(project.store) is None
        result = project.run("--set", "engine.workers=1", command=command, prefix=trace)
        assert [stage for stage, count in result.computed.items() if count] == [command]
    assert_same_tables(published(project.store), published(tiny.store))

    calls = (tmp_path / "trace").read_text()
    assert set(re.findall(r'connect\(.*?(?:inet_addr\(|AF_INET6, )"([^"]+)"', calls)) <= {
        "127.0.0.1",
        "::1",
        "::ffff:127.0.0.1",
    }
    bound, listening = {}, set()
    for pid, call, descriptor, rest in re.findall(r"(?m)^(\d+) +(bind|listen)\((\d+)(.*)", calls):
        if call == "bind":
            bound[pid, descriptor] = re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', rest)
        else:
            listening.update(bound[pid, descriptor])
    assert listening and listening <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


@pytest.mark.slow
def test_evaluate_reuses_the_runs_trials_and_leaves_the_version_alone(tiny, tmp_path):
    project = tiny.copy(tmp_path, ["store"])
    before = read(f"{project.store}/models/v1/model.json")
    result = cli_here("evaluate", "--store", project.store, "--repeats", 2, "--json").json
    assert (
        result["stages"]["evaluate"]["reused"] == 13 * 2 * 10
        and result["evaluation"]["scores"]["f1"]["std"] is not None
    )
    assert result["tables"]["metrics"].startswith("evaluations/v1/held-out-")
    assert read(f"{project.store}/models/v1/model.json") == before
    cli_here("report", "--store", project.store, "--output", tmp_path / "report.html")
    assert "over 2 repeats" in (tmp_path / "report.html").read_text()


def test_too_few_objects_to_hold_out_still_give_a_model_which_a_person_must_accept(tiny, tmp_path):
    project = tiny.copy(tmp_path)
    write(f"{project.root}/descriptions.csv", b"id,text\nball_1,rojo\nball_1,esfera roja\nbox_5,azul\nbox_5,cubo azul")
    result = cli_here("run", *project.options[:-1], "--language", "es", status=3)
    assert "no score" in result.out and "too few objects for one" in result.out
    cli_here("promote", "v2", "--store", project.store)
    assert wordsight.load(project.store).search("las cosas azules")["frame_id"][0][:5] in ("box_5", "box_6")  # blue


def test_credentials_in_a_uri_are_used_and_never_shown(tiny, minio, bucket):
    project, secret = tiny.copy(bucket), minio.environment["AWS_SECRET_ACCESS_KEY"]
    project.root = bucket.replace("://", f"://wordsight:{secret}@")
    wrong = {"AWS_SECRET_ACCESS_KEY": "wrong", "WORDSIGHT_DEBUG": "1"}
    results = [project.run(env=wrong), project.run("--images", f"{project.root}/absent", env=wrong, status=1)]
    results += [
        cli("status", "--store", project.store, env=wrong),
        cli("status", project.store, "--store", "x", status=2),
    ]
    assert results[0].json["outcome"] == "unchanged" and "no such file" in results[1].err
    store = wordsight.load(f"{bucket}/store").store
    assert not any(secret in result.out + result.err for result in results)
    assert not any(secret.encode() in store.read(path) for path in store.list(""))


@pytest.mark.slow
def test_overlapping_runs_end_sanely_and_the_newer_wins(tiny, place):
    project = tiny.copy(place, ["images", "descriptions.csv"])
    older = start("run", *project.options)
    until(lambda: Store(project.store).list("tables/rejects"))
    add_descriptions(project, "ball_1,shiny\nball_1,shiny\n")
    newer = start("run", *project.options)
    older.send_signal(signal.SIGSTOP)
    try:
        newest = finish(newer).json
    finally:
        older.send_signal(signal.SIGCONT)
    assert (newest["outcome"], finish(older).json["outcome"]) == ("published", "superseded")
    assert current(project.store)["model"] == newest["model"]
    assert "shiny" in published(project.store)["classifiers"]["word"].to_pylist()


@pytest.mark.slow
def test_identical_runs_at_once_share_one_version(tiny, place):
    project = tiny.copy(place, ["images", "descriptions.csv"])
    results = [finish(process).json for process in [start("run", *project.options) for _ in range(2)]]
    assert sorted((result["model"], result["outcome"]) for result in results) == [
        ("v1", "published"),
        ("v1", "unchanged"),
    ]
    assert_same_tables(published(project.store), published(tiny.store))
