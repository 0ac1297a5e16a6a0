import io
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.helpers import cli_here, read
from wordsight.datasets.demo import TABLE_PHRASE, write_table
from wordsight.schemas.errors import WordsightError


@pytest.fixture
def find(trained):
    return lambda *arguments, **options: cli_here("find", *arguments, "--store", trained.store, **options)


@pytest.fixture
def colour_only(table, tmp_path):
    return shutil.copy(table / "table_colour.png", tmp_path / "photo.png")


def true_box(table, label):
    rows, columns = np.nonzero(np.asarray(Image.open(table / "table_objects.png")) == label)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def test_find_picks_the_object_with_the_depth_and_camera_beside_the_frame(find, table):
    answer = find(TABLE_PHRASE, table / "table_colour.png", "--json").json
    assert answer["status"] == "found" and len(answer["objects"]) == 5
    assert (answer["depth"], answer["camera"]) == (f"{table}/table_depth.png", f"{table}/camera.json")
    [ball] = [answer["objects"][index] for index in answer["indices"]]
    assert ball["box"] == pytest.approx(true_box(table, 1), abs=3)
    assert (ball["x"], ball["size"]) == pytest.approx((-0.17, 0.08), abs=0.015)


def test_an_answer_of_any_status_is_printed_and_is_no_failure(find, table):
    lines = find("the red ball", f"{table}/table_colour.png,{table}/table_depth.png").out.splitlines()
    assert lines[0] == f"Camera: {table}/camera.json"
    assert lines[1].split() == ["index", "box", "x", "y", "z", "size", "chosen"]
    assert [line.split()[-1] for line in lines[2:-1]] == ["yes", "no", "no", "no", "yes"]
    assert lines[-1].startswith("ambiguous (objects ") and lines[-1].endswith("?")


def test_given_objects_need_no_depth_and_a_listener_opposite_swaps_the_sides(find, table, colour_only):
    with pytest.raises(WordsightError, match=r"no depth for .*photo\.png.*--objects"):
        find("the ball", colour_only)
    given = (colour_only, "--objects", table / "table_objects.png", "--draw", "memory://find/answer.png", "--json")
    answer = find("the leftmost object", *given, "--listener", "opposite").json
    assert answer["indices"] == [4] and answer["objects"][4]["box"] == true_box(table, 5)
    assert Image.open(io.BytesIO(read("memory://find/answer.png"))).size == (640, 480)


@pytest.mark.parametrize("name", ["table_colour.png", "../table/table_depth.png", "table_objects.png", "link.png"])
def test_the_picture_never_replaces_an_input(find, table, tmp_path, name):
    folder = shutil.copytree(table, tmp_path / "table")
    (folder / "link.png").symlink_to("table_depth.png")
    before = (folder / name).read_bytes()
    given = (folder / "table_colour.png", "--objects", folder / "table_objects.png")
    assert "would overwrite" in find("the ball", *given, "--draw", folder / name, status=2).err
    assert (folder / name).read_bytes() == before


@pytest.mark.parametrize("command", [["describe"], ["resolve", "the red ball"]])
def test_a_whole_scene_given_as_one_object_points_to_find(trained, shapes, table, colour_only, command):
    crop, frame = f"{shapes.root}/scene/small_red_ball_crop.png", table / "table_colour.png"
    result = cli_here(*command, crop, frame, colour_only, "--store", trained.store, "--json")
    certain, possible = result.err.splitlines()
    assert certain.startswith(f"wordsight: {frame} holds a whole scene") and "`wordsight find`" in certain
    assert possible.startswith(f"wordsight: {colour_only} is scored as one object") and "`wordsight find`" in possible
    assert result.json


def test_resolve_says_why_it_cannot_judge_a_place(trained, shapes):
    crops = [f"{shapes.root}/scene/small_{colour}_ball_crop.png" for colour in ("red", "blue")]
    result = cli_here("resolve", "the ball on the left", *crops, "--store", trained.store)
    assert "Not understood: I cannot judge places" in result.out and "Best fit" not in result.out
    assert not result.err


def test_the_demo_keeps_edits_to_its_table(table, tmp_path):
    folder = shutil.copytree(table, tmp_path / "table")
    (folder / "phrases.csv").write_text("mine")
    (folder / "table_depth.png").unlink()
    write_table(tmp_path)
    assert (folder / "phrases.csv").read_text() == "mine"
    assert (folder / "table_depth.png").read_bytes() == (table / "table_depth.png").read_bytes()
