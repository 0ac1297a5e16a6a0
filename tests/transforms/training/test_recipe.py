"""The default recipe and the held-out protocol, on generated vectors."""

from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from tests.helpers import COLOURS, generated, settings
from wordsight.transforms.evaluation import categories, heldout
from wordsight.transforms.evaluation.metrics import Tally
from wordsight.transforms.evaluation.picking import pick
from wordsight.transforms.grounding.classifiers import sigmoid
from wordsight.transforms.training.corpus import Corpus
from wordsight.transforms.training.documents import Truth
from wordsight.transforms.training.fitting import Problem
from wordsight.transforms.training.grounder import fit_to_publish
from wordsight.transforms.training.recipes import make_dataset, recipe_for, tokeniser_for
from wordsight.transforms.training.recipes.recipe import Setting
from wordsight.transforms.training.recipes.shares import Shares
from wordsight.transforms.training.sampling import assign_folds
from wordsight.transforms.training.tuning import Choice, Trial, Validator, families, grid, splits

SETTING = Setting(8, 0.3, 1)
PAPER = (
    "encoder.statistics=false",
    "fusion.streams=frozen",
    "fusion.width=64",
    "train.recipe=paper",
    "train.C=[1, 100]",
    "train.statistics_weight=1",
)


def trials_of(data):
    """As the train stage makes them, each fit starting from another of its family."""
    trials = []
    for family in families(grid(data.config.train)):
        scores = {split: Validator(data).score(0, family, split) for split in splits(data)}
        for number, setting in enumerate(family):
            trials.append(Trial.of(setting, {split: each[number] for split, each in scores.items()}))
    return trials


def held_out(data):
    trials = trials_of(data)
    return heldout.summarise(data, [[heldout.score_fold(data, 0, fold, trials) for fold in range(4)]])


def with_texts(data, texts, objects=None):
    objects = data.corpus.objects if objects is None else objects
    return replace(data, corpus=Corpus.of(texts, objects, data.corpus.frames, tokeniser_for(data.config)))


def small(descriptions, **options):
    frames = [(f"{name}_{view}", name, None) for name in sorted({row[0] for row in descriptions}) for view in range(2)]
    return make_dataset(
        settings(**options), frames, np.zeros((len(frames), 42), np.float32), np.zeros(len(frames), bool), descriptions
    )


def test_targets_are_shares_and_a_frames_own_descriptions_count_for_more():
    data = small(
        [("a", None, "red apples"), ("a", None, "red, red apples"), ("a", "a_0", "green apple"), ("b", None, "green")]
    )
    labels = Shares(data, np.arange(4), own_weight=1)
    targets, weights = labels(stems := labels.vocabulary())
    assert data.corpus.spellings[stems].tolist() == ["apples", "green", "red"]
    np.testing.assert_allclose(weights, [[2.5, 1.5, 0.5, 0.5]])
    np.testing.assert_allclose(targets, [[1, 1, 0, 0], [1.5 / 2.5, 1 / 3, 1, 1], [1 / 2.5, 2 / 3, 0, 0]], rtol=1e-6)


def test_a_word_on_a_general_stop_list_is_learnt_only_if_it_tells_objects_apart():
    data = small(
        [(name, None, f"esto es un objeto {word}") for name, word in (("a", "largo"), ("b", "rojo")) for _ in range(6)],
        language="es",
    )
    assert data.corpus.spellings[recipe_for(data).vocabulary()].tolist() == ["largo", "objeto", "rojo"]


def test_folds_hold_whole_objects_and_every_category():
    data = generated()
    folds = assign_folds(data, 0)
    assert all(np.bincount(folds[data.categories == name]).tolist() == [2] * 4 for name in set(data.categories))
    assert (folds != assign_folds(data, 1)).any()


