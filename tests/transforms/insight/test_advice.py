"""Each check, on contents whose weaknesses are planted."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wordsight.transforms.insight import advice
from wordsight.transforms.insight.contents import Contents, Description, Range, View
from wordsight.transforms.insight.vocabulary import Entry
from wordsight.transforms.text.words import Tokeniser

KINDS = ["mug", "ball", "key", "sock", "pen", "hat", "fork", "book", "shoe", "comb"]


def contents(objects, views=4, said=None, without_images=()):
    said = [(name, f"a {name[:-2]}") for name in objects for _ in range(6)] if said is None else said
    return Contents(
        views={f"{name}_{view}": View(name, f"{name}{view}") for name in objects for view in range(views)},
        categories={name: name[:-2] for name in objects},
        used=[Description(f"said.csv:{line}", *each) for line, each in enumerate(said)],
        without_images=[Description("said.csv:0", name, "a thing") for name in without_images],
    )


def ids(found):
    return [case.id for case in found.cases]


def test_gaps_are_counted_and_named():
    said = [("mug_1", "a mug"), ("mug_1", "a cup"), ("mug_2", "a mug")]
    data = contents(["mug_1", "mug_2", "key_1"], said=said, without_images=["hat_1", "pen_1", "pen_1"])
    lone, absent = advice.lone_categories(data, None), advice.objects_without_images(data)
    assert lone.finding.startswith("1 of 2 categories") and ids(lone) == ["key"]
    assert absent.finding.startswith("2 of 4 described objects have no images, so 3 ") and ids(absent) == [
        "pen_1",
        "hat_1",
    ]
    assert ids(advice.undescribed_objects(data)) == ["key_1", "mug_2"]
    assert data.shape().objects_per_category == Range(1, 1.5, 2)
    assert data.shape().descriptions_per_object == Range(0, 1, 2)


def test_a_rare_weakness_is_minor_and_comes_last():
    objects = [f"{kind}_{n}" for kind in KINDS for n in (1, 2)] + ["cap_1"]
    data = contents(objects, without_images=["a_1", "b_1", "c_1"])
    checks = [advice.lone_categories(data, None), advice.undescribed_objects(data), advice.objects_without_images(data)]
    assert [(each.kind, each.notable) for each in advice.most_helpful_first(checks)] == [
        ("objects_without_images", True),
        ("one_object_categories", False),
    ]


def test_only_common_visual_words_count_as_resting_on_one_object():
    def entry(word, descriptions, support, visual=True):
        return Entry(word, word, descriptions, 9, support, 0.5, False, visual, "tested")

    found = advice.lone_words([entry("teal", 9, 1), entry("red", 90, 8), entry("odd", 2, 1), entry("is", 9, 1, False)])
    assert (ids(found), found.total, found.notable) == (["teal"], 2, True)


def test_a_description_of_another_kind_is_found_but_a_vague_one_is_not():
    objects = [f"{kind}_{n}" for kind in KINDS for n in (1, 2)]
    said = [("mug_1", "a sock"), ("mug_2", "some thing")] + [(name, f"a {name[:-2]}") for name in objects] * 6
    [case] = advice.unsuitable_descriptions(contents(objects, said=said), Tokeniser()).cases
    assert str(case) == 'said.csv:0 ("a sock" is given for mug_1, but suits sock_1)'
    assert not advice.unsuitable_descriptions(contents(objects, said=said[:2]), Tokeniser()).total


@given(st.integers(0, 79), st.integers(1, 9), st.integers(0, 1000))
def test_a_view_of_another_kind_is_found_wherever_it_lies(row, step, seed):
    data = contents([f"{kind}_{n}" for kind in KINDS for n in (1, 2)])
    kinds, frames = np.arange(80) // 8, list(data.views)
    noise = np.random.default_rng(seed).normal(3, 0.05, (80, 10))
    assert not advice.stray_views(data, frames, np.eye(10)[kinds] + noise).cases
    kinds[row] = (kinds[row] + step) % 10
    [case] = advice.stray_views(data, frames, np.eye(10)[kinds] + noise).cases
    assert case.id == frames[row] and f"looks like {KINDS[kinds[row]]}_" in case.detail


def test_a_picture_under_two_objects_is_found_but_not_one_that_an_object_repeats():
    data = contents(["mug_1", "mug_2"])
    data.views.update(again=View("mug_1", "mug_11"), copy=View("mug_2", "mug_10"))
    assert list(map(str, advice.shared_images(data).cases)) == ["copy (it is the same as mug_1_0)"]
