"""Requests about whole frames, with a model trained on the generated set."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import wordsight
from tests.transforms.requests.test_parser import GRAMMAR_WORDS
from wordsight import View
from wordsight.datasets.shapes import Solid

# In a row from left to right, the last two further back: the column and row of each one's 128 pixels.
PLACED = {
    Solid("ball", "red", "small"): (0, 250),
    Solid("box", "blue", "large"): (130, 250),
    Solid("ball", "red", "large"): (260, 250),
    Solid("ball", "green", "small"): (510, 250),
    Solid("cone", "yellow", "large"): (130, 110),
    Solid("can", "green", "large"): (400, 60),
}


def picture():
    colour, masks = np.full((400, 640, 3), 190, np.uint8), np.zeros((len(PLACED), 400, 640), bool)
    for mask, (solid, (left, top)) in zip(masks, PLACED.items(), strict=True):
        view, window = solid.render(np.random.default_rng(5)), np.s_[top : top + 128, left : left + 128]
        mask[window] = view.mask
        colour[mask] = view.colour[view.mask]
    return colour, masks


@pytest.fixture(scope="module")
def model(trained):
    return wordsight.load(trained.store)


@pytest.fixture(scope="module")
def scene(model):
    colour, masks = picture()
    return model.scan(colour, objects=masks)


FOUND = {
    "the ball on the left": [0],
    "the ball on the right": [3],
    "the red ball on the right": [2],
    "the middle ball": [2],
    "the second ball from the left": [2],
    "the ball to the left of the box": [0],
    "the red ball to the right of the box": [2],
    "the ball nearest the can": [3],
    "the ball farthest from the box": [3],
    "the thing behind the box": [4],
    "the thing in front of the cone": [1],
    "the thing between the two red balls": [1],
    "the farthest thing": [5],
    "the biggest ball": [2],
    "the smaller of the two red balls": [0],
    "the ball that is bigger than the green ball": [2],
    "the ball that isn´t red": [3],
    "the red ball, but not the one on the left": [2],
    "the red ball, no, the green one": [3],
    "both red balls": [0, 2],
    "the two rightmost balls": [2, 3],
    "the green things": [3, 5],
    "everything except the balls": [1, 4, 5],
    "the thing farthest from the red balls": [3],
    "a red ball and the large red ball": [0, 2],
    "the cone and the can": [4, 5],
    "the blue cone or the box": [1],
}


@pytest.mark.parametrize(("phrase", "indices"), FOUND.items())
def test_a_request_finds_what_it_means(scene, phrase, indices):
    answer = scene.find(phrase)
    assert (answer.status, sorted(answer.indices)) == ("found", indices)
    ranking = scene.resolve(phrase)
    assert ranking["index"][0] in indices and set(indices) <= set(ranking.filter("fits")["index"])


@pytest.mark.parametrize(
    ("phrase", "status", "said"),
    [
        ("the box on the right", "absent", "nothing"),
        ("the ball under the box", "absent", "nothing"),
        ("the ball next to the red cone", "absent", "no red cone"),
        ("the fourth ball from the left", "absent", "nothing"),
        ("both cones", "absent", "only 1"),
        ("the cone and the blue ball", "absent", "nothing"),
        ("both balls", "ambiguous", "which 2"),
        ("the green thing", "ambiguous", "the bigger one or the smaller one"),
        ("the ball inside the box", "not_understood", '"inside the box"'),
        ("don't take the box", "not_understood", "which object"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(scene, phrase, status, said):
    answer = scene.find(phrase)
    assert answer.status == status and said in answer.message
    assert status == "ambiguous" or not answer.indices


def test_asking_back_names_what_tells_the_rivals_apart_and_the_reply_settles_it(scene):
    for seen, phrase, replies in [
        (scene[[0, 3]], "the ball", ["the red one", "the green one"]),
        (scene, "the red ball", ["the bigger one", "the smaller one"]),
        (scene, "the ball", ["the one on the left", "the one in the middle", "the one on the right"]),
    ]:
        asked = seen.find(phrase)
        assert asked.status == "ambiguous" and all(reply in asked.message for reply in replies)
        settled = [seen.find(f"{phrase}, {reply}").indices for reply in replies]
        assert sorted(settled) == [[index] for index in sorted(asked.indices)]


def test_no_number_of_places_brings_back_a_forbidden_object(scene):
    places = "the thing between the two red balls and below the cone and next to the small red ball"
    assert scene.find(places).indices == [1]
    assert scene.find(f"{places}, but not the box").status == "absent"
    assert scene.resolve(f"{places}, but not the box")["index"][-1] == 1


def test_anything_but_gives_one_object_and_never_the_forbidden_one(scene):
    for index, name in ((1, "box"), (4, "cone"), (5, "can")):
        answer = scene.find(f"anything but the {name}")
        assert answer.status == "found" and len(answer.indices) == 1
        assert sorted(scene.resolve(f"anything but the {name}").filter("fits")["index"]) == sorted(
            {*range(6)} - {index}
        )


@pytest.mark.parametrize(
    ("phrase", "seats", "index"),
    [
        ("the ball on the left", {"listener": "opposite"}, 3),
        ("the ball on your left", {"listener": "opposite"}, 3),
        ("the ball on my left", {"listener": "opposite"}, 0),
        ("the ball on my left", {"speaker": "opposite"}, 3),
        ("the ball on your left", {"speaker": "opposite"}, 0),
        ("the green thing closest to you", {"listener": "opposite"}, 5),
        ("the green thing closest to me", {"listener": "opposite"}, 3),
        ("the thing in front of the box", {"listener": "opposite"}, 4),
    ],
)
def test_whose_left_is_meant(scene, phrase, seats, index):
    assert scene.find(phrase, **seats).indices == [index]


def test_mirroring_a_scene_swaps_left_and_right(model):
    colour, masks = picture()
    mirrored = model.scan(colour[:, ::-1], objects=masks[..., ::-1])
    for phrase, indices in FOUND.items():
        swapped = phrase.replace("left", "LEFT").replace("right", "left").replace("LEFT", "right")
        assert sorted(mirrored.find(swapped).indices) == indices, swapped


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_objects_changes_nothing(model, scene, seed):
    colour, masks = picture()
    order = np.random.default_rng(seed).permutation(len(masks))
    shuffled = model.scan(colour, objects=list(masks[order]))
    for phrase in FOUND:
        assert sorted(order[shuffled.find(phrase).indices]) == FOUND[phrase]
        before, after = (each.resolve(phrase).sort("index")["probability"].to_numpy() for each in (scene, shuffled))
        np.testing.assert_allclose(after, before[order], atol=0.02)


def test_the_parts_of_a_spatial_request_add_up_to_the_choice(scene):
    ranking = scene.resolve("the ball to the left of the box")
    parts = ranking["parts"].struct.unnest()
    assert parts.columns == ["ball", "(same kind)", "(to the left of the box)"]
    odds = np.exp(parts.to_numpy().sum(1))
    np.testing.assert_allclose(ranking["probability"], odds / odds.sum(), rtol=1e-4)


def test_views_of_one_frame_have_places_but_separate_crops_do_not(model, scene):
    colour, masks = picture()
    assert model.look([View(colour.copy(), mask=mask) for mask in masks]).find("the ball on the right").indices == [3]
    crops = model.look([View(crop.colour, mask=crop.mask) for crop in scene.pixels])
    answer = crops.find("the ball on the right")
    assert answer.status == "not_understood" and "whole frame" in answer.message
    assert not crops.resolve("the biggest ball")["fits"].any() and crops.find("the large ball").indices == [2]
    with pytest.raises(wordsight.WordsightError, match="separate images"):
        crops.draw()


@given(st.lists(st.sampled_from([*GRAMMAR_WORDS, "ball", "box", "balls", "biggest", "under", "middle"]), max_size=14))
@settings(max_examples=300, suppress_health_check=list(HealthCheck))
def test_any_request_gets_an_answer_from_any_number_of_objects(scene, words):
    for chosen in ([], [0], range(6)):
        part, phrase = scene[list(chosen)], " ".join(words)
        answer, ranking = part.find(phrase), part.resolve(phrase)
        assert bool(answer.indices) == (answer.status in ("found", "ambiguous"))
        assert set(answer.indices) <= set(ranking.filter("fits")["index"])
        assert ranking["probability"].sum() == pytest.approx(1 if chosen else 0)
