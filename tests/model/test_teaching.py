"""A user's own words, on a model trained on the generated set."""

import numpy as np
import pytest

import wordsight
from tests.helpers import cli, current
from tests.model.test_model import MEDS, SOLIDS, view
from wordsight import WordsightError


def test_a_taught_phrase_belongs_to_its_user_and_changes_no_other_word(trained, place):
    store = trained.copy(place, ["store"]).store
    base = wordsight.load(store)
    ana = base.teach("My meds", [view(MEDS, 1), view(MEDS, 2)], user="ana")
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
