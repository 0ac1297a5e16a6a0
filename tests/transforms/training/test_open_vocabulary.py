"""Training and scoring with a text side, on generated vectors whose space of texts is known."""

import zlib
from dataclasses import fields, replace

import numpy as np
import pytest

from tests.helpers import COLOURS, SHAPES, generated, settings
from tests.transforms.training.test_recipe import held_out, trials_of, with_texts
from wordsight.transforms.answers.decision import decide
from wordsight.transforms.answers.listener import Listener
from wordsight.transforms.answers.looks import Looks
from wordsight.transforms.evaluation import heldout
from wordsight.transforms.grounding.open_scoring import OpenScorer
from wordsight.transforms.training.grounder import fit_to_publish
from wordsight.transforms.training.recipes import tokeniser_for
from wordsight.transforms.training.recipes.recipe import Setting
from wordsight.transforms.training.sampling import assign_folds
from wordsight.transforms.training.texts import TextVectors, texts_needed
from wordsight.transforms.training.tuning import Choice

CHOICE = Choice(Setting(8, 0.3, 1, 0.3), 0.2)
AXES = {word: axis for axis, word in enumerate([*COLOURS, *SHAPES, "violin"])} | {"crimson": 0, "sphere": 4}


def embed(text):
    """As in SigLIP, most of a text's vector is common to all texts, and a true match has a cosine of about 0.15."""
    vector = np.random.default_rng(zlib.crc32(text.encode())).normal(0, 0.002, 12)
    axes = [AXES[word] for word in text.split() if word in AXES]
    vector[axes] += 0.22 / max(len(axes), 1)
    vector[11] = 1
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def with_text_side(data):
    vectors = data.vectors.copy()
    vectors[:, 11] = 0
    vectors[:, :12] /= np.linalg.norm(vectors[:, :12], axis=1, keepdims=True)
    texts = texts_needed(data.corpus.texts, tokeniser_for(data.config))
    return replace(data, vectors=vectors, texts=TextVectors(texts, np.array([embed(text) for text in texts])))


def open_set(*assignments):
    return with_text_side(generated(settings("train.C=[0.1, 8]", *assignments, name="default")))


def changed(data, objects):
    """With other features and descriptions for `objects`, a mask."""
    noise = np.random.default_rng(1).normal(0, 5, data.vectors.shape).astype(np.float32)
    said = zip(data.corpus.objects, data.corpus.texts, strict=True)
    other = with_text_side(with_texts(data, ["zorp reds violin" if objects[i] else text for i, text in said]))
    return replace(other, vectors=data.vectors + noise * objects[data.objects, None])


def assert_same(left, right):
    assert left.blend == right.blend
    for part in ("classifiers", "memory"):
        for field in fields(getattr(left, part)):
            np.testing.assert_array_equal(*(getattr(getattr(each, part), field.name) for each in (left, right)))


def test_no_weight_memory_or_calibration_of_a_fold_depends_on_its_objects():
    data = open_set()
    other = changed(data, assign_folds(data, 0) == 2)
    assert_same(*(heldout.fit_fold(each, 0, 2, trials_of(each))[1] for each in (data, other)))
    ours, theirs = (heldout.fit_fold(each, 0, 1, [])[1].blend for each in (data, other))
    assert ours.familiar != theirs.familiar and ours.threshold != theirs.threshold


def test_a_fixed_splits_test_objects_are_scored_and_never_trained_on():
    data = open_set()
    is_test = np.arange(48) % 8 >= 6
    data = replace(data, splits=np.where(is_test[data.objects], "test", "train"))
    assert_same(*(fit_to_publish(each, CHOICE) for each in (data, changed(data, is_test))))
    assert heldout.tests_of(data) == [None]
    fold = heldout.score_fold(data, 0, None, [])
    scores = heldout.summarise(data, [[fold]])[1]
    assert scores.fixed_split and scores.unseen and len(fold.phrases.model["top1"]) == 12 * 6


def test_a_split_with_an_object_on_both_sides_is_not_called_unseen():
    data = replace(open_set(), splits=np.tile(["train", "train", "train", "test"], 48))
    assert not heldout.summarise(data, [[heldout.score_fold(data, 0, None, [])]])[1].unseen


@pytest.mark.parametrize(
    ("phrase", "status", "indices"),
    [
        ("the red ball", "found", [0]),
        ("the crimson sphere", "found", [0]),
        ("the ball that is not crimson", "found", [1]),
        ("the ball", "ambiguous", [0, 1]),
        ("the red violin", "absent", []),
        ("the yellow star", "absent", []),
        ("not red", "not_understood", []),
    ],
)
def test_find_knows_words_that_it_was_not_trained_on(phrase, status, indices):
    data = open_set()
    fitted = fit_to_publish(data, CHOICE)
    scorer = OpenScorer(fitted.classifiers, tokeniser_for(data.config), fitted.memory, fitted.blend, embed)
    rows = [list(data.frame_ids).index(name) for name in ("ball_0_0", "ball_1_0", "box_2_0")]
    listener = Listener(Looks(scorer, scorer.see(data.vectors[rows], data.has_depth[rows])), None)
    answer = decide(listener.hear(phrase), listener)
    assert (answer.status, sorted(answer.indices)) == (status, indices)


def test_a_lower_rate_of_false_acceptance_is_obeyed():
    loose, strict = (held_out(open_set(f"train.false_acceptance={rate}"))[1].scores for rate in (0.5, 0.05))
    assert strict["false_acceptance"].mean <= 0.1 < loose["false_acceptance"].mean
