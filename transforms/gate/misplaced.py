"""Descriptions that sound like another object's, judged by the other descriptions alone.

A model learns little from a few wrong labels, so its scores notice them late. The text shows them at once, and it
tells a wrong description from a vague one, which suits every object equally.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from wordsight.transforms.training.corpus import Corpus, membership

# A word that a smaller share of an object's descriptions use says almost nothing about it.
FAINT_SHARE = 0.03
# Only words that this share of its descriptions use can claim a description for another object.
USUAL_SHARE = 0.3
# How much better, in log-odds, another object must suit a description. One name that is nearly its own will do.
MARGIN = 1.8
# Among few kinds no name tells that much, so this share of what one can tell will do.
NEARLY = 0.9
# An object with fewer descriptions has too few others to check one against.
FEWEST_DESCRIPTIONS = 4
CELLS_AT_ONCE = 4_000_000
# Each description is compared with every object, so beyond this many objects a sample is checked.
MOST_COMPARED = 3000


class Suspect(NamedTuple):
    row: int  # in the corpus
    suits: int  # a place in `objects`
    lead: float


def misplaced(corpus: Corpus, objects: np.ndarray, kinds: np.ndarray) -> list[Suspect]:
    """The descriptions of `objects`, which are sorted, that one of another kind suits far better."""
    members = membership(corpus.objects, corpus.objects.max() + 1)[objects]  # (objects, descriptions)
    sizes = members.sum(1)
    counts = members @ corpus.uses  # (objects, stems)
    telling = sparse.diags_array(_telling(counts.sum(0) / sizes.sum()))
    margin = min(MARGIN, NEARLY * np.log1p(_telling(1 / len(np.unique(kinds)))))

    shares = _shares(counts, sizes)
    usual_shares = shares.multiply(shares >= USUAL_SHARE)
    affinities = (usual_shares @ telling).log1p()  # (objects, stems)

    rows = np.flatnonzero(np.isin(corpus.objects, objects))
    suspects = []
    for block in np.array_split(rows, 1 + len(rows) * len(objects) // CELLS_AT_ONCE):
        uses = corpus.uses[block]
        owners = np.searchsorted(objects, corpus.objects[block])
        suits = (uses @ affinities.T).toarray()  # (descriptions, objects)
        suits[kinds[owners][:, None] == kinds] = 0
        # A description must not vouch for itself.
        others_using = counts[owners].multiply(uses) - uses
        suits_owner = (_shares(others_using, sizes[owners] - 1) @ telling).log1p().sum(1)
        leads = suits.max(1, initial=0) - suits_owner
        suspects += [Suspect(block[i], suits[i].argmax(), leads[i]) for i in np.flatnonzero(leads > margin)]
    return suspects


def well_described(descriptions: Mapping[str, int]) -> set[str]:
    """The objects whose descriptions can be checked against each other, from how many each has."""
    return {name for name, count in descriptions.items() if count >= FEWEST_DESCRIPTIONS}


def _telling(overall_share: Any) -> Any:
    """A word that is said of many objects, such as "small", tells less about any one of them."""
    return 1 / (FAINT_SHARE + 2 * overall_share)


def _shares(counts: sparse.csr_array, totals: np.ndarray) -> sparse.csr_array:
    """Each row of counts over its total."""
    return sparse.diags_array(1 / np.maximum(totals, 1)) @ counts
