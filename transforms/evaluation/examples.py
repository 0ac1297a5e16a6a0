"""The frames that the report shows for each word."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from wordsight.transforms.grounding.classifiers import Classifiers, sigmoid
from wordsight.transforms.images.pixels import decode_colour, encode
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.documents import Truth
from wordsight.transforms.training.sampling import overview

# Examples come from this many frames, which bounds the report's size.
SHOWN_FRAMES = 2000
BEST_MATCHES = 4
THUMBNAIL_SIDE = 112


class Example(NamedTuple):
    """A row of the `examples` table."""

    word: str
    frame_id: str
    kind: str
    probability: float


def best_matches(data: Dataset, classifiers: Classifiers) -> list[Example]:
    """Each word's likeliest frames, of different objects."""
    rows = overview(data.objects, SHOWN_FRAMES)
    probabilities = sigmoid(classifiers.logits(data.vectors[rows], data.has_depth[rows]))
    examples = []
    for word, probability in zip(classifiers.word, probabilities.T, strict=True):
        likeliest_first = np.argsort(-probability, kind="stable")
        _, first_of_object = np.unique(data.objects[rows[likeliest_first]], return_index=True)
        for best in likeliest_first[np.sort(first_of_object)[:BEST_MATCHES]]:
            examples.append(Example(word, data.frame_ids[rows[best]], "best", float(probability[best])))
    return examples


def worst_mistakes(
    data: Dataset, rows: np.ndarray, words: np.ndarray, probability: np.ndarray, thresholds: np.ndarray, truth: Truth
) -> list[Example]:
    """Each word's most confident false match and worst miss. `probability` is (rows, words)."""
    is_shown = np.isin(rows, overview(data.objects, SHOWN_FRAMES))[:, None]
    passed = probability >= thresholds
    kinds = [
        ("false", is_shown & passed & truth.negative, np.argmax),
        ("missed", is_shown & ~passed & truth.positive, np.argmin),
    ]
    examples = []
    for kind, is_wrong, find_worst in kinds:
        for word in np.flatnonzero(is_wrong.any(0)):
            wrong = np.flatnonzero(is_wrong[:, word])
            worst = wrong[find_worst(probability[wrong, word])]
            examples.append(Example(words[word], data.frame_ids[rows[worst]], kind, float(probability[worst, word])))
    return examples


def thumbnail(colour: bytes) -> bytes:
    image = Image.fromarray(decode_colour(colour))
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    return encode(np.asarray(image), "WEBP", quality=70, method=2)
