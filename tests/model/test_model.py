"""Asking, with a model trained on the generated set."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import wordsight
from tests.helpers import cli, published
from wordsight import View, WordsightError
from wordsight.datasets.shapes import Solid

SOLIDS = [
    Solid("ball", "red", "small"),
    Solid("ball", "green", "small"),
    Solid("box", "red", "large"),
    Solid("cone", "blue", "large"),
]


def view(solid, seed=5):
    frame = solid.render(np.random.default_rng(seed))
    return View(frame.colour, frame.depth, frame.mask)


@pytest.fixture(scope="module")
def model(trained):
    return wordsight.load(trained.store)


@pytest.fixture(scope="module")
def scene(model):
    return model.look(map(view, SOLIDS))


@pytest.mark.parametrize(
    ("phrase", "fitting"),
    [
        ("Hand me the RED ball!", [0]),
        ("the ball that is not red", [1]),
        ("a large block", [2]),
        ("large, and neither red nor green", [3]),
        ("cones", [3]),
        ("the yellow can", []),
        ("the blue ball", []),
    ],
)
def test_resolve_finds_what_fits(scene, phrase, fitting):
    result = scene.resolve(phrase)
    assert result.filter("fits")["index"].to_list() == result["index"].to_list()[: len(fitting)] == fitting
    assert sorted(result["index"]) == [0, 1, 2, 3] and result["probability"].sum() == pytest.approx(1)


def test_the_words_parts_add_up_to_the_choice(scene):
    result = scene.resolve("ball, not green")
    parts = result["parts"].struct.unnest()
    odds = np.exp(parts.to_numpy().sum(1))
    assert parts.columns == ["ball", "not green"]
    np.testing.assert_allclose(result["probability"], odds / odds.sum(), rtol=1e-4)


@pytest.mark.parametrize(("phrase", "unknown"), [("the violin", ["violin"]), ("", []), ("it is not", [])])
def test_a_phrase_with_no_known_word_gets_no_confident_answer(scene, phrase, unknown):
    result = scene.resolve(phrase)
    assert result["probability"].to_list() == [0.25] * 4 and not result["fits"].any()
    assert result["unknown"].to_list() == [unknown] * 4


def test_an_unknown_word_is_never_taken_for_a_short_known_one_and_stops_any_fit(scene):
    for phrase, unknown in (("gren ball", "gren"), ("the red violin", "violin"), ("a ball, not a bolt", "bolt")):
        result = scene.resolve(phrase)
        assert not result["fits"].any() and result["unknown"][0].to_list() == [unknown]
        assert scene.find(phrase).status == "not_understood" and unknown in scene.find(phrase).message
    assert scene.resolve("the yelloww can")["parts"].struct.fields == ["yellow", "can"]


@pytest.mark.parametrize(
    ("phrase", "status", "indices"),
    [
        ("the red ball", "found", [0]),
        ("the ball", "ambiguous", [0, 1]),
        ("the yellow can", "absent", []),
        ("not red", "not_understood", []),
        ("", "not_understood", []),
    ],
)
def test_find_gives_an_answer_to_act_on(scene, phrase, status, indices):
    answer = scene.find(phrase)
    assert (answer.status, sorted(answer.indices)) == (status, indices)


def test_describe_gives_the_true_words_first(scene):
    words = scene.describe(top=3)
    assert len(words) == 12 and words["applies"].all()
    assert {"red", "ball"} <= set(words.filter(index=0)["word"]) and {"blue", "cone"} <= set(
        words.filter(index=3)["word"]
    )


@pytest.mark.parametrize(("project", "tolerance"), [("tiny", 1e-3), ("trained", 0.08)])
@pytest.mark.slow
def test_look_prepares_an_image_as_extraction_did(project, tolerance, request):
    """The tiny network is in float32 throughout. The real one is extracted in torch, and asked in 8 bits."""
    project = request.getfixturevalue(project)
    tables = published(project.store)
    stem = f"{project.root}/images/ball/ball_1/ball_1_1_1"
    paths = tuple(f"{stem}_{role}crop.png" for role in ("", "depth", "mask"))
    scene = wordsight.load(project.store).look(
        [paths, dict(zip(("color", "depth", "mask"), (np.asarray(Image.open(p)) for p in paths), strict=True))]
    )
    extracted = np.array(tables["features"]["vector"][0].as_py())
    assert np.linalg.norm(scene.vectors - extracted, axis=1).max() < tolerance * np.linalg.norm(extracted)
    stored = {r["word"]: r["probability"] for r in tables["annotations"].to_pylist() if r["frame_id"] == "ball_1_1_1"}
    described = dict(scene.describe(100).filter("applies", index=0)["word", "probability"].rows())
    assert stored and described == pytest.approx(stored, abs=min(tolerance, 0.03))


def test_a_box_is_as_good_as_a_mask_and_the_focal_length_sets_the_size(model):
    masked = view(SOLIDS[0])
    ys, xs = np.nonzero(masked.mask)
    boxed = View(masked.colour, masked.depth, box=(xs.min(), ys.min(), xs.max() + 1, ys.max() + 1))
    vectors = model.look([masked, boxed, vars(masked) | {"focal_length": 570.3 / 2}]).vectors
    np.testing.assert_allclose(vectors[0], vectors[1], atol=1e-3)
    np.testing.assert_allclose(np.exp(vectors[[0, 2], -1]), [44, 88], rtol=0.12)


def test_stripping_depth_from_unseen_frames_keeps_their_words(model, scene):
    stripped = model.look(View(v.colour, None, v.mask) for v in map(view, SOLIDS))
    for phrase in ("red ball", "green ball", "red box", "blue cone"):
        assert stripped.resolve(phrase)["index", "fits"].row(0) == scene.resolve(phrase)["index", "fits"].row(0)


COLOUR = np.zeros((8, 8, 3), np.uint8)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (COLOUR.astype(float), "colour is a float64 array"),
        (COLOUR[..., 0], r"shape \(8, 8\)"),
        ((COLOUR, np.full((8, 8), 700, np.float32)), "float depth must be in metres"),
        ((COLOUR, np.ones((8, 8), np.uint8)), "uint8 array .* expected uint16 or float metres"),
        ((COLOUR, np.ones((4, 8), np.uint16)), "depth size is 8x4"),
        ({"colour": COLOUR, "dept": None}, "dept"),
        (View(COLOUR, box=(9, 9, 12, 12)), "holds none"),
        ("absent.png", "absent.png: no such file"),
        (__file__, "test_model.py: not a PNG"),
    ],
)
def test_other_inputs_are_refused(model, image, message):
    with pytest.raises(WordsightError, match=message):
        model.look([image])


def test_an_empty_scene_has_no_answer(model):
    assert model.look([]).resolve("red ball").is_empty() and model.look([]).describe().is_empty()


def test_search_finds_the_stored_frames(model):
    found = model.search("small red ball", top=6)
    assert sorted(found["frame_id"][:4]) == [f"ball_1_1_{i}" for i in range(1, 5)]
    assert found["fits"].to_list() == [True] * 4 + [False] * 2


def test_search_agrees_with_the_annotations_and_can_give_one_frame_an_object(model, trained):
    annotations = published(trained.store)["annotations"].to_pylist()
    for word in {row["word"] for row in annotations}:
        found = model.search(word, top=1000).filter("fits")["frame_id"]
        assert set(found) == {row["frame_id"] for row in annotations if row["word"] == word}
    balls = model.search("ball", top=3, one_an_object=True)
    assert balls["object_id"].n_unique() == 3 and set(balls["category"]) == {"ball"}


def test_the_commands_answer_without_torch_ray_or_beam(trained, shapes):
    images = [f"{shapes.root}/scene/{name}_crop.png" for name in ("small_red_box", "small_blue_ball")]
    watched = {"PYTHONPROFILEIMPORTTIME": "1"}
    resolved = cli("resolve", "blue thingummy", *images, "--store", trained.store, env=watched)
    assert resolved.out.splitlines()[1].startswith(images[1]) and "not trained on: thingummy" in resolved.out
    assert "Best fit" not in resolved.out
    described = cli(
        "describe",
        f"{images[0]},{images[0].replace('_crop', '_depthcrop')}",
        "--store",
        trained.store,
        "--json",
        env=watched,
    )
    assert "red" in [row["word"] for row in described.json]
    searched = cli("search", "violin", "--store", trained.store, env=watched)
    assert "No answer" in searched.out and "| torch" not in searched.err
    for result in (resolved, described, searched):
        modules = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
        assert "polars" in modules and not {"ray", "apache_beam", "torch", "transformers"} & modules


def test_transforms_need_no_engine_or_storage():
    script = """
import importlib, pkgutil, sys, wordsight.transforms as package
sys.modules.update(dict.fromkeys(["ray", "apache_beam", "polars", "s3fs", "wordsight.store", "wordsight.io"]))
for module in pkgutil.walk_packages(package.__path__, "wordsight.transforms."):
    importlib.import_module(module.name)
assert "wordsight.transforms.training.recipes.paper" in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


MEDS = Solid("can", "yellow", "small")
