"""A classifier for one taught word, from a few images against a sample of the stored frames."""

import numpy as np

from wordsight.transforms.grounding.classifiers import Classifiers, sigmoid
from wordsight.transforms.images.vector import VectorLayout
from wordsight.transforms.training.heads import Head, HeadFit

BACKGROUND_FRAMES = 512
# The weight of each class. More would learn to tell the lesson's views from other views of the same object.
C = 10.0
STATISTICS_WEIGHT = 0.5


def learn(
    word: str,
    stem: str,
    lesson: tuple[np.ndarray, np.ndarray],
    background: tuple[np.ndarray, np.ndarray],
    layout: VectorLayout,
) -> Classifiers:
    """`lesson` and `background` are each vectors and whether they have depth."""
    (lesson_vectors, lesson_has_depth), (background_vectors, background_has_depth) = lesson, background
    vectors = np.concatenate([lesson_vectors, background_vectors])
    rows = np.arange(len(vectors))
    is_lesson = rows < len(lesson_vectors)
    weights = np.where(is_lesson, 1 / len(lesson_vectors), 1 / len(background_vectors)).astype(np.float32)
    # The features are scaled by the background, so that a lesson's few images do not set the scale.
    scaling_weights = np.where(is_lesson, np.float32(0), weights) + 1e-6

    def fit(has_depth: np.ndarray | None) -> HeadFit:
        head = Head(vectors, rows, has_depth, layout, scaling_weights, STATISTICS_WEIGHT)
        return head.fit(is_lesson[None].astype(np.float32), C * weights[None])

    with_depth = colour = fit(None)
    if lesson_has_depth.all() and background_has_depth.any() and layout.colour_width < layout.width:
        with_depth = fit(np.concatenate([lesson_has_depth, background_has_depth]))

    # Halfway, in log-odds, between the lesson's weakest image and all but the likeliest twentieth of the background.
    logits = vectors @ colour.weights[0] + colour.bias
    cutoff = (logits[is_lesson].min(keepdims=True) + np.quantile(logits[~is_lesson], 0.95)) / 2
    return Classifiers(
        word=np.array([word]),
        stem=np.array([stem]),
        weights=with_depth.weights,
        bias=with_depth.bias,
        colour_weights=colour.weights,
        colour_bias=colour.bias,
        threshold=sigmoid(cutoff).astype(np.float32),
        descriptions=np.array([len(lesson_vectors)]),
        objects=np.array([1]),
        converged=with_depth.converged & colour.converged,
        taught=np.array([True]),
    )
