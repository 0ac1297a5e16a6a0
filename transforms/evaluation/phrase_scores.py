"""A fold's phrase scores, each beside chance and the encoder's own zero-shot score on the same scenes."""

from dataclasses import dataclass

import numpy as np

from wordsight.transforms.evaluation.picking import (
    SMALL_SCENE,
    Judge,
    judge_of,
    pick,
    pick_within_category,
    sample_of_alike,
    sample_to_pick,
)
from wordsight.transforms.grounding.scoring import NO_FIT
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.grounder import Grounder, InnerFold
from wordsight.transforms.training.recipes import recipe_for, tokeniser_for
from wordsight.transforms.training.sampling import among

# Each score's value for every description that it applies to.
ByDescription = dict[str, np.ndarray]
_RANKINGS = ("top1", "mrr", "top1_of_5")


@dataclass(frozen=True)
class PhraseScores:
    model: ByDescription
    chance: ByDescription
    zero_shot: ByDescription  # empty without a text encoder
    candidates: int
    rivals: list[tuple[str, str, float]]


def score_phrases(
    data: Dataset, grounder: Grounder, rows: np.ndarray, trained: np.ndarray, inner: list[InnerFold], seed: list[int]
) -> PhraseScores:
    """On the frames in `rows`. `trained` is a mask of the objects that `grounder` was fitted on."""
    offered = sample_to_pick(data, rows)
    picks = pick(data, offered, judge_of(grounder.scorer(data), data, offered), seed)
    is_known = among(data.categories[data.corpus.objects[picks.descriptions]], data.categories[trained])

    def with_kinds(scores: ByDescription) -> ByDescription:
        return scores | {"top1_known_kinds": scores["top1"][is_known], "top1_new_kinds": scores["top1"][~is_known]}

    model = with_kinds(picks.scores)
    chance = with_kinds({name: np.full(len(is_known), value) for name, value in _chance(picks.candidates).items()})
    zero_shot = {}
    if data.texts:
        scores = pick(data, offered, zero_shot_judge(data, offered), seed).scores
        zero_shot = with_kinds({name: scores[name] for name in _RANKINGS})

    # A fold seldom holds two objects of one category. A fit that left out a second fold too has seen neither.
    tested = data.shown_in(rows)
    ours, by_luck, by_text = [np.zeros(0)], [np.zeros(0)], [np.zeros(0)]
    contests = [
        (fold.data, fold.grounder, np.union1d(rows, recipe_for(data).frames_of(fold.objects))) for fold in inner
    ]
    for seen_as, contestant, unseen in contests or [(data, grounder, rows)]:
        shown = sample_of_alike(data, unseen)
        top1, luck = pick_within_category(data, shown, judge_of(contestant.scorer(data), seen_as, shown), tested, seed)
        ours.append(top1)
        by_luck.append(luck)
        if data.texts:
            by_text.append(pick_within_category(data, shown, zero_shot_judge(data, shown), tested, seed)[0])
    model["top1_same_category"], chance["top1_same_category"] = np.concatenate(ours), np.concatenate(by_luck)
    zero_shot["top1_same_category"] = np.concatenate(by_text)
    return PhraseScores(model, chance, zero_shot, picks.candidates, picks.rivals)


def zero_shot_judge(data: Dataset, rows: np.ndarray) -> Judge:
    """By the cosine between a description's text and a frame, with nothing learnt. It accepts nothing."""
    texts, looks, tokeniser = data.texts, data.looks[rows], tokeniser_for(data.config)
    assert texts is not None
    return lambda index: (
        looks @ texts.of(tokeniser.asserted_text(data.corpus.texts[index])),
        np.full(len(rows), NO_FIT),
    )


def _chance(candidates: int) -> dict[str, float]:
    return {
        "top1": 1 / candidates,
        "mrr": float(np.mean(1 / np.arange(1, candidates + 1))),
        "top1_of_5": 1 / min(candidates, SMALL_SCENE),
    }
