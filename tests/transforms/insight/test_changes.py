"""The differences between two versions, against sums by hand."""

from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.transforms.insight.test_advice import contents
from wordsight.report.difference import Difference
from wordsight.schemas.scores import HeldOutScores
from wordsight.transforms.insight import changes
from wordsight.transforms.insight.vocabulary import Entry
from wordsight.transforms.text.words import Tokeniser

OBJECTS = ["mug_1", "mug_2", "key_1"]
SAID = st.lists(st.tuples(st.sampled_from(OBJECTS), st.sampled_from(["a red mug", "red mugs", "a key", ""])))


@given(SAID, SAID)
def test_what_one_way_adds_the_other_removes_and_order_is_no_change(first, second):
    old, new = contents(OBJECTS, said=first), contents(OBJECTS, said=second)
    there, back = changes.data_changes(old, new)[-1], changes.data_changes(new, old)[-1]
    assert (there.added, there.removed, there.where) == (back.removed, back.added, back.where)
    assert len(first) + there.added - there.removed == len(second)
    assert not any(change.where for change in changes.data_changes(old, contents(OBJECTS, said=first[::-1])))


def test_a_new_category_or_split_counts_only_for_what_both_versions_have():
    old, new = contents(OBJECTS), contents([*OBJECTS, "hat_1"])
    assert changes.regrouped(old, new) == changes.Regrouped(objects=0, frames=0)
    splits = {"mug_1_0": "test", "mug_1_1": "train", "hat_1_0": "test"}
    new = replace(new, categories=new.categories | {"mug_2": "cup"}, splits=splits)
    assert changes.regrouped(old, new) == changes.Regrouped(objects=1, frames=1)


def test_a_use_that_stays_with_its_object_has_not_changed():
    old = contents(OBJECTS, said=[("mug_1", "a red mug"), ("key_1", "a key")])
    new = contents(OBJECTS, said=[("mug_1", "blue mugs"), ("mug_2", "a key")])
    assert changes.changed_uses(old, new, Tokeniser()) == {"red": 1, "blue": 1, "key": 2}


@pytest.mark.parametrize(
    ("mean", "std", "error", "clear"), [(0.86, 0.08, 0.05, False), (0.69, 0.08, 0.05, True), (0.1, None, None, False)]
)
def test_a_score_has_changed_if_it_moves_by_two_standard_errors(mean, std, error, clear):
    def scores(mean, std):
        counts = dict.fromkeys(("repeats", "candidates", "descriptions", "tested_words", "untested_words"), 1)
        return HeldOutScores(**counts, folds=4, calibration=[], scores={"top1": {"mean": mean, "std": std}})

    [change] = changes.score_changes(scores(0.8, 0.06), scores(mean, std))
    assert (change.error, change.clear) == (pytest.approx(error), clear)


@pytest.mark.parametrize(("after", "error", "is_named"), [(0.7, None, True), (0.97, None, False), (0.7, 0.2, False)])
def test_the_summary_names_another_score_that_moved_far_and_not_by_chance(after, error, is_named):
    scores = [changes.ScoreChange("top1", 1, 1, error, False), changes.ScoreChange("f1", 1, after, error, False)]
    sentences = Difference("v1", "v2", [], changes.Regrouped(0, 0), [], scores, []).sentences()
    assert any(f'"Word F1" went from 1.000 to {after:.3f}' in each for each in sentences) == is_named


def test_words_are_matched_by_stem_and_ranked_by_their_descriptions_before_their_scores():
    def entry(word, f1, support=16, stem=None):
        return Entry(word, stem or word, 50, support, support, 0.5, False, True, "tested", f1=f1)

    old = [
        entry("mug", 0.9),
        entry("red", 0.5),
        entry("odd", 0.5, 2),
        entry("keys", 0.5, stem="key"),
        entry("tin", 0.5),
    ]
    new = [entry("mug", 0.8), entry("red", 0.9), entry("odd", 0.6, 2), entry("key", 0.5), entry("cup", None)]
    found = changes.word_changes(old, new, Counter(mug=40, cup=30, key=10))
    assert [(each.word, each.change) for each in found] == [
        ("mug", "harmed"),
        ("cup", "gained"),
        ("key", "used differently"),
        ("red", "improved"),
        ("tin", "lost"),
    ]
