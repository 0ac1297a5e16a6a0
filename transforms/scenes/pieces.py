"""Cutting what is on the table into pieces, at jumps in depth and along hollow creases."""

from dataclasses import dataclass

import cv2
import numpy as np

from wordsight.transforms.scenes.grids import differences, eroded, grown, neighbours
from wordsight.transforms.scenes.patch import Patch

SMOOTH = 1.5
RANGE = 0.006
REACH = 3
CUT = 0.3
JUMP = 0.012
SEED = 12
COLOUR_COST = 0.0001
BEND_COST = 0.004
ERODE = 1


@dataclass(frozen=True)
class Pieces:
    labels: np.ndarray
    bends: np.ndarray
    points: np.ndarray


def cut_pieces(patch: Patch) -> Pieces:
    points = _smoothed(patch)
    bends = _bends(points)
    first, second = neighbours(patch.raised)
    steps = differences(points, first, second)
    jumps = steps > JUMP * patch.pixel / 0.002
    core = patch.raised & (bends < CUT)
    core.flat[first[jumps]] = core.flat[second[jumps]] = False
    if ERODE:
        core = eroded(core, ERODE)
    _, labels = cv2.connectedComponents(core.view(np.uint8), connectivity=4)
    large = np.bincount(labels.ravel()) >= SEED
    large[0] = False
    labels = (np.cumsum(large) * large).astype(np.int32)[labels]
    open_ = (labels.ravel()[first] == 0) | (labels.ravel()[second] == 0)
    open_ &= steps < 0.03
    first, second, steps = first[open_], second[open_], steps[open_]
    costs = steps**2 / patch.pixel + COLOUR_COST * differences(patch.colour, first, second)
    costs += BEND_COST * np.maximum(bends.ravel()[first] + bends.ravel()[second], 0)
    return Pieces(grown(labels, first, second, costs), bends, points)


def _smoothed(patch: Patch) -> np.ndarray:
    depth = np.ascontiguousarray(patch.points[..., 2])
    smooth = np.minimum(depth, 8)
    for _ in range(2):
        smooth = cv2.bilateralFilter(smooth, 5, max(RANGE, 4 * patch.noise), SMOOTH)
    return patch.points * (smooth / np.maximum(depth, 1e-6))[..., None]


def _bends(points: np.ndarray) -> np.ndarray:
    """Radians by which the surface turns toward the camera at each pixel, in the direction where it does so most."""
    height, width = points.shape[:2]
    padded = np.pad(np.moveaxis(points, 2, 0), ((0, 0), (REACH, REACH), (REACH, REACH)))
    diagonal = round(REACH / np.sqrt(2))

    def shifted(down: int, across: int) -> np.ndarray:
        return padded[:, REACH + down : REACH + down + height, REACH + across : REACH + across + width]

    here = shifted(0, 0)
    bends = np.full((height, width), -1, np.float32)
    for down, across in ((0, REACH), (REACH, 0), (diagonal, diagonal), (diagonal, -diagonal)):
        before, after = shifted(-down, -across), shifted(down, across)
        arms = [end - here for end in (before, after)]
        total = sum(arm / np.sqrt(np.einsum("ijk,ijk->jk", arm, arm) + 1e-12) for arm in arms)
        size = np.sqrt(np.einsum("ijk,ijk->jk", total, total))
        hollow = here[2] * (before[2] + after[2]) > 2 * before[2] * after[2]
        bend = np.where(hollow, size, -size)
        np.maximum(bends, bend, out=bends, where=(before[2] > 0) & (after[2] > 0))
    return bends