@pytest.mark.parametrize("assignments", [("train.C=[0.1, 8]",), PAPER], ids=["shares", "paper"])
def test_nothing_fitted_for_a_fold_depends_on_its_objects(assignments, request):
    if assignments == PAPER:
        request.getfixturevalue("gensim")
    data = generated(settings(*assignments))
    held = assign_folds(data, 0) == 2
    noise = np.random.default_rng(1).normal(0, 5, data.vectors.shape).astype(np.float32)
    texts = [
        "zorp reds reds reds blues" if held[i] else text
        for i, text in zip(data.corpus.objects, data.corpus.texts, strict=True)
    ]
    other = replace(with_texts(data, texts), vectors=data.vectors + noise * held[data.objects, None])

    (seen, fit, _), (other_seen, other_fit, _) = (heldout.fit_fold(d, 0, 2, trials_of(d)) for d in (data, other))

    np.testing.assert_array_equal(seen.data.vectors[~held[data.objects]], other_seen.data.vectors[~held[data.objects]])
    for field in fields(fit.classifiers):
        np.testing.assert_array_equal(getattr(fit.classifiers, field.name), getattr(other_fit.classifiers, field.name))
    assert not np.array_equal(*(heldout.fit_fold(d, 0, 1, [])[1].classifiers.bias for d in (data, other)))


def test_scores_are_high_and_fall_to_chance_when_descriptions_are_shuffled():
    data = generated()
    scores = held_out(data)[1].scores
    assert scores["top1"].mean > 0.75 and scores["f1"].mean > 0.95
    moves = (np.random.default_rng(seed).permutation(48) for seed in range(4))
    shuffled = [held_out(with_texts(data, data.corpus.texts, move[data.corpus.objects]))[1].scores for move in moves]
    assert np.mean([s["top1"].mean for s in shuffled]) == pytest.approx(1 / 6, abs=0.05)


def test_a_word_of_one_object_is_trained_and_listed_as_untested():
    data = generated()
    texts = [f"{text} zorp" if i == 0 else text for i, text in zip(data.corpus.objects, data.corpus.texts, strict=True)]
    row = next(row for row in held_out(with_texts(data, texts))[0] if row.word == "zorp")
    assert (row.status, row.objects, row.f1) == ("too few objects", 1, None)


@pytest.mark.usefixtures("gensim")
def test_word_scores_are_counted_against_the_same_labels_for_every_recipe():
    def tested(*assignments):
        data = generated(settings(*assignments))
        # The paper's recipe counts one description that repeats a word, and takes "balls" for a word of its own.
        texts = [text.replace("the ball", "the balls").replace("it is red", "red, red") for text in data.corpus.texts]
        texts[0] += " shiny shiny"
        texts[-1] += " shiny shiny"
        metrics = held_out(with_texts(data, texts))[0]
        return {
            (m.word.removesuffix("s"), m.objects, m.positives, m.negatives) for m in metrics if m.status == "tested"
        }

    default = tested("train.C=8", "train.statistics_weight=0.3")
    assert default == tested("train.recipe=paper", "train.C=8", "train.statistics_weight=1")
    assert len(default) == 10 and ("red", 12, 48, 144) in default


def test_having_depth_is_not_a_feature():
    """Only red objects have depth in training, and yet depth neither makes a held-out frame red nor unmakes it."""
    data, everything = generated(with_depth=lambda colour, shape: colour == "red"), generated(seed=1)
    classifiers = fit_to_publish(data, Choice(SETTING, None)).classifiers
    stripped = everything.vectors * (np.arange(42) < everything.layout.colour_width)
    kept = sigmoid(classifiers.logits(everything.vectors, everything.has_depth))
    lost = sigmoid(classifiers.logits(stripped.astype(np.float32), ~everything.has_depth))
    change = np.abs(kept - lost)[:, np.isin(classifiers.word, COLOURS)]
    assert change.mean() < 0.01 and change.max() < 0.1


def test_a_frame_without_depth_scores_as_if_no_frame_had_any():
    data = generated()
    bare = replace(data, vectors=data.vectors * (np.arange(42) < data.layout.colour_width), has_depth=~data.has_depth)
    logits = [
        fit_to_publish(each, Choice(SETTING, None)).classifiers.logits(bare.vectors, bare.has_depth)
        for each in (data, bare)
    ]
    np.testing.assert_allclose(*logits, atol=1e-4)


