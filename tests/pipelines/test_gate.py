"""The gate in whole runs, and its look at the pixels."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
from PIL import Image

from tests.helpers import FAST, cli_here, current, settings
from wordsight.pipelines.extract.network import tune_streams
from wordsight.pipelines.gate.shifts import find_shifts
from wordsight.pipelines.run import run
from wordsight.store import weights
from wordsight.store.frames import Frames
from wordsight.store.store import Store
from wordsight.store.tables import open_table


def rewrite(images, pattern, change):
    for path in Path(images).glob(pattern):
        Image.fromarray(change(np.asarray(Image.open(path)))).save(path)


def rescale(factor, pattern="*/*"):
    return lambda images: rewrite(images, f"{pattern}/*_depthcrop.png", lambda d: (d * factor).astype(np.uint16))


def add_objects(factor):
    def add(images):
        for path in sorted(images.glob("cone/cone_[123]/*")):
            (target := Path(str(path).replace("cone/", "hat/").replace("cone_", "hat_"))).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(path, target)
        rescale(factor, "hat/*")(images)

    return add


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (rescale(2), "32 of its objects now measure 2 times their size"),
        (rescale(0.5, "b*/*"), "16 of its objects now measure 0.5 times their size"),
        (add_objects(4), "the new objects are"),
        (lambda images: rewrite(images, "*/*/*_crop.png", lambda rgb: rgb[..., ::-1]), "changed colour"),
        (lambda images: rewrite(images, "*/*/*_crop.png", lambda rgb: rgb // 4), "changed colour"),
        (lambda images: rewrite(images, "*/*/*_crop.png", lambda rgb: rgb // 4 * 4), None),
        (rescale(1.02), None),
        (add_objects(1.5), None),
    ],
)
def test_pixels_that_changed_their_meaning_are_noticed(shapes, tmp_path, change, reason):
    project = shapes.copy(tmp_path, ["images", "descriptions.csv"])
    config = settings(images=f"{tmp_path}/images", descriptions=f"{tmp_path}/descriptions.csv", store=project.store)

    def frames():
        return Frames(open_table(Store(project.store), run(config, "ingest").tables["frames"]))

    before = frames()
    change(tmp_path / "images")
    shifts = find_shifts(before, frames(), 570.3, 0.15)
    assert [reason in shift for shift in shifts] == [True] if reason else not shifts


@pytest.mark.slow
def test_depth_in_another_unit_is_held_until_it_is_accepted(tiny, tmp_path):
    project = tiny.copy(tmp_path)
    rescale(2)(tmp_path / "images")
    assert "input.depth_unit" in project.run_here(status=3).json["message"] and current(project.store)["model"] == "v1"
    cli_here("promote", "v2", "--store", project.store)
    assert project.run_here().json["outcome"] == "unchanged"


@pytest.mark.slow
def test_a_ruined_fine_tune_is_held_though_its_frozen_streams_score_well(shapes, shared_ray, tmp_path, monkeypatch):
    def collapsed(job, *arguments):
        """The real fine-tuning's weights, as if its last layer had died."""
        hashes = tune_streams(job, *arguments)
        for name, digest in hashes.items():
            state = safetensors.torch.load(weights.read(job.store, digest))
            state["network.layernorm.weight"].zero_()
            hashes[name] = weights.remembered(job.store, f"ruined-{name}", partial(safetensors.torch.save, state))
        return hashes

    monkeypatch.setattr("wordsight.pipelines.extract.network.tune_streams", collapsed)
    project = shapes.copy(tmp_path, ["images", "descriptions.csv"])
    layers = ["encoder.statistics=false", "encoder.size=56", "fusion.output=hidden", "fusion.width=256"]
    options = [f"--set={setting}" for setting in [*layers, "fusion.batch=8", "fusion.stream_epochs=1"]]
    first = project.run_here(*options, "--set=fusion.streams=frozen").json
    second = project.run_here(*options, "--set=fusion.streams=tuned", status=3).json
    assert second["held_out"]["scores"]["top1"] == first["held_out"]["scores"]["top1"]
    assert second["comparison"]["after"] < second["comparison"]["before"] - 0.2


@pytest.mark.slow
def test_nights_on_umbc(umbc, data, tmp_path):
    store, images = shutil.copytree(umbc, tmp_path / "store"), data / "umbc/images"
    said = [line.split(",", 1) for line in (data / "umbc/english_raw.conf").read_text().splitlines()]
    names, rng = sorted({name for name, _ in said}), np.random.default_rng(0)

    def night(lines, folder=images, *options):
        (tmp_path / "said.conf").write_text("\n".join(map(",".join, lines)))
        inputs = ["--images", folder, "--descriptions", tmp_path / "said.conf"]
        return cli_here("run", *inputs, "--store", store, "--json", FAST, *options, status=None).json

    half = shutil.copytree(images, tmp_path / "half", ignore=shutil.ignore_patterns("[a-c]*"))
    assert "described objects are gone" in night(said, half)["message"]
    spanish = [line.split(",", 1) for line in (data / "umbc/spanish_raw.conf").read_text().splitlines()]
    assert "no longer known" in night(spanish)["message"]
    outcomes = []
    for _ in range(2):
        said = [(rng.choice(names) if rng.random() < 0.03 else name, text) for name, text in said]
        outcomes.append(night(said)["outcome"])
    assert outcomes == ["published", "held"]
