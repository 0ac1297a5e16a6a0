"""The phrase test: given one real description and a view each of several unseen objects, pick the object."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wordsight.transforms.grounding.classifiers import Classifiers
from wordsight.transforms.grounding.phrases import Reader
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.recipes import tokeniser_for

SCENES = 24  # drawn for each description
RIVALS = 100  # kept for each object in the `rivals` table
SMALL_SCENE = 5

# Gives the score of each frame that is being tested, for a description's index in the corpus.
Scorer = Callable[[int], np.ndarray]


@dataclass(frozen=True)
class Picks:
    """The arrays have an entry for each description of the objects that were tested, as a mean over its scenes."""

    top1: np.ndarray
    mrr: np.ndarray
    top1_of_5: np.ndarray
    candidates: int  # in a scene
    rivals: list[tuple[str, str, float]]  # rows of the `rivals` table

    def scores(self) -> dict[str, np.ndarray]:
        return {"top1": self.top1, "mrr": self.mrr, "top1_of_5": self.top1_of_5}


def phrase_scorer(data: Dataset, classifiers: Classifiers, logits: np.ndarray) -> Scorer:
    """Scores as `resolve` does. `logits` is (frames, words)."""
    reader = Reader(classifiers, tokeniser_for(data.config))
    wordiness = reader.wordiness(logits)
    by_word = np.asfortranarray(logits)

    def score(description: int) -> np.ndarray:
        phrase = reader.read(data.corpus.texts[description])
        return reader.parts(phrase, by_word[:, phrase.words], wordiness).sum(1)

    return score


def pick(data: Dataset, rows: np.ndarray, score: Scorer, seed: list[int]) -> Picks:
    """`score` rates `rows`. A scene has the described object, which is the target, and one of each other category."""
    rng = np.random.default_rng(seed)
    objects, object_of_row = np.unique(data.objects[rows], return_inverse=True)
    names = data.object_ids[objects]
    categories, category_of_object = np.unique(data.categories[objects], return_inverse=True)
    if len(categories) == 1:  # then its objects are offered instead
        category_of_object = np.arange(len(objects))
    descriptions = np.flatnonzero(np.isin(data.corpus.objects, objects))
    targets = np.searchsorted(objects, data.corpus.objects[descriptions])

    top1, mrr, top1_of_5 = np.zeros((3, len(descriptions)))
    rivals = []
    for target in np.unique(targets):
        own = np.flatnonzero(targets == target)
        shape = (len(own), SCENES)
        # The arrays from here on are (descriptions, scenes, objects).
        views = _draw(object_of_row, shape, rng)
        scores = np.stack([score(index)[drawn] for index, drawn in zip(descriptions[own], views, strict=True)])
        above, tied = scores > scores[..., [target]], scores == scores[..., [target]]

        others = np.delete(np.arange(len(objects)), target)
        one_of_each = np.delete(_draw(category_of_object, shape, rng), category_of_object[target], axis=2)
        shuffled_others = others[rng.random((*shape, len(others))).argsort(2)]
        rank = _rank(above, tied, one_of_each, rng)
        rank_of_5 = _rank(above, tied, shuffled_others[..., : SMALL_SCENE - 1], rng)
        top1[own], mrr[own], top1_of_5[own] = (rank == 1).mean(1), (1 / rank).mean(1), (rank_of_5 == 1).mean(1)

        wins = 1 - (above + tied / 2).mean((0, 1))
        rivals += [(names[target], names[rival], float(wins[rival])) for rival in rng.permutation(others)[:RIVALS]]
    return Picks(top1, mrr, top1_of_5, int(category_of_object.max()) + 1, rivals)


def _draw(groups: np.ndarray, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """A random member of every group: (*shape, groups). `groups` has each member's."""
    sizes = np.bincount(groups)
    starts = sizes.cumsum() - sizes
    by_group = np.argsort(groups, kind="stable")
    return by_group[starts + rng.integers(sizes, size=(*shape, len(sizes)))]


def _rank(above: np.ndarray, tied: np.ndarray, rivals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The target's place among `rivals`. Ties are broken at random, so a phrase with no known word scores chance."""
    rivals_above = np.take_along_axis(above, rivals, 2).sum(2)
    rivals_tied = np.take_along_axis(tied, rivals, 2).sum(2)
    return 1 + rivals_above + rng.integers(rivals_tied + 1)
