"""Finding the objects on the main supporting surface of an RGB-D frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from wordsight.schemas.camera import Camera
from wordsight.transforms.scenes.attachments import join_attachments
from wordsight.transforms.scenes.bodies import join_bodies
from wordsight.transforms.scenes.grids import resampled, shrunk_to
from wordsight.transforms.scenes.outlines import outlined
from wordsight.transforms.scenes.patch import cut_patch
from wordsight.transforms.scenes.pieces import cut_pieces
from wordsight.transforms.scenes.seams import join_seams
from wordsight.transforms.scenes.shells import join_shells
from wordsight.transforms.scenes.standing import standing
from wordsight.transforms.scenes.surface import Surface
from wordsight.transforms.scenes.table import find_table

# Planes are sought on a grid of at most this many pixels.
COARSE_PIXELS = 19_200
# Pixels along the shorter side of a frame that can show both a surface and an object.
SMALLEST_SIDE = 16
# Metres. Anything further is no reading, as some cameras write it.
FURTHEST = 20


@dataclass(frozen=True)
class Found:
    """`masks` is (n, height, width) bool: disjoint, and ordered from left to right. `surface` is what they stand on."""

    masks: np.ndarray
    surface: Surface | None


def find_objects(colour: np.ndarray, metres: np.ndarray, camera: Camera) -> Found:
    """`colour` is (height, width, 3) uint8 RGB, and `metres` is (height, width) float32, with 0 for no reading."""
    nothing = np.zeros((0, *metres.shape), bool)
    if min(metres.shape) < SMALLEST_SIDE:
        return Found(nothing, None)
    points = camera.points(_cleaned(metres))
    coarse = resampled(points, shrunk_to(metres.shape, COARSE_PIXELS))
    table = find_table(coarse)
    if table is None:
        return Found(nothing, None)
    patch = cut_patch(colour, points, coarse, table, camera.fx)
    if patch is None:
        return Found(nothing, table.surface)

    pieces = cut_pieces(patch)
    labels = join_seams(pieces, patch)
    labels = join_bodies(labels, patch, table.surface)
    labels = join_attachments(labels, patch, table.surface)
    labels = join_shells(labels, pieces.points, patch, table.surface)
    labels = standing(labels, patch, table)
    masks = _left_to_right(outlined(labels, patch, colour, points, table.surface))

    whole = np.zeros((len(masks), *metres.shape), bool)
    whole[:, *patch.window] = masks
    return Found(whole, table.surface)


def _cleaned(metres: np.ndarray) -> np.ndarray:
    """Depth without its pinholes and spikes. A median keeps the edges sharp."""
    metres = np.where((metres > 0) & (metres < FURTHEST), metres, 0).astype(np.float32)
    filled = np.where(metres > 0, metres, cv2.medianBlur(metres, 3))
    median = cv2.medianBlur(filled, 3)
    return np.where(median > 0, median, filled)


def _left_to_right(labels: np.ndarray) -> np.ndarray:
    """A mask for each label but 0, in the order of their centres."""
    rows, columns = np.nonzero(labels)
    areas, sums = np.bincount(labels[rows, columns]), np.bincount(labels[rows, columns], columns)
    present = np.flatnonzero(areas)
    order = present[np.argsort(sums[present] / areas[present], kind="stable")]
    return labels == order.astype(labels.dtype)[:, None, None]
