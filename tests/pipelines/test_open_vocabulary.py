"""The default preset with its real weights, on real data and beside the zero-shot peers."""

import shutil

import pytest

import wordsight
from benchmarks import accuracy, grounding, requests, scenes, zero_shot
from tests.helpers import cli_here
from wordsight.datasets.scene_scoring import score_scenes
from wordsight.store import weights
from wordsight.transforms.encoders.texts import TorchTextEncoder

pytestmark = pytest.mark.slow


def learnt(images, descriptions, store, *options):
    cli_here("run", "--images", images, "--descriptions", descriptions, "--store", store, *options)
    return wordsight.load(store)


@pytest.fixture(scope="module")
def on_umbc(data, shared_ray, tmp_path_factory):
    return learnt(data / "umbc/images", data / "umbc/english_raw.conf", tmp_path_factory.mktemp("open-umbc"))


@pytest.fixture(scope="module")
def on_uw(data, shared_ray, tmp_path_factory):
    said = data / "uw/UW_document_per_instance_english.conf"
    return learnt(data / "uw/rgbd-dataset", said, tmp_path_factory.mktemp("open-uw"))


def assert_no_lower_than_zero_shot(contest):
    print(contest)
    lead, error = contest.lead()
    assert lead >= -error


@pytest.mark.parametrize(("name", "top1", "f1"), [("on_umbc", 0.9, 0.68), ("on_uw", 0.9, 0.38)])
def test_held_out_scores(name, top1, f1, request):
    scores = {key: score.mean for key, score in request.getfixturevalue(name).record.held_out.scores.items()}
    print(scores)
    assert scores["top1"] >= top1 and scores["f1"] >= f1
    assert scores["right_acceptance"] >= 0.85 and scores["false_acceptance"] <= 0.12


@pytest.mark.parametrize("name", ["on_uw", "on_umbc"])
def test_held_out_beside_zero_shot(name, request):
    contest = grounding.held_out(request.getfixturevalue(name))
    assert_no_lower_than_zero_shot(contest)
    assert name == "on_uw" or contest.lead()[0] >= 0


def test_a_model_fitted_in_float32_is_as_good_with_a_robots_arithmetic(on_uw):
    print(scores := grounding.across_arithmetic(on_uw))
    assert any(exact != rounded for exact, rounded in scores.values())
    for name in ("top1", "right_acceptance", "false_acceptance"):
        exact, rounded = scores[name]
        assert rounded == pytest.approx(exact, abs=0.01)


def test_in_cluttered_scenes_from_another_camera(on_uw, data):
    assert_no_lower_than_zero_shot(scenes.ycb(on_uw, data))


def test_requests_about_raw_frames_of_a_room(on_uw, data):
    scores = score_scenes(on_uw, str(data / "scenes/room")).requests
    print(scores.right, scores.wrong, scores.top_1)
    assert scores.right >= 52
    ruling_out = {row["text"] for row in scenes.rows_of(data / "scenes/room/phrases.csv") if row["kind"] == "exclusion"}
    answers = [row for row in scores.rows if row.request.text in ruling_out]
    assert len(answers) == 9 and all(set(row.labels) <= set(row.request.labels) for row in answers)


def test_colours_rule_out_and_settle_a_question_and_a_near_miss_is_not_of_the_kind(on_uw, data):
    folder = data / "scenes/room"
    scene = on_uw.scan(folder / "00450_colour.png", folder / "00450_depth.png", camera=folder / "camera.json")
    mug, yellow_bowl, blue_bowl = 0, 3, 4
    assert "the blue one" in scene.find("the bowl").message
    assert scene.find("the bowl, the blue one").indices == [blue_bowl]
    assert scene.find("a bowl, not the blue one").indices == [yellow_bowl]
    assert scene.find("the mug at the back").status == scene.find("two mugs").status == "absent"
    assert blue_bowl not in scene.find("a bowl, but not the big one").indices
    assert mug not in scene.find("the thing farthest from the mug").indices
    scene = on_uw.scan(folder / "00000_colour.png", folder / "00000_depth.png", camera=folder / "camera.json")
    can = 3  # which is hard to make out in this view
    assert all(can not in scene.find(f"{some} except the can").indices for some in ("everything", "anything"))


def test_real_instructions_about_blocks(on_umbc, data):
    scores = score_scenes(on_umbc, str(data / "scenes/blocks"), listener="opposite").requests
    print(scores.right, scores.wrong, scores.top_1)
    assert scores.count == 700 and scores.top_1 >= 0.62


def test_raw_cluttered_frames_beside_a_detector(on_uw, data):
    print(boxes := requests.beside_a_detector(on_uw, data))
    assert boxes.ours >= boxes.peer + 0.1


@pytest.mark.parametrize("share", accuracy.SHARES)
def test_with_few_descriptions(on_umbc, share):
    print(contest := grounding.held_out(on_umbc, share))
    assert contest.lead()[0] >= 0


def test_in_spanish(on_umbc, data, tmp_path):
    store = shutil.copytree(on_umbc.store.uri, tmp_path / "store")  # for its features
    (store / "current.json").unlink()
    model = learnt(data / "umbc/images", data / "umbc/spanish_raw.conf", store, "--language=es")
    print(model.record.held_out)
    assert model.spec.language == "es" and model.record.held_out.scores["top1"].mean >= 0.8


def test_the_stored_text_encoder_agrees_with_the_stock_one(on_uw):
    texts = ["the red ceramic mug", "una taza roja", "a very " + "long " * 80 + "banana"]
    stock = zero_shot.text_vectors(zero_shot.PEERS["SigLIP 2"], texts)
    in_torch = TorchTextEncoder(on_uw.spec.encoder, weights.read(on_uw.store, on_uw.record.weights["text"]))
    assert (in_torch.encode(texts) * stock).sum(1).min() > 0.998
    assert min(on_uw.network.embed(text) @ vector for text, vector in zip(texts, stock, strict=True)) > 0.998


def test_a_colour_alone_does_not_make_an_object_fit(on_uw, data):
    scene = on_uw.look([min(data.glob(f"uw/rgbd-dataset/*/{name}/*_crop.png")) for name in ("apple_1", "banana_1")])
    assert scene.find("the red apple").indices == [0] and scene.find("the plantain").indices == [1]
    assert [scene.find(f"the red {thing}").status for thing in ("violin", "mug", "stapler")] == ["absent"] * 3


def test_words_with_no_visual_meaning_are_not_listed(on_uw):
    listed = set(on_uw.table("annotations").read()["word"].to_pylist())
    assert {"red", "apple"} <= listed and not {"could", "might", "humans"} & listed
    assert len({"gray", "grey"} & set(on_uw.words)) == 1


@pytest.mark.parametrize("views", [1, 2, 4])
def test_a_word_taught_in_a_room_fits_its_object_and_not_the_others(on_uw, data, views):
    print(rates := scenes.taught_in_room(on_uw, data, views, with_rest=True))
    assert rates[0] >= 0.85 and rates[1] <= 0.05


@pytest.fixture(scope="module")
def taught_on_umbc(on_umbc, data):
    return accuracy.taught_accuracy(on_umbc, data)


def test_a_taught_word_tells_its_object_from_other_kinds(taught_on_umbc):
    among_kinds, _ = taught_on_umbc
    assert among_kinds >= 0.9


@pytest.mark.xfail(strict=True, reason="the aim is not met: docs/benchmarks.md has the figure")
def test_a_taught_word_tells_its_object_from_others_of_its_kind(taught_on_umbc):
    _, within_kind = taught_on_umbc
    assert within_kind >= 0.9
