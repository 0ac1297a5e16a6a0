"""A classifier for one taught word, from a few images against counter-examples and a sample of the stored frames."""

import numpy as np
from scipy.optimize import minimize

from wordsight.transforms.grounding.classifiers import Classifiers, log_sigmoid, sigmoid
from wordsight.transforms.images.vector import VectorLayout
from wordsight.transforms.training.lessons import Shown
from wordsight.transforms.training.scaling import Scaled

BACKGROUND_FRAMES = 512
# The weight of each of the three groups: the lesson's images, its counter-examples and the background.
C = 100.0
STATISTICS_WEIGHT = 0.7
# Depth drawn as an image changes more with distance and angle than colour does.
DEPTH_WEIGHT = 0.5
# The background may hold the taught object itself, so its likeliest twentieth is allowed to pass.
BACKGROUND_QUANTILE = 0.95
# Where the threshold lies, from the likeliest wrong image (0) to the lesson's own (1). Other objects in the same room
# look alike in their light, so it must be high unless some of them were shown, or more views show what varies.
AFTER_COUNTER_EXAMPLES, AFTER_ONE_VIEW, AFTER_SEVERAL_VIEWS = 0.25, 0.6, 0.7


def learn(word: str, stem: str, lesson: Shown, background: Shown, layout: VectorLayout) -> Classifiers:
    shown = Shown.join([lesson, background])
    rows = np.arange(len(shown.vectors))
    is_background, is_example = rows >= len(lesson.vectors), ~shown.is_counter
    is_counter = shown.is_counter & ~is_background
    groups = (is_example, is_counter, is_background)
    weights = np.array([group / max(group.sum(), 1) for group in groups], np.float32).sum(0)
    # The features are scaled by the background, so that a lesson's few images do not set the scale.
    scaling_weights = np.where(is_background, weights, np.float32(1e-6))

    def fit(has_depth: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, bool]:
        """The classifier's weights, the bias that puts its threshold at 0.5, and whether it converged."""
        scaled = Scaled.of(shown.vectors, rows, has_depth, layout, scaling_weights, STATISTICS_WEIGHT, DEPTH_WEIGHT)
        features = scaled.features
        coef, intercept, converged = _logistic_regression(features, is_example, C * weights)
        logits = features @ coef + intercept
        likeness = features @ features[is_example].mean(0)
        shows_the_room = bool((likeness[is_counter] > np.quantile(likeness[is_background], BACKGROUND_QUANTILE)).any())
        wrong = logits[is_counter].max(initial=np.quantile(logits[is_background], BACKGROUND_QUANTILE))
        cutoff = wrong + _caution(shows_the_room, is_example.sum()) * (logits[is_example].mean() - wrong)
        # Whatever else it does, a word fits the images that it was taught from.
        cutoff = min(cutoff, logits[is_example].min() - 0.01)
        return *scaled.unscaled(coef[None], np.array([intercept - cutoff])), converged

    with_depth = colour = fit(None)
    if lesson.has_depth[~lesson.is_counter].all() and background.has_depth.any() and layout.colour_width < layout.width:
        with_depth = fit(shown.has_depth)
    (depth_weights, bias, converged), (colour_weights, colour_bias, colour_converged) = with_depth, colour
    return Classifiers(
        word=np.array([word]),
        stem=np.array([stem]),
        weights=depth_weights,
        bias=bias,
        colour_weights=colour_weights,
        colour_bias=colour_bias,
        threshold=np.array([0.5], np.float32),
        descriptions=np.array([is_example.sum()]),
        objects=np.array([1]),
        converged=np.array([converged and colour_converged]),
        taught=np.array([True]),
        visual=np.array([True]),
    )


def _logistic_regression(
    features: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float, bool]:
    """The objective of the trained words, by SciPy, so that a robot needs no torch. `weights` includes C."""
    features, signs = features.astype(float), np.where(labels, 1, -1)

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        coef, intercept = parameters[:-1], parameters[-1]
        logits = features @ coef + intercept
        errors = weights * (sigmoid(logits) - labels)
        return coef @ coef / 2 - weights @ log_sigmoid(signs * logits), np.append(
            errors @ features + coef, errors.sum()
        )

    result = minimize(loss_and_gradient, np.zeros(features.shape[1] + 1), jac=True, method="L-BFGS-B")
    return result.x[:-1], result.x[-1], bool(result.success)


def _caution(shows_the_room: bool, views: int) -> float:
    if shows_the_room:
        return AFTER_COUNTER_EXAMPLES
    return AFTER_ONE_VIEW if views == 1 else AFTER_SEVERAL_VIEWS
