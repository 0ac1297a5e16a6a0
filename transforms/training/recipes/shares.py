"""The default recipe: a word's target is the share of descriptions that use it."""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from wordsight.transforms.text.languages import language
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.documents import Truth
from wordsight.transforms.training.recipes.recipe import Labels, Recipe, Setting
from wordsight.transforms.training.sampling import evenly_spaced

SIGNIFICANCE = 0.05


class SharesRecipe(Recipe):
    tunes_thresholds = True

    @property
    def word_rule(self) -> str:
        return f"by {self.data.config.train.min_descriptions} descriptions"

    def labels(self, rows: np.ndarray, own_weight: float) -> Labels:
        return Shares(self.data, rows, own_weight)

    def views(self, rows: np.ndarray) -> np.ndarray:
        """`train.views` frames of each object, and any frame with descriptions of its own."""
        data = self.data
        sampled = rows[evenly_spaced(data.objects[rows], data.config.train.views)]
        has_own = data.by_frame.sum(1)[rows] > 0
        return np.union1d(sampled, rows[has_own])

    def statistics_weight(self, setting: Setting) -> float:
        return setting.statistics_weight

    def truth(self, rows: np.ndarray, stems: np.ndarray) -> Truth:
        return self.documents.truth(rows, self.data.corpus.uses[:, stems])


class Shares:
    """The labels of the frames in `rows`."""

    def __init__(self, data: Dataset, rows: np.ndarray, own_weight: float) -> None:
        self.data = data
        self.objects = np.unique(data.objects[rows])
        # An object's descriptions are shared out among its frames, so that views do not multiply the evidence.
        portions = data.view_weights(rows).astype(np.float32)
        cells = (np.arange(len(rows)), data.objects[rows])
        self._portion_of_object = sparse.csr_array((portions, cells), (len(rows), len(data.object_ids)))
        self._own_descriptions = data.by_frame[rows] * np.float32(own_weight)
        self.row_weights = self._portion_of_object @ data.by_object.sum(1) + self._own_descriptions.sum(1)

    def vocabulary(self) -> np.ndarray:
        """Stems that are used often enough. One on a general stop list must also tell objects apart."""
        corpus, members = self.data.corpus, self.data.by_object[self.objects]
        counts = (members @ corpus.uses).astype(float)  # (objects, stems)
        is_common = counts.sum(0) >= self.data.config.train.min_descriptions
        stop_list = language(self.data.config.language).doubtful
        is_doubtful = np.array([word in stop_list for word in corpus.spelt_by(self.objects)], bool)
        is_telling = _differs_between_objects(counts, members.sum(1).astype(float))
        return np.flatnonzero(is_common & (is_telling | ~is_doubtful))

    def __call__(self, stems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        uses = self.data.corpus.uses[:, stems]
        from_object = self._portion_of_object @ (self.data.by_object @ uses)
        counts = (from_object + self._own_descriptions @ uses).T.toarray(order="C")  # (stems, rows)
        return np.minimum(counts / self.row_weights, 1), self.row_weights[None]


def _differs_between_objects(counts: sparse.csr_array, sizes: np.ndarray) -> np.ndarray:
    """Pearson's chi-squared test for each stem. `sizes` has each object's number of descriptions."""
    totals = counts.sum(0)
    share = totals / sizes.sum()
    statistic = ((1 / sizes) @ counts.power(2) - share * totals) / np.maximum(share * (1 - share), 1e-9)
    degrees_of_freedom = max(len(sizes) - 1, 1)
    return chdtrc(degrees_of_freedom, np.maximum(statistic, 0)) < SIGNIFICANCE
