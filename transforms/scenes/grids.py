"""Work on a grid of pixels: sampling it, pairing neighbours, and growing labels across it."""

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra


def resampled(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The nearest pixels at another (height, width). Depths and labels must not be blended."""
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for old, new in zip(image.shape[:2], shape[:2], strict=True)
    )
    return image.take(rows, axis=0).take(columns, axis=1)


def scaled(shape: tuple[int, ...], scale: float) -> tuple[int, int]:
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


def dilated(mask: np.ndarray, radius: int) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
    return cv2.dilate(mask.view(np.uint8), disc).view(bool)


def eroded(mask: np.ndarray, radius: int) -> np.ndarray:
    return ~dilated(~mask, radius)


def neighbours(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of each two pixels of the mask that share a side."""
    width = mask.shape[1]
    beside = np.zeros(mask.shape, bool)
    beside[:, :-1] = mask[:, :-1] & mask[:, 1:]
    across, down = np.flatnonzero(beside), np.flatnonzero(mask[:-1] & mask[1:])
    return np.concatenate([across, down]), np.concatenate([across + 1, down + width])


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def differences(image: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The distances between the values of a (height, width, channels) image at two lists of flat indices."""
    flat = image.reshape(-1, image.shape[2])
    return lengths(flat.take(first, axis=0).astype(np.float32) - flat.take(second, axis=0))


def groups(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A group's number for each of `count` things, given the pairs that belong together."""
    links = csr_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def grown(labels: np.ndarray, first: np.ndarray, second: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Gives each pixel labelled 0 the label that is cheapest to reach, by steps between the pairs of pixels."""
    used = np.zeros(labels.size, bool)
    used[first] = used[second] = True
    pixels = np.flatnonzero(used)
    nodes = np.zeros(labels.size, np.int32)
    nodes[pixels] = np.arange(len(pixels))
    known = labels.ravel()[pixels]
    result = labels.copy()
    if known.any():
        steps = csr_array((costs.astype(float), (nodes[first], nodes[second])), shape=(len(pixels), len(pixels)))
        seeds = np.flatnonzero(known)
        sources = dijkstra(steps, directed=False, indices=seeds, min_only=True, return_predecessors=True)[2]
        result.flat[pixels[sources >= 0]] = known[sources[sources >= 0]]
    return result
