"""Drawing the objects' outlines at the frame's resolution, with colour where depth cannot tell."""

import cv2
import numpy as np

from wordsight.transforms.scenes.grids import differences, dilated, grown, neighbours, resampled, scaled
from wordsight.transforms.scenes.patch import Patch
from wordsight.transforms.scenes.surface import Surface

MOST_PIXELS = 200_000
INNER = 0.002
OUTER = 0.006
HOLE = 0.016
COLOUR = 1.0
DEPTH = 1.0
STEP = 2.0
FLOOR = 1.0
POWER = 1.0


def outlined(labels: np.ndarray, patch: Patch, colour: np.ndarray, points: np.ndarray, surface: Surface) -> np.ndarray:
    full = points[patch.window].shape
    shape = scaled(full, min(1, np.sqrt(MOST_PIXELS / (full[0] * full[1]))))
    pixel = patch.pixel * labels.shape[1] / shape[1]
    points = resampled(points[patch.window], shape)
    colour = cv2.cvtColor(
        cv2.resize(colour[patch.window], shape[::-1], interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2Lab
    )
    labels = resampled(labels, shape).astype(np.int32)
    read = points[..., 2] > 0
    heights = surface.heights(points)
    inside = labels > 0
    distance = cv2.distanceTransform((~inside).view(np.uint8), cv2.DIST_L2, 3) * pixel
    background = (distance > HOLE) | (read & ((distance > OUTER) | (np.abs(heights) < FLOOR * patch.noise)) & ~inside)
    radius = round(INNER / pixel)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
    edge = cv2.morphologyEx(labels.astype(np.uint16), cv2.MORPH_GRADIENT, disc) > 0
    seeds = np.where(edge, 0, labels)
    outside = labels.max() + 1
    seeds[background] = outside
    first, second = neighbours(dilated(seeds == 0, 1))
    both = read.ravel()[first] & read.ravel()[second]
    costs = STEP * pixel * 1000 + COLOUR * differences(colour, first, second) ** POWER
    costs += DEPTH * 1000 * np.where(both, np.minimum(differences(points, first, second), 0.05), pixel)
    result = grown(seeds, first, second, costs)
    result[result == outside] = 0
    return resampled(result, full)
