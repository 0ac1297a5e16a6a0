"""A classifier for one taught word, from a few images against a sample of the stored frames."""

import numpy as np

from wordsight.transforms.grounding.classifiers import Classifiers, sigmoid
from wordsight.transforms.images.prepare import Blocks
from wordsight.transforms.training.heads import Head

BACKGROUND_FRAMES = 512
# The weight of each class. More would learn to tell the lesson's views from other views of the same object.
C = 10.0


def learn(
    word: str,
    stem: str,
    lesson: tuple[np.ndarray, np.ndarray],
    background: tuple[np.ndarray, np.ndarray],
    blocks: Blocks,
) -> Classifiers:
    """`lesson` and `background` are each vectors and whether they have depth."""
    vectors, has_depth = (np.concatenate(pair) for pair in zip(lesson, background, strict=True))
    shown = np.arange(len(vectors)) < len(lesson[0])
    weights = np.where(shown, 1 / shown.sum(), 1 / (~shown).sum()).astype(np.float32)

    def fit(depth: np.ndarray | None) -> dict[str, np.ndarray]:
        head = Head(vectors, np.arange(len(vectors)), depth, blocks, weights * ~shown + 1e-6, 0.5)
        return head.fit(shown[None].astype(np.float32), C * weights[None])

    colour = fit(None)
    both = (
        fit(has_depth) if lesson[1].all() and background[1].any() and blocks.depth.start < vectors.shape[1] else colour
    )
    columns = {"word": [word], "stem": [stem], "descriptions": [shown.sum()], "objects": [1], "taught": [True]}
    # Halfway, in log-odds, between the lesson's weakest image and all but the likeliest twentieth of the background.
    logits = vectors @ colour["weights"][0] + colour["bias"]
    threshold = sigmoid((logits[shown].min(keepdims=True) + np.quantile(logits[~shown], 0.95)) / 2)
    return Classifiers(
        weights=both["weights"],
        bias=both["bias"],
        colour_weights=colour["weights"],
        colour_bias=colour["bias"],
        threshold=threshold.astype(np.float32),
        converged=(both["converged"] * colour["converged"]).astype(bool),
        **{name: np.array(value) for name, value in columns.items()},
    )
