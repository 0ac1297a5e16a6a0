"""The frames that the report shows for each word."""

import numpy as np
from PIL import Image

from wordsight.transforms.grounding.classifiers import Classifiers, sigmoid
from wordsight.transforms.images.pixels import decode_colour, encode
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.sampling import overview

# Examples come from this many frames, which bounds the report's size.
SHOWN_FRAMES = 2000
BEST, SIDE = 4, 64

Example = tuple[str, str, str, float]  # a row of the `examples` table


def best_matches(data: Dataset, classifiers: Classifiers) -> list[Example]:
    """Each word's likeliest frames, of different objects."""
    rows = overview(data.objects, SHOWN_FRAMES)
    probability = sigmoid(classifiers.logits(data.vectors[rows], data.has_depth[rows]))
    found = []
    for word, column in zip(classifiers.word, probability.T, strict=True):
        order = np.argsort(-column, kind="stable")
        firsts = order[np.sort(np.unique(data.objects[rows[order]], return_index=True)[1])[:BEST]]
        found += [(word, data.frame_ids[rows[i]], "best", float(column[i])) for i in firsts]
    return found


def worst_mistakes(
    data: Dataset,
    rows: np.ndarray,
    stems: np.ndarray,
    probability: np.ndarray,
    thresholds: np.ndarray,
    counts: np.ndarray,
) -> list[Example]:
    """Each word's most confident false match and worst miss. The matrices are (rows, stems)."""
    shown = np.isin(rows, overview(data.objects, SHOWN_FRAMES))
    rows, probability, counts = rows[shown], probability[shown], counts[shown]
    passed, found = probability >= thresholds, []
    for kind, wrong, sign in (("false", passed & (counts == 0), 1), ("missed", ~passed & (counts >= 2), -1)):
        for word in np.flatnonzero(wrong.any(0)):
            worst = np.where(wrong[:, word], sign * probability[:, word], -np.inf).argmax()
            found.append(
                (data.corpus.spellings[stems[word]], data.frame_ids[rows[worst]], kind, float(probability[worst, word]))
            )
    return found


def thumbnail(colour: bytes) -> bytes:
    image = Image.fromarray(decode_colour(colour))
    image.thumbnail((SIDE, SIDE))
    return encode(np.asarray(image), "WEBP", quality=70, method=2)
