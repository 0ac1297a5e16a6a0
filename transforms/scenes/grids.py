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


def shrunk_to(shape: tuple[int, ...], pixels: float) -> tuple[int, int]:
    """A (height, width) of the same proportions, with no more than about this many pixels."""
    scale = min(np.sqrt(pixels / (shape[0] * shape[1])), 1)
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


def lab(colour: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """An RGB image at another (height, width), in 8-bit Lab, where distances are nearer to those that people see."""
    return cv2.cvtColor(cv2.resize(colour, shape[::-1], interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2Lab)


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


def joined(labels: np.ndarray, links: list[tuple[int, int]] | np.ndarray) -> np.ndarray:
    """One label for each group of linked labels. 0 stays 0."""
    count = labels.max() + 1
    first, second = np.array(links, int).reshape(-1, 2).T
    graph = csr_array((np.ones(len(links), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1][labels]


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
