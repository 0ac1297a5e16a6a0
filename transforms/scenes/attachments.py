"""Joining small parts to the objects that they belong to: crumbs of depth, handles, and the feet of bowls."""

import cv2
import numpy as np

from wordsight.transforms.scenes.grids import lengths
from wordsight.transforms.scenes.part import Part, joined_to_owners, near_pairs, parts_of
from wordsight.transforms.scenes.patch import Patch
from wordsight.transforms.scenes.surface import Surface

# Metres between parts that touch.
TOUCHING = 0.015
# A crumb has fewer square metres than this, and less than this share of its object's area.
CRUMB_AREA = 0.0012
CRUMB_SHARE = 0.2
# A handle has at most these square metres, metres of thickness, and levels of contrast with its object.
HANDLE_AREA = 0.004
HANDLE_THICKNESS = 0.03
HANDLE_CONTRAST = 20
# A foot is seen under an overhang, which hides up to this many metres between them, and shades it.
FOOT_GAP = 0.04
# It has less than this share of its object's area, and differs from it by fewer levels of hue than this.
FOOT_SHARE = 0.3
FOOT_HUE = 16
# Seen from above, this share of it is under its object, or within this many metres of that.
COVERED_SHARE = 0.9
COVER_SLACK = 0.005


def join_attachments(labels: np.ndarray, patch: Patch, surface: Surface) -> np.ndarray:
    links = []
    for large, small, _ in near_pairs(parts_of(labels, patch, surface), FOOT_GAP):
        fits = _is_crumb(small, large) or _is_handle(small, large)
        if (fits and large.distance(small) < TOUCHING) or _is_foot(small, large):
            links.append((small, large))
    return joined_to_owners(labels, links)


def _is_crumb(part: Part, owner: Part) -> bool:
    return part.area < min(CRUMB_AREA, CRUMB_SHARE * owner.area)


def _is_handle(part: Part, owner: Part) -> bool:
    return part.area < HANDLE_AREA and part.thickness < HANDLE_THICKNESS and part.contrast(owner) < HANDLE_CONTRAST


def _is_foot(part: Part, owner: Part) -> bool:
    hue = lengths(part.colour[1:] - owner.colour[1:])
    if part.area > FOOT_SHARE * owner.area or part.top > np.median(owner.heights) or hue > FOOT_HUE:
        return False
    cover = cv2.convexHull(owner.plan)
    insets = np.array([cv2.pointPolygonTest(cover, point, measureDist=True) for point in part.plan.tolist()])
    return bool(np.mean(insets > -COVER_SLACK) > COVERED_SHARE and owner.distance(part) < FOOT_GAP)
