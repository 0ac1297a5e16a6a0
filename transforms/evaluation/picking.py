"""The phrase test: given one real description and a view each of several unseen objects, pick the object."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wordsight.transforms.training.dataset import Dataset

SCENES = 24  # drawn for each description
RIVALS = 100  # kept for each object, for comparing versions


@dataclass(frozen=True)
class Picks:
    scores: dict[str, np.ndarray]  # for each description: top1, mrr, top1_of_5 and candidates
    rivals: list[tuple[str, str, float]]  # rows of the `rivals` table


def pick(data: Dataset, rows: np.ndarray, score: Callable[[int], np.ndarray], seed: list[int]) -> Picks:
    """`score` rates `rows` for a description. A scene has the described object and one of each other category."""
    rng = np.random.default_rng(seed)
    objects, owner = np.unique(data.objects[rows], return_inverse=True)
    _, category = np.unique(data.categories[objects], return_inverse=True)
    if category.max() == 0:  # a fold of one category offers its objects instead
        category = np.arange(len(objects))
    descriptions = np.flatnonzero(np.isin(data.corpus.objects, objects))
    targets = np.searchsorted(objects, data.corpus.objects[descriptions])
    results, rivals = np.zeros((4, len(descriptions))), []
    for target in np.unique(targets):
        mine = np.flatnonzero(targets == target)
        views = _draw(owner, (len(mine), SCENES), rng)  # (descriptions, scenes, objects)
        shown = np.stack([score(i)[drawn] for i, drawn in zip(descriptions[mine], views, strict=True)])
        above, level = shown > shown[..., [target]], shown == shown[..., [target]]
        others = np.delete(np.arange(len(objects)), target)
        scene = np.delete(_draw(category, (len(mine), SCENES), rng), category[target], axis=2)
        five = others[rng.random((len(mine), SCENES, len(others))).argsort(2)[..., :4]]
        ranks = [_rank(above, level, candidates, rng) for candidates in (scene, five)]
        results[:3, mine] = np.mean([ranks[0] == 1, 1 / ranks[0], ranks[1] == 1], axis=2)
        results[3, mine] = scene.shape[2] + 1
        wins = 1 - (above + level / 2).mean((0, 1))
        names = data.object_ids[objects]
        rivals += [(names[target], names[rival], float(wins[rival])) for rival in rng.permutation(others)[:RIVALS]]
    return Picks(dict(zip(("top1", "mrr", "top1_of_5", "candidates"), results, strict=True)), rivals)


def _draw(groups: np.ndarray, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """A random member of every group: (*shape, groups)."""
    sizes = np.bincount(groups)
    return np.argsort(groups, kind="stable")[sizes.cumsum() - sizes + rng.integers(sizes, size=(*shape, len(sizes)))]


def _rank(above: np.ndarray, level: np.ndarray, candidates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ties are broken at random, so a phrase with no known word scores chance."""
    beaten, tied = (np.take_along_axis(flags, candidates, 2).sum(2) for flags in (above, level))
    return 1 + beaten + rng.integers(tied + 1)
