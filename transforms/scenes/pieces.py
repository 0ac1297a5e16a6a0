"""Cutting what is on the table into pieces, at jumps in depth and along hollow creases.

Objects are mostly convex, so a piece seldom spans two of them. Most objects come out in several pieces.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from wordsight.transforms.scenes.grids import differences, eroded, grown, neighbours
from wordsight.transforms.scenes.patch import Patch

# Depth is smoothed over this many pixels, but not across steps of this many pixels' widths.
SMOOTHING = 1.5
SMOOTHED_STEP = 4
# A bend is measured between points this many pixels to either side.
REACH = 3
# Cuts are made at bends of this many radians, and at steps of this many pixels' widths.
CREASE = 0.3
JUMP = 6
# Pixels in the core of the smallest piece.
SMALLEST_CORE = 12
# A piece grows across no step of this many pixels' widths.
CHASM = 15
# What one level of Lab colour, and one radian of bend, cost a growing piece, in pixels of distance.
COLOUR_COST = 0.05
BEND_COST = 2


@dataclass(frozen=True)
class Pieces:
    labels: np.ndarray  # (height, width), 0 where there is no piece
    bends: np.ndarray  # (height, width) radians, positive in hollows
    points: np.ndarray  # (height, width, 3), smoothed


def cut_pieces(patch: Patch) -> Pieces:
    """Finds the smooth cores, then grows them back over the cuts."""
    points = _smoothed(patch)
    bends = _bends(points)
    first, second = neighbours(patch.raised)
    steps = differences(points, first, second) / patch.pixel

    smooth = patch.raised & (bends < CREASE)
    smooth.flat[first[steps > JUMP]] = smooth.flat[second[steps > JUMP]] = False
    cores = _cores(smooth)

    passable = ((cores.take(first) == 0) | (cores.take(second) == 0)) & (steps < CHASM)
    first, second, steps = first[passable], second[passable], steps[passable]
    costs = steps**2 + COLOUR_COST * differences(patch.colour, first, second)
    costs += BEND_COST * np.maximum(bends.take(first) + bends.take(second), 0)
    return Pieces(grown(cores, first, second, costs), bends, points)


def _smoothed(patch: Patch) -> np.ndarray:
    depth = smooth = np.ascontiguousarray(patch.points[..., 2])
    for _ in range(2):
        smooth = cv2.bilateralFilter(smooth, 5, SMOOTHED_STEP * patch.pixel, SMOOTHING)
    return patch.points * (smooth / np.where(depth > 0, depth, 1))[..., None]


def _bends(points: np.ndarray) -> np.ndarray:
    """Roughly the radians by which the surface turns toward the camera, in the direction where it does so most."""
    height, width = points.shape[:2]
    padded = np.pad(np.moveaxis(points, 2, 0), ((0, 0), (REACH, REACH), (REACH, REACH)))

    def shifted(down: int, across: int) -> np.ndarray:
        return padded[:, REACH + down : REACH + down + height, REACH + across : REACH + across + width]

    def size(vectors: np.ndarray) -> np.ndarray:
        return np.sqrt(np.einsum("ijk,ijk->jk", vectors, vectors) + 1e-12)

    here, diagonal = shifted(0, 0), round(REACH / np.sqrt(2))
    bends = np.full((height, width), -1, np.float32)
    for down, across in ((0, REACH), (REACH, 0), (diagonal, diagonal), (diagonal, -diagonal)):
        before, after = shifted(-down, -across), shifted(down, across)
        back, forth = before - here, after - here
        turn = size(back / size(back) + forth / size(forth))
        # On a plane, the middle depth is the harmonic mean of the other two.
        hollow = here[2] * (before[2] + after[2]) > 2 * before[2] * after[2]
        np.maximum(bends, np.where(hollow, turn, -turn), out=bends, where=(before[2] > 0) & (after[2] > 0))
    return bends


def _cores(smooth: np.ndarray) -> np.ndarray:
    """Labels the smooth areas from 1. Eroding them first closes the small gaps that noise leaves in a cut."""
    _, labels = cv2.connectedComponents(eroded(smooth, 1).view(np.uint8), connectivity=4)
    large = np.bincount(labels.ravel()) >= SMALLEST_CORE
    large[0] = False
    return (np.cumsum(large) * large).astype(np.int32)[labels]
