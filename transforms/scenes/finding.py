"""Finding the objects on the main supporting surface of an RGB-D frame."""

from dataclasses import dataclass

import numpy as np

from wordsight.schemas.camera import Camera
from wordsight.transforms.scenes.grids import resampled, scaled
from wordsight.transforms.scenes.joining import join_seams
from wordsight.transforms.scenes.outlines import outlined
from wordsight.transforms.scenes.parts import join_parts
from wordsight.transforms.scenes.patch import cut_patch
from wordsight.transforms.scenes.pieces import cut_pieces
from wordsight.transforms.scenes.standing import standing
from wordsight.transforms.scenes.surface import Surface
from wordsight.transforms.scenes.table import find_table

# Planes are sought on a grid of about this many pixels.
COARSE_PIXELS = 19_200


@dataclass(frozen=True)
class Found:
    """`masks` is (n, height, width) bool: disjoint, and ordered from left to right."""

    masks: np.ndarray
    surface: Surface | None


def find_objects(colour: np.ndarray, metres: np.ndarray, camera: Camera) -> Found:
    """`colour` is (height, width, 3) uint8 RGB, and `metres` is (height, width) float32, with 0 for no reading."""
    nothing = np.zeros((0, *metres.shape), bool)
    points = camera.points(np.where(np.isfinite(metres) & (metres > 0), metres, 0))
    coarse = resampled(points, scaled(metres.shape, min(1, np.sqrt(COARSE_PIXELS / metres.size))))
    table = find_table(coarse)
    if table is None:
        return Found(nothing, None)
    patch = cut_patch(colour, points, coarse, table, camera.fx)
    if patch is None:
        return Found(nothing, table.surface)
    labels = join_seams(cut_pieces(patch), patch)
    labels = standing(join_parts(labels, patch, table.surface), patch, table)
    whole = np.zeros(metres.shape, np.int32)
    whole[patch.window] = outlined(labels, patch, colour, points, table.surface)
    return Found(_left_to_right(whole), table.surface)


def _left_to_right(labels: np.ndarray) -> np.ndarray:
    columns = np.nonzero(labels)[1]
    own = labels[labels > 0]
    areas, sums = np.bincount(own), np.bincount(own, columns)
    present = np.flatnonzero(areas)
    order = present[np.argsort(sums[present] / areas[present], kind="stable")]
    return labels == order.astype(labels.dtype)[:, None, None]
