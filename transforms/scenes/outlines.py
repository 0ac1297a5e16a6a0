"""Drawing the objects' outlines at the frame's resolution, with colour where depth cannot tell."""

import cv2
import numpy as np
from scipy.ndimage import find_objects

from wordsight.transforms.scenes.grids import differences, dilated, grown, lab, neighbours, resampled, shrunk_to
from wordsight.transforms.scenes.patch import Patch
from wordsight.transforms.scenes.surface import Surface

# A larger window is outlined at a lower resolution, which bounds the time.
MOST_PIXELS = 200_000
# Metres by which an outline may move in, out, and out across pixels with no reading.
INWARD = 0.002
OUTWARD = 0.008
OUTWARD_UNREAD = 0.016
# What a metre across the image, and a metre between points, cost a growing object, in levels of Lab colour.
IMAGE_COST = 2000
DEPTH_COST = 2000
# Metres. A larger step costs no more, since it is already a sure edge.
LARGEST_STEP = 0.05


def outlined(labels: np.ndarray, patch: Patch, colour: np.ndarray, points: np.ndarray, surface: Surface) -> np.ndarray:
    """Labels for the patch's window of the frame. Objects and background compete for the uncertain pixels."""
    full = points[patch.window].shape
    shape = shrunk_to(full, MOST_PIXELS)
    pixel = patch.pixel * labels.shape[1] / shape[1]
    points, colour = resampled(points[patch.window], shape), lab(colour[patch.window], shape)
    labels = resampled(labels.astype(np.uint16), shape)
    read = points[..., 2] > 0

    background = int(labels.max()) + 1
    seeds = np.where(_edges(labels, round(INWARD / pixel)), 0, labels)
    on_table = np.abs(surface.heights(points)) < patch.noise
    seeds[_sure_background(labels, read, on_table, pixel)] = background

    first, second = neighbours(dilated(seeds == 0, 1))
    steps = np.minimum(differences(points, first, second), LARGEST_STEP)
    steps[~(read.take(first) & read.take(second))] = pixel
    costs = differences(colour, first, second) + IMAGE_COST * pixel + DEPTH_COST * steps
    labels = grown(seeds, first, second, costs)
    return resampled(np.where(labels == background, 0, labels), full)


def _edges(labels: np.ndarray, radius: int) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
    return cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, disc) > 0


def _sure_background(labels: np.ndarray, read: np.ndarray, on_table: np.ndarray, pixel: float) -> np.ndarray:
    """Pixels with no reading inside an object's hull stay uncertain, because shiny and dark patches give none."""
    outside = labels == 0
    distances = cv2.distanceTransform(outside.view(np.uint8), cv2.DIST_L2, 3) * pixel
    return outside & np.where(read, on_table | (distances > OUTWARD), (distances > OUTWARD_UNREAD) & ~_hulls(labels))


def _hulls(labels: np.ndarray) -> np.ndarray:
    hulls = np.zeros(labels.shape, np.uint8)
    for label, window in enumerate(find_objects(labels), start=1):
        if window is not None:
            mask, corner = (labels[window] == label).view(np.uint8), (window[1].start, window[0].start)
            contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
            cv2.fillConvexPoly(hulls, cv2.convexHull(np.vstack(contours)), 1)
    return hulls.view(bool)