def test_labels_made_in_blocks_give_the_same_classifiers(monkeypatch):
    data = generated()
    whole = Problem(data, np.arange(192), SETTING).fit(8).classifiers
    monkeypatch.setattr("wordsight.transforms.training.fitting.LABEL_CELLS", 500)
    np.testing.assert_allclose(
        Problem(data, np.arange(192), SETTING).fit(8).classifiers.weights, whole.weights, atol=1e-3
    )


@given(st.integers(0, 10**6))
def test_word_scores_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    probability, counts = rng.integers(0, 10, (40, 1)) / 10, np.vstack([[2], rng.integers(0, 4, (39, 1))])
    scores = Tally.of(probability, np.array([0.45]), Truth(counts >= 2, counts == 0, counts / 4)).scores()
    true, scored = counts[counts != 1] >= 2, probability[counts != 1]
    expected = [
        *precision_recall_fscore_support(true, scored >= 0.45, average="binary", zero_division=0)[:3],
        average_precision_score(true, scored),
    ]
    assert [scores[name][0] for name in ("precision", "recall", "f1", "average_precision")] == pytest.approx(expected)


def test_picking_scores_one_for_a_perfect_model_and_chance_for_ties():
    data, rows = generated(), np.arange(192)
    is_own = data.corpus.objects[:, None] == data.objects
    perfect = pick(data, rows, lambda i: (is_own[i].astype(float), np.where(is_own[i], 1, -1)), [0])
    tied = pick(data, rows, lambda i: (np.zeros(192), np.ones(192)), [0])
    rates = ("right_acceptance", "refusal", "false_acceptance")
    assert [perfect.scores[name].mean() for name in ("top1", "mrr", *rates)] == [1, 1, 1, 0, 0]
    assert [tied.scores[name].mean() for name in rates] == [0, 0, 1] and perfect.candidates == 6
    assert [tied.scores[name].mean() for name in ("top1", "top1_of_5", "mrr")] == pytest.approx(
        [1 / 6, 1 / 5, 2.45 / 6], abs=0.015
    )


def test_category_trials_compare_colour_depth_and_both():
    data = generated(shape_in_colour=0)
    trials = categories.read_trials(
        "****** trial 1 ******\r\nball_0\r\nbox_1\r\ncan_2\r\n\r\n****** trial 2 ******\nring_3\nstar_4\npear_1\n"
    )
    summary = categories.summarise(data, [categories.recognise(data, trial) for trial in trials], official=True)[1]
    assert summary.scores["colour"].mean < 0.4 and summary.scores["depth"].mean == summary.scores["both"].mean == 1
    assert (summary.repeats, summary.tested_objects, summary.whole_set) == (2, 5, False)


def test_a_fit_that_starts_from_a_neighbour_scores_as_one_from_nothing():
    data = generated(settings("train.C=[1, 4, 16]", "train.statistics_weight=0.3"))
    for warm in trials_of(data):
        # An objective within 1e-4 of its optimum leaves the weights within about the square root of that.
        np.testing.assert_allclose(warm.loss, Validator(data).trial(0, warm.setting).loss, rtol=1e-2)


def test_a_split_scores_the_same_whatever_its_worker_did_before():
    data = generated()
    [family], busy = families(grid(data.config.train)), Validator(data)
    busy.score(0, family, (0, 0))
    assert busy.score(0, family, (0, 1)) == Validator(data).score(0, family, (0, 1))


def test_no_tuning_score_of_a_fold_depends_on_the_fold_left_out_with_it():
    data = generated()
    other = replace(data, vectors=np.where((assign_folds(data, 0) == 2)[data.objects, None], 0, data.vectors))
    for ours, theirs in zip(trials_of(data), trials_of(other), strict=True):
        assert [ours.loss[2][fold] == theirs.loss[2][fold] for fold in range(4)] == [True, True, False, True]
