"""Which words say how an object looks, and so are worth reading in a list of its words."""

import numpy as np
from scipy import sparse

from wordsight.transforms.text.languages import language

# A visual word is in this share of some object's descriptions. One that a person or two happened to use is not.
LEAST_SHARE = 0.05
# That share is also this many times the word's share for the other objects. "Object" is said of them all.
LEAST_CONTRAST = 1.5


def is_visual(words: np.ndarray, uses: sparse.csr_array, sizes: np.ndarray, code: str) -> np.ndarray:
    """`uses` is (objects, words), and `sizes` has each object's number of descriptions."""
    if not len(words):
        return np.zeros(0, bool)
    # An object that has several descriptions needs two of them to agree.
    agreed = uses.multiply(uses >= 2) if np.median(sizes) > 2 else uses
    highest_share = (sparse.diags_array(1 / sizes) @ agreed).max(axis=0).toarray().ravel()
    overall_share = uses.sum(0) / sizes.sum()
    stands_out = highest_share >= np.minimum(LEAST_CONTRAST * overall_share, (1 + overall_share) / 2)
    has_meaning = ~np.isin(words, list(language(code).not_visual))
    return has_meaning & stands_out & (highest_share >= LEAST_SHARE)
