import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import wordsight
from tests.helpers import cli_here
from wordsight.datasets.scene_folder import read_scene_folder
from wordsight.datasets.scene_scoring import score_scenes
from wordsight.io import files
from wordsight.schemas.errors import WordsightError
from wordsight.transforms.answers.decision import Answer
from wordsight.transforms.evaluation.scene_scores import judge, match_masks
from wordsight.transforms.inputs.scene_tables import Request, read_boxes, read_requests

HEADER = "scene,object,text,status,many\n"
LABELS = {"00150": [1, 2, 5], "07": [1], "007": [1]}


@pytest.fixture(scope="module")
def model(trained):
    return wordsight.load(trained.store)


@pytest.fixture
def folder(table, tmp_path):
    return shutil.copytree(table, tmp_path / "table")


def test_the_demo_table_is_all_right_and_the_store_is_left_alone(trained, table):
    before = files.walk(trained.store)
    scores = cli_here("evaluate", "--scenes", table, "--store", trained.store, "--json").json
    finding, requests = scores["finding"], scores["requests"]
    assert (finding["found"], finding["labelled"], finding["false"]) == (5, 5, 0) and finding["overlap_f"] > 0.95
    assert (requests["right"], requests["count"], len(requests["rows"])) == (6, 6, 6)
    assert (requests["top_1"], requests["chance"]) == pytest.approx((1, 1 / 5))
    assert files.walk(trained.store) == before


def test_boxes_are_matched_by_place_and_each_wrong_request_is_listed(trained, folder):
    labels = np.asarray(Image.open(folder / "table_objects.png"))
    boxes = ["scene,object,left,top,right,bottom", "table,99,10,400,60,450"]  # nothing is there
    for label in (4, 3, 2, 1):  # the ball on the right has no box
        rows, columns = np.nonzero(labels == label)
        boxes.append(f"table,{10 * label},{columns.min()},{rows.min()},{columns.max()},{rows.max()}")
    (folder / "table_objects.png").unlink()
    (folder / "boxes.csv").write_text("\n".join(boxes))
    requests = "table,30,the blue box\ntable,99,the yellow cone\ntable,10,the red ball\ntable,,the green can,absent\n"
    (folder / "phrases.csv").write_text(HEADER + requests)

    out = cli_here("evaluate", "--scenes", folder, "--store", trained.store).out
    assert "found 4 of 5 in 1 scene, and 1 false." in out and "1 of 4 right" in out
    assert "Wrong: wrong object 1, asked back 1, accepted absent 1." in out
    assert "3 table wrong object found 99 found 20 99 the yellow cone" in " ".join(out.split())
    assert "the blue box" not in out


def test_a_scene_with_no_depth_is_given_its_objects_from_any_storage(model, folder):
    (folder / "table_depth.png").unlink()
    (folder / "phrases.csv").write_text(HEADER + "table,5,the leftmost object\n")
    fs, path = files.locate("memory://scenes")
    fs.pipe({f"{path}/{file.name}": file.read_bytes() for file in folder.iterdir()})
    scores = score_scenes(model, "memory://scenes", listener="opposite")
    assert scores.finding is None and scores.requests.right == 1


def test_without_requests_only_finding_is_scored(model, folder):
    (folder / "phrases.csv").unlink()
    scores = score_scenes(model, folder)
    assert scores.requests is None and scores.finding.found == 5
    with pytest.raises(WordsightError, match="nothing to score"):
        score_scenes(model, folder, given_objects=True)


def test_an_alias_is_scored_with_its_taught_words(trained, folder, tmp_path):
    store = trained.copy(tmp_path / "project", ["store"]).store
    cones = sorted(Path(trained.root, "images/cone/cone_8").glob("*_crop.png"))  # the large yellow one
    taught = wordsight.load(store).teach("dax", cones, user="ana")
    (folder / "phrases.csv").write_text(HEADER + "table,2,the dax\n")
    options = ("--scenes", folder, "--given-objects", "--store", store, "--json")
    scores = cli_here("evaluate", *options, "--alias", "ana").json
    assert (scores["model"], scores["finding"], scores["requests"]["top_1"]) == (taught.version, None, 1)


@pytest.mark.parametrize("options", [["--given-objects"], ["--scenes", "any", "--protocol", "category"]])
def test_options_of_the_other_kind_of_evaluation_are_refused(options):
    assert "--scenes" in cli_here("evaluate", "--store", "any", *options, status=2).err


