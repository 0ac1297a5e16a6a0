"""The phrase test: given one real description and a view each of several unseen objects, pick the object."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wordsight.transforms.grounding.scoring import Scorer, contenders
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.sampling import lots, places_in_groups, some_objects

SCENES = 24  # drawn for each description
RIVALS = 100  # kept for each object in the `rivals` table
SMALL_SCENE = 5
# Each description is put to every object that is shown, so beyond this many objects a sample is shown.
MOST_OBJECTS = 500
# A sample for picking within categories has at most this many objects of each, so that it has many categories.
MOST_ALIKE = 10

# For a description's index in the corpus, it gives the score of each frame that is tested, and its margin.
Judge = Callable[[int], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Picks:
    descriptions: np.ndarray  # the indices of those that were asked
    scores: dict[str, np.ndarray]  # each description's, as a mean over its scenes
    candidates: int  # in a scene
    rivals: list[tuple[str, str, float]]  # rows of the `rivals` table


def judge_of(scorer: Scorer, data: Dataset, rows: np.ndarray) -> Judge:
    """Judges as `resolve` does."""
    candidates = scorer.see(data.vectors[rows], data.has_depth[rows])

    def judge(description: int) -> tuple[np.ndarray, np.ndarray]:
        scored = scorer.score(data.corpus.texts[description], candidates)
        return scored.scores, scored.margins

    return judge


def sample_to_pick(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """The frames in `rows`, or those of a random MOST_OBJECTS of their objects."""
    return rows[some_objects(data, data.shown_in(rows), MOST_OBJECTS)[data.objects[rows]]]


def sample_of_alike(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """The same for picking within categories. It draws category by category, or few objects would have a rival."""
    objects = np.unique(data.objects[rows])
    if len(objects) <= MOST_OBJECTS:
        return rows
    category = lots(data.categories[objects], [data.config.seed])
    places = places_in_groups(category, lots(data.object_ids[objects], [data.config.seed]))
    has_rival = np.isin(category, category[places == 1])
    eligible = np.flatnonzero(has_rival & (places < MOST_ALIKE))
    drawn = eligible[np.argsort(category[eligible], kind="stable")[:MOST_OBJECTS]]
    return rows[np.isin(data.objects[rows], objects[drawn])]


def pick(data: Dataset, rows: np.ndarray, judge: Judge, seed: list[int]) -> Picks:
    """`judge` rates `rows`. A scene has the described object, which is the target, and one of each other category.

    Equal seeds give equal scenes, whatever the judge.
    """
    rng, tie_breaker = np.random.default_rng(seed), np.random.default_rng([*seed, 1])
    objects, object_of_row = np.unique(data.objects[rows], return_inverse=True)
    names = data.object_ids[objects]
    categories, category_of_object = np.unique(data.categories[objects], return_inverse=True)
    if len(categories) == 1:  # then its objects are offered instead
        category_of_object = np.arange(len(objects))
    descriptions = np.flatnonzero(np.isin(data.corpus.objects, objects))
    targets = np.searchsorted(objects, data.corpus.objects[descriptions])

    results: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(descriptions)))
    rivals = []
    for target in np.unique(targets):
        own = np.flatnonzero(targets == target)
        shape = (len(own), SCENES)
        # The arrays from here on are (descriptions, scenes, objects).
        scores, margins = _judged(judge, descriptions[own], _draw(object_of_row, shape, rng))
        above, tied = scores > scores[..., [target]], scores == scores[..., [target]]
        one_of_each = np.delete(_draw(category_of_object, shape, rng), category_of_object[target], axis=2)
        wrong = rng.permuted(one_of_each, axis=2)[..., :SMALL_SCENE]
        with_target = np.concatenate([np.full((*shape, 1), target), wrong[..., : SMALL_SCENE - 1]], axis=2)

        rank = _rank(above, tied, one_of_each, tie_breaker)
        chosen = contenders(np.take_along_axis(scores, with_target, 2), np.take_along_axis(margins, with_target, 2))
        outcomes = {
            "top1": rank == 1,
            "mrr": 1 / rank,
            "top1_of_5": _rank(above, tied, with_target[..., 1:], tie_breaker) == 1,
            "right_acceptance": chosen[..., 0] & (chosen.sum(2) == 1),
            "refusal": ~chosen.any(2),
            "false_acceptance": (np.take_along_axis(margins, wrong, 2) >= 0).any(2),
        }
        for name, outcome in outcomes.items():
            results[name][own] = outcome.mean(1)

        wins = 1 - (above + tied / 2).mean((0, 1))
        others = rng.permutation(np.delete(np.arange(len(objects)), target))[:RIVALS]
        rivals += [(names[target], names[rival], float(wins[rival])) for rival in others]
    return Picks(descriptions, dict(results), int(category_of_object.max()) + 1, rivals)


def pick_within_category(
    data: Dataset, rows: np.ndarray, judge: Judge, targets: np.ndarray, seed: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Top-1 among all of a category's objects in `rows`, and chance, for each description of `targets`, a mask."""
    rng, tie_breaker = np.random.default_rng(seed), np.random.default_rng([*seed, 1])
    objects, object_of_row = np.unique(data.objects[rows], return_inverse=True)
    top1, chance = [], []
    for target in np.flatnonzero(targets[objects]):
        alike = np.flatnonzero(data.categories[objects] == data.categories[objects[target]])
        descriptions = np.flatnonzero(data.corpus.objects == objects[target])
        if len(alike) > 1 and len(descriptions):
            shape = (len(descriptions), SCENES)
            scores, _ = _judged(judge, descriptions, _draw(object_of_row, shape, rng))
            rivals = np.broadcast_to(alike[alike != target], (*shape, len(alike) - 1))
            rank = _rank(scores > scores[..., [target]], scores == scores[..., [target]], rivals, tie_breaker)
            top1 += (rank == 1).mean(1).tolist()
            chance += [1 / len(alike)] * len(descriptions)
    return np.array(top1), np.array(chance)


def _judged(judge: Judge, descriptions: np.ndarray, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores and margins of `views`, which is (descriptions, scenes, objects)."""
    judged = [judge(description) for description in descriptions]
    scores = np.stack([scores[drawn] for (scores, _), drawn in zip(judged, views, strict=True)])
    return scores, np.stack([margins[drawn] for (_, margins), drawn in zip(judged, views, strict=True)])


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
