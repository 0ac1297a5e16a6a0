"""Fitting the memory of the training objects."""

import numpy as np

from wordsight.transforms.grounding.memory import Memory
from wordsight.transforms.training.corpus import membership
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.recipes import tokeniser_for

RIDGE = 0.3


def remember(data: Dataset, rows: np.ndarray) -> Memory:
    """From the frames in `rows` and their objects' descriptions.

    An object's sound is a ridge regression from a description's text vector to whether it is of that object.
    """
    assert data.texts is not None
    objects, object_of_row = np.unique(data.objects[rows], return_inverse=True)
    looks = membership(object_of_row, len(objects)) @ data.looks[rows]
    looks /= np.linalg.norm(looks, axis=1, keepdims=True)

    descriptions = np.flatnonzero(np.isin(data.corpus.objects, objects))
    tokeniser = tokeniser_for(data.config)
    texts = data.texts.of_all(tokeniser.asserted_text(data.corpus.texts[index]) for index in descriptions)
    mean = texts.mean(0)
    texts -= mean
    sums = data.by_object[objects][:, descriptions] @ texts  # (objects, width)
    covariance = texts.T @ texts + RIDGE * np.eye(len(mean))
    # It is scaled so that 1 means no likelier than for any other object.
    sounds = (np.linalg.solve(covariance, sums.T).T * len(objects)).astype(np.float32)
    return Memory(data.object_ids[objects], looks, sounds, 1 - sounds @ mean)
