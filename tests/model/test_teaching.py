"""A user's own words, on a model trained on the generated set."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import wordsight
from tests.helpers import cli, current
from tests.model.test_model import MEDS, SOLIDS, view
from wordsight import WordsightError
from wordsight.datasets.shapes import Solid
from wordsight.transforms.training.teaching import _logistic_regression


def test_a_taught_phrase_belongs_to_its_user_and_changes_no_other_word(trained, place):
    store = trained.copy(place, ["store"]).store
    base = wordsight.load(store)
    ana = base.teach("My meds", [view(MEDS, seed) for seed in range(3)], user="ana")
    bo = base.teach("../=zorp", [view(SOLIDS[3], 1)], user="bo")
    ana = ana.teach("blicket", [view(SOLIDS[2], 1)], user="ana")

    assert (ana.version, wordsight.load(store, alias="ana").version, current(store)["model"]) == ("v4", "v4", "v1")
    assert set(ana.words) - set(base.words) == {"My meds", "blicket"} and set(bo.words) - set(base.words) == {
        "../=zorp"
    }
    views = [view(solid) for solid in [*SOLIDS, MEDS]]
    scene = ana.look(views)
    assert scene.resolve("bring me my meds").filter("fits")["index"].to_list() == [4]
    assert scene.resolve("the blicket")["index"][0] == 2
    np.testing.assert_allclose(
        scene.resolve("red ball")["probability"], base.look(views).resolve("red ball")["probability"], rtol=1e-4
    )
    assert not any("zorp" in path or "meds" in path for path in base.store.list(""))


def test_teaching_again_adds_or_replaces_and_can_be_rolled_back(trained, shapes, tmp_path):
    store = trained.copy(tmp_path, ["store"]).store
    cli("teach", "mine", f"{shapes.root}/scene/small_red_box_crop.png", "--user", "ana", "--store", store)
    model = wordsight.load(store)
    images = [
        model.teach("Mine", [view(MEDS)], "ana", replace).classifiers.descriptions[-1] for replace in (False, True)
    ]
    assert images == [2, 1]
    cli("rollback", "--user", "ana", "--store", store)
    assert wordsight.load(store, alias="ana").classifiers.descriptions[-1] == 2
    assert "ana's own words" in cli("promote", "v2", "--store", store, status=1).err
    assert "taught words" in cli("promote", "v1", "--alias", "ana", "--store", store, status=1).err
    cli("promote", "v1", "--alias", "robot", "--store", store)
    for word, user, message in (
        ("?!", "ana", "cannot be taught"),
        ("x", "robot", "in use"),
        ("x", "a/b", "cannot be an alias"),
    ):
        with pytest.raises(WordsightError, match=message):
            model.teach(word, [view(MEDS)], user)


def test_the_rest_of_a_scene_and_counter_examples_are_what_the_word_does_not_mean(trained, tmp_path):
    model = wordsight.load(trained.copy(tmp_path, ["store"]).store)
    views = [view(MEDS, 1), view(Solid("can", "yellow", "large"), 1), view(Solid("can", "red", "small"), 1)]
    in_scene = model.teach("my can", model.look(views)[0], "ana")
    countered = model.teach("my can", views[:1], "bo", counter=views[1:])
    alone = model.teach("my can", views[:1], "cy")
    ana, bo, cy = (each.classifiers.weights[-1] for each in (in_scene, countered, alone))
    assert np.allclose(ana, bo, atol=1e-2) and not np.allclose(ana, cy, atol=1e-2)
    scene = in_scene.look(views)
    assert scene.find("my can").indices == scene.find("my yellow can").indices == [0]
    assert scene.find("my red can").status == "absent"


def test_a_model_follows_its_store_and_all_users_share_one_network(trained, tmp_path):
    store = trained.copy(tmp_path, ["store"]).store
    robot = wordsight.load(store)
    first = robot.teach("my meds", [view(MEDS, 1)], user="ana")
    ana = wordsight.load(store, alias="ana")
    assert robot.latest() is robot and ana.latest() is ana and ana.network is robot.network
    second = wordsight.load(store).teach("blicket", [view(SOLIDS[2], 1)], user="ana")
    assert ana.latest().version == first.latest().version == second.version != first.version
    assert "blicket" in ana.latest().words and ana.latest().network is robot.network and robot.latest() is robot


def test_a_lessons_fit_is_that_of_scikit_learn():
    rng = np.random.default_rng(0)
    features, labels, weights = rng.normal(size=(60, 8)), np.arange(60) < 3, rng.uniform(0.5, 30, 60)
    coef, intercept, converged = _logistic_regression(features, labels, weights)
    expected = LogisticRegression(tol=1e-9).fit(features, labels, sample_weight=weights)
    assert converged and [*coef, intercept] == pytest.approx([*expected.coef_[0], *expected.intercept_], abs=0.01)
