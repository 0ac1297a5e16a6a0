"""Runs with a text encoder. The network is seeded, so these test what a run does, and not how well it learns."""

import shutil

import numpy as np
import pytest

import wordsight
from tests.helpers import COLOURS, Project, current, published, read, write
from tests.networks import siglip
from wordsight.pipelines.extract.shards import TextTask
from wordsight.store import gc
from wordsight.store.store import Store


@pytest.fixture(scope="module")
def moved(tiny, shapes, tmp_path_factory):
    """A store of the fast preset with a taught word, after a run with a text encoder."""
    folder = tmp_path_factory.mktemp("texts")
    siglip(folder / "network", [*COLOURS, "ball", "box", "can", "cone", "small", "large"])
    project = tiny.copy(folder)
    wordsight.load(project.store).teach("my meds", [f"{shapes.root}/scene/small_red_box_crop.png"], "ana")
    settings = [f"encoder.model={folder}/network", "encoder.size=32", "registry.max_drop=1"]
    settings += [
        f"encoder.depth_model={wordsight.load(project.store).record.config['encoder']['model']}",
        "encoder.depth_size=67",
    ]
    project = Project(project.root, ("--preset=default", *(f"--set={each}" for each in settings)))
    project.result = project.run_here().json
    return project


def test_a_store_moves_to_the_new_encoder_through_the_gate_with_its_users(moved, shapes):
    assert moved.result["outcome"] == "published" and moved.result["comparison"]
    ana = wordsight.load(moved.store, alias="ana")
    assert ana.record.base == moved.result["model"] and ana.spec.blend
    scene = ana.look([f"{shapes.root}/scene/{name}_crop.png" for name in ("small_blue_ball", "small_red_box")])
    assert scene.find("my meds").indices == scene.find("my red meds").indices == [1]


def test_scores_stand_beside_chance_and_zero_shot(moved):
    held_out = moved.result["held_out"]
    for name in ("top1", "top1_known_kinds", "top1_same_category"):
        assert held_out["scores"][name]["mean"] > 1.2 * held_out["chance"][name] and name in held_out["zero_shot"]
    page = read(f"{moved.store}/{moved.result['report']}").decode()
    assert f"from your descriptions, is right {held_out['zero_shot']['top1']:.1%} of the time" in page
    assert {"right_acceptance", "refusal", "false_acceptance", "skill"} <= set(held_out["scores"])


def test_a_words_probability_follows_from_its_row(moved):
    tables = published(moved.store)
    vectors = dict(zip(*tables["features"].select(["frame_id", "vector"]).to_pydict().values(), strict=True))
    rows = {row["word"]: row for row in tables["classifiers"].to_pylist()}
    annotations = tables["annotations"].to_pylist()
    logits = [
        np.dot(vectors[each["frame_id"]], rows[each["word"]]["weights"]) + rows[each["word"]]["bias"]
        for each in annotations
    ]
    assert len(annotations) > 100
    np.testing.assert_allclose([each["probability"] for each in annotations], 1 / (1 + np.exp(-np.array(logits))), 1e-2)


def test_the_store_alone_answers_a_word_that_was_never_trained(moved, tmp_path):
    store = shutil.copytree(moved.store, tmp_path / "store")
    gc.collect(Store.open(store), 0, dry_run=False)
    texts = published(str(store), current(store)["tables"])["texts"]
    model = wordsight.load(store)
    stored = texts["vector"][texts["text"].to_pylist().index("red")].as_py()
    assert model.network.embed("red") @ stored > 0.995
    found = model.search("a violin", top=128)
    assert found["unknown"][0].to_list() == ["violin"] and found["probability"].n_unique() > 100


@pytest.mark.slow
def test_only_new_texts_are_encoded(moved, tmp_path, monkeypatch):
    project, encoded = moved.copy(tmp_path), set()
    write(f"{project.root}/descriptions.csv", read(f"{project.root}/descriptions.csv") + b"ball_1,shiny orb\n")

    def task(store, plan):
        encoded.update(plan.fresh)
        return TextTask(store, plan)

    task.write = TextTask.write
    monkeypatch.setattr("wordsight.pipelines.train.texts.TextTask", task)
    assert project.run_here().json["outcome"] == "published"
    assert encoded == {"shiny orb", "shiny", "orb"}
