"""Whole runs on a manifest that has a `split` column."""

from pathlib import Path

import pytest

from tests.helpers import cli_here, read, save_image
from wordsight import load


def with_split(project, test_objects=("_2", "_5")):
    """The option that gives a run the project's colour images, with those objects as the test set."""
    rows = ["colour,object,category,split"]
    for path in sorted(Path(project.root).glob("images/*/*/*_crop.png")):
        name = path.parent.name
        rows.append(f"{path},{name},{path.parts[-3]},{'test' if name.endswith(test_objects) else 'train'}")
    Path(project.root, "split.csv").write_text("\n".join(rows))
    return f"--images={project.root}/split.csv"


@pytest.mark.slow
def test_diff_and_the_report_notice_a_new_split(tiny, tmp_path):
    project = tiny.copy(tmp_path, ["images", "descriptions.csv"])
    project.run_here(with_split(project, ()))
    report = project.run_here(with_split(project), status=None).json["report"]
    moved = len(list(tmp_path.glob("images/*/*_[25]/*_crop.png")))
    for text in (
        cli_here("diff", "v1", "v2", "--store", project.store).out,
        read(f"{project.store}/{report}").decode(),
    ):
        assert f"Frames that moved between training, validation and test: {moved}." in text
        assert "Each was scored on its own data." in text


@pytest.mark.slow
def test_no_network_is_fitted_on_a_test_frame(tiny, tmp_path):
    project = tiny.copy(tmp_path, ["images", "descriptions.csv"])
    layers = ["streams=tuned", "output=hidden", "width=32", "batch=8", "stream_epochs=1"]
    options = [with_split(project), "--set=encoder.statistics=false", *(f"--set=fusion.{each}" for each in layers)]

    def networks():
        weights = load(project.store, project.run_here(*options, status=None).json["model"]).record.weights
        return weights["colour"], weights["fusion"]

    first = networks()
    save_image(tmp_path / "images/ball/ball_2/ball_2_1_1_crop.png")
    assert networks() == first
    save_image(tmp_path / "images/ball/ball_1/ball_1_1_1_crop.png")
    assert not set(networks()) & set(first)