@pytest.mark.parametrize(
    ("expected", "labels", "many", "status", "indices", "outcome"),
    [
        ("found", [1, 5], False, "found", [1], "right"),
        ("found", [1, 5], False, "found", [0, 1], "wrong_object"),
        ("found", [1, 5], True, "found", [1, 0], "right"),
        ("found", [1, 5], True, "found", [0], "wrong_object"),
        ("found", [1], False, "found", [2], "wrong_object"),
        ("found", [1], False, "not_understood", [], "refused"),
        ("found", [1], False, "ambiguous", [0, 1], "asked_back"),
        ("ambiguous", [1, 5], False, "ambiguous", [1, 0], "right"),
        ("ambiguous", [1, 5], False, "ambiguous", [0, 1, 2], "wrong_rivals"),
        ("ambiguous", [1, 5], False, "found", [0], "guessed"),
        ("absent", [], False, "absent", [], "right"),
        ("absent", [], False, "ambiguous", [0, 1], "accepted_absent"),
        ("absent", [], False, "not_understood", [], "wrong_refusal"),
    ],
)
def test_outcomes(expected, labels, many, status, indices, outcome):
    request = Request(2, "01", "it", expected, labels, many)
    assert judge(request, Answer(status, indices, ""), 0, [1, 5, None]).outcome == outcome


def test_top_1_and_chance_count_only_the_objects_that_were_found():
    request, nothing = Request(2, "01", "it", "found", [1, 5, 7], False), Answer("absent", [], "")
    row = judge(request, nothing, 1, [1, 5, None, 3])
    assert (row.top_1, row.chance, row.missed) == (True, 2 / 4, [7])
    row = judge(request, nothing, None, [])
    assert (row.top_1, row.chance) == (False, 0)


def test_a_mask_matches_only_if_it_is_most_of_the_object():
    true, predicted = np.zeros((2, 2, 1, 20), bool)
    true[0, 0, :10] = true[1, 0, 10:] = True
    predicted[0, 0, 10:16] = predicted[1, 0, :5] = True  # F is 12/16 and 10/15
    assert match_masks(predicted, true) == {0: 1}


def test_requests_read_the_same_after_a_spreadsheet_has_saved_them():
    clean = HEADER + '00150,1 5,"both, please",found,yes\n00150,,no thanks,not_understood,\n'
    saved = "Scene;Object;Text;Status;Many\r\n150;1, 5;both, please;;TRUE\r\n150;;no thanks;Not understood;\r\n;;;;\r\n"
    expected = [
        Request(2, "00150", "both, please", "found", [1, 5], True),
        Request(3, "00150", "no thanks", "not_understood", [], False),
    ]
    assert read_requests("phrases.csv", clean.encode(), LABELS) == expected
    assert read_requests("phrases.csv", saved.encode("utf-8-sig"), LABELS) == expected


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("151,1,it", 'no scene "151"'),
        ("7,1,it", "may be 007 or 07"),
        ("00150,3,it", "no object 3; its labels are: 1 2 5"),
        ("00150,mug,it", 'object is "mug"'),
        ("00150,,it", "object is empty"),
        ("00150,1,", "text is empty"),
        ("00150,1,it,seen", 'status is "seen"'),
        ("00150,1,it,ambiguous", "several rivals"),
        ("00150,1,it,absent", "leave object empty"),
        ("00150,1,it,found,some", 'many is "some"'),
    ],
)
def test_a_bad_request_is_named_by_file_line_and_cause(row, cause):
    with pytest.raises(WordsightError, match=rf"^phrases\.csv, line 3: .*{cause}"):
        read_requests("phrases.csv", f"{HEADER}07,1,it\n{row}\n".encode(), LABELS)


@pytest.mark.parametrize(
    ("row", "cause"),
    [("07,1,0,0,9,9", "has a box already"), ("07,2,9,0,0,9", "is empty"), ("07,2,0,0,9", 'bottom is ""')],
)
def test_a_bad_box_is_named_by_file_line_and_cause(row, cause):
    with pytest.raises(WordsightError, match=rf"^boxes\.csv, line 3: .*{cause}"):
        read_boxes("boxes.csv", f"scene,object,left,top,right,bottom\n07,1,0,0,9,9\n{row}\n".encode(), LABELS)


def test_a_folder_that_lacks_something_says_what(folder):
    (folder / "phrases.csv").write_text("scene,text\ntable,it\n")
    with pytest.raises(WordsightError, match=r"phrases\.csv: .*a column named object"):
        read_scene_folder(folder)
    for name, cause in (("objects", "no labelled objects"), ("colour", "no colour image"), ("depth", "holds no scene")):
        (folder / f"table_{name}.png").unlink()
        with pytest.raises(WordsightError, match=cause):
            read_scene_folder(folder)
