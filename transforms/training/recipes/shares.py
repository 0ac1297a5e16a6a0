"""The default recipe's labels: a word's target is the share of descriptions that use it."""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from wordsight.transforms.text.languages import language
from wordsight.transforms.training.dataset import Dataset


class Shares:
    """Targets and weights for the frames in `rows`, from their objects' descriptions alone."""

    def __init__(self, data: Dataset, rows: np.ndarray, own_weight: float) -> None:
        self.data, self.objects = data, np.unique(data.objects[rows])
        # An object's descriptions are shared out among its frames, so that views do not multiply the evidence.
        portion = 1 / np.bincount(data.objects[rows])[data.objects[rows]]
        self._portion = sparse.csr_array(
            (portion.astype(np.float32), (np.arange(len(rows)), data.objects[rows])), (len(rows), len(data.object_ids))
        )
        self._own = data.by_frame[rows] * np.float32(own_weight)
        self.row_weights = self._portion @ data.by_object.sum(1) + self._own.sum(1)

    def vocabulary(self) -> np.ndarray:
        """The stems to train."""
        corpus, members = self.data.corpus, self.data.by_object[self.objects]
        counts, sizes = (members @ corpus.uses).astype(float), members.sum(1).astype(float)
        totals = counts.sum(0)
        # Pearson's test that a word's share differs between objects.
        share = totals / sizes.sum()
        statistic = ((1 / sizes) @ counts.power(2) - share * totals) / np.maximum(share * (1 - share), 1e-9)
        telling = chdtrc(max(len(sizes) - 1, 1), np.maximum(statistic, 0)) < 0.05
        rules = language(self.data.config.language)
        doubtful = np.array([word in rules.doubtful for word in corpus.spelt_by(self.objects)], bool)
        return np.flatnonzero((totals >= self.data.config.train.min_descriptions) & (telling | ~doubtful))

    def __call__(self, stems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Targets (stems, rows), and weights that broadcast to them."""
        uses = self.data.corpus.uses[:, stems]
        counts = (self._portion @ (self.data.by_object @ uses) + self._own @ uses).T.toarray(order="C")
        return np.minimum(counts / self.row_weights, 1), self.row_weights[None]
