"""Beyond a size, the work is bounded by seeded samples. The limits are lowered here, so that small sets meet them."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from tests.helpers import generated
from tests.transforms.training.test_open_vocabulary import assert_same, changed, open_set
from tests.transforms.training.test_recipe import SETTING, trials_of
from wordsight.transforms.evaluation import heldout, picking
from wordsight.transforms.gate import exam
from wordsight.transforms.grounding import memory
from wordsight.transforms.training import fitting, tuning
from wordsight.transforms.training.sampling import assign_folds, fair_sample, some_objects


def test_a_sample_of_objects_follows_the_seed_and_is_whole_below_the_limit():
    data, objects = generated(), np.arange(48) % 2 == 0
    drawn = some_objects(data, objects, 10)
    assert drawn.sum() == 10 and objects[drawn].all()
    assert (drawn != some_objects(replace(data, config=data.config.model_copy(update={"seed": 1})), objects, 10)).any()
    assert (some_objects(data, objects, 24) == objects).all()


@pytest.mark.parametrize(("total", "counts"), [(2, [1, 1, 1]), (6, [1, 2, 2]), (10, [1, 3, 6]), (99, [1, 3, 8])])
def test_groups_share_a_sample_evenly_and_none_is_left_out(total, counts):
    groups = np.repeat([0, 1, 2], [1, 3, 8])
    assert np.bincount(groups[fair_sample(groups, -np.arange(12), total)]).tolist() == counts


def test_picking_shows_no_more_than_a_sample_while_words_are_scored_on_every_object(monkeypatch):
    data = generated()
    whole = heldout.score_fold(data, 0, 0, [])
    monkeypatch.setattr(picking, "MOST_OBJECTS", 8)
    sampled = heldout.score_fold(data, 0, 0, [])
    assert [len(each.phrases.model["top1"]) for each in (whole, sampled)] == [12 * 6, 8 * 6]
    assert 0 < len(sampled.phrases.model["top1_same_category"]) < len(whole.phrases.model["top1_same_category"])
    np.testing.assert_array_equal(sampled.tally.hits, whole.tally.hits)


def test_a_sample_for_picking_within_categories_leaves_each_object_its_rivals(monkeypatch):
    data = generated()
    monkeypatch.setattr(picking, "MOST_OBJECTS", 12)
    monkeypatch.setattr(picking, "MOST_ALIKE", 3)
    shown = data.shown_in(picking.sample_of_alike(data, np.arange(192)))
    assert np.unique(data.categories[shown], return_counts=True)[1].tolist() == [3] * 4


def test_sampled_tuning_and_calibration_still_see_nothing_of_a_folds_objects(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_QUICK_OBJECTS", 16)
    monkeypatch.setattr(tuning, "MOST_JUDGED", 8)
    data = open_set("train.statistics_weight=0.3")
    assert len(fitting.quick_problem(data, np.ones(48, bool), SETTING).rows) == 16 * 4
    other = changed(data, assign_folds(data, 0) == 2)
    assert_same(*(heldout.fit_fold(each, 0, 2, trials_of(each))[1] for each in (data, other)))


def test_the_exam_asks_about_no_more_than_a_sample(monkeypatch):
    monkeypatch.setattr(exam, "MOST_OBJECTS", 5)
    assert [len(questions.categories) for questions in exam.set_questions(generated(), generated())] == [5] * 4


def test_neighbours_are_found_without_holding_every_pair(monkeypatch):
    monkeypatch.setattr(memory, "PAIRS_AT_ONCE", 50_000)
    rng = np.random.default_rng(0)
    looks, candidates, sounds = (rng.normal(size=(2000, 8)) for _ in range(3))
    looks, candidates = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (looks, candidates))
    remembered = memory.Memory(np.arange(2000), looks, sounds, np.ones(2000))

    tracemalloc.start()
    neighbours = remembered.neighbours(candidates)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 2000 * 2000 * 8 / 5
    expected = NearestNeighbors(n_neighbors=memory.NEIGHBOURS).fit(looks).kneighbors(candidates)[1]
    np.testing.assert_array_equal(np.sort(neighbours.memory.object_id[neighbours.objects]), np.sort(expected))
    assert len(remembered.neighbours(candidates[:1]).memory.sound) == memory.NEIGHBOURS
