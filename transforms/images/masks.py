"""From a mask as segmenters and drawing tools write it to the pixels of one object."""

import cv2
import numpy as np
from PIL import Image

from wordsight.transforms.images.pictures import Picture, flat_share
from wordsight.transforms.images.pixels import BadImage, decoding, window_round

# A mask with more levels than this holds a confidence, not labels. One that never reaches FAINT shows only noise.
MOST_LABELS = 32
FAINT = 32
# A piece with this share of the largest one's area is part of the object wherever it lies.
LARGE_PIECE = 0.05
# A smaller piece is part of it if the gap between them is at most this many times the piece's length.
GAP = 2
# Areas in pixels: of a piece that is no evidence of anything, and of the largest clump that such pieces make by chance.
DUST = 3
CLUMP = 25


def read_mask(picture: Picture) -> np.ndarray:
    """True on the object, and on any specks. A mask of one value other than 0 is True everywhere."""
    with decoding():
        levels = _levels(picture)
    on = _marked(levels, lossy=picture.format == "JPEG")
    area = np.count_nonzero(on)
    if area == 0:
        raise BadImage("mask is empty, so it marks no object; mend the mask, or leave the image out")
    if area == on.size and levels.min() != levels.max():
        raise BadImage("mask has no background; expected 0 everywhere but on the object")
    return on


def opaque_part(image: Image.Image) -> np.ndarray | None:
    """Where a cut-out shows its object, or None for an image with nothing cut away."""
    if not image.has_transparency_data:
        return None
    alpha = np.asarray(image.convert("RGBA").getchannel("A"))
    if not alpha.any():
        raise BadImage("image is wholly transparent, so it shows no object; mend it, or leave it out")
    opaque = alpha > alpha.max() / 2
    return None if opaque.all() else opaque


def without_specks(mask: np.ndarray) -> np.ndarray:
    """Drops stray pieces if any lies outside the object's crop. An object that is hidden in part stays whole."""
    bounds = _bounds(mask)
    marked = mask[bounds].astype(np.uint8)  # often a small part of the frame, and so much quicker to search
    count, _ = cv2.connectedComponents(marked)
    if count == 2 and np.count_nonzero(marked) > DUST:  # the background and one piece
        return mask
    whole = np.zeros(mask.shape, bool)
    whole[bounds] = _object_pieces(marked)
    rows, columns = _bounds(whole)
    in_crop = mask[window_round((columns.start, rows.start, columns.stop, rows.stop))]
    return mask if np.count_nonzero(in_crop) == np.count_nonzero(marked) else whole


def _bounds(mask: np.ndarray) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.s_[top : top + height, left : left + width]


def _object_pieces(marked: np.ndarray) -> np.ndarray:
    """True on the large connected pieces, and on the small ones that lie near them."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(marked)
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0  # the background
    if areas.max() <= DUST or (areas.max() < CLUMP and np.median(areas[1:]) <= DUST):
        raise BadImage("mask has only specks, so it marks no object; mend the mask, or leave the image out")

    kept = (areas > DUST) & (areas >= LARGE_PIECE * areas.max())
    while True:  # a small piece that is kept may bring others within reach
        undecided = np.flatnonzero((areas > DUST) & ~kept)
        near = [piece for piece in undecided if _is_near(stats[piece], labels, kept)]
        if not near:
            return kept[labels]
        kept[near] = True


def _is_near(piece: np.ndarray, labels: np.ndarray, kept: np.ndarray) -> bool:
    left, top, width, height, _ = piece
    reach = GAP * max(width, height) + 1
    around = labels[max(top - reach, 0) : top + height + reach, max(left - reach, 0) : left + width + reach]
    return bool(kept[around].any())


def _levels(picture: Picture) -> np.ndarray:
    """One number a pixel, which is 0 or near it on the background."""
    image, values = picture.image, picture.plane
    if image and image.has_transparency_data and not picture.is_deep:
        alpha = np.asarray(image.convert("RGBA").getchannel("A"))
        if alpha.min() < alpha.max() / 2:
            return alpha
    if image and image.mode == "P":
        return _palette_levels(image)
    if image and values.ndim == 3:
        return np.asarray(image.convert("RGB")).max(2)
    if values.ndim == 3 and values.shape[2] == 3 and values.dtype == np.uint8:
        return values.max(2)
    if values.ndim != 2 or values.dtype.kind not in "biuf" or not values.size:
        raise picture.refusal("mask", "numbers of shape (height, width), not 0 on the object")
    return values


def _palette_levels(image: Image.Image) -> np.ndarray:
    """In a label image index 0 is the background, whatever its colour. In a compressed picture black is."""
    indices, brightness = np.asarray(image), np.asarray(image.convert("RGB")).max(2)
    if brightness.min() > 0:
        return indices
    index_0_on_border = np.count_nonzero(_border(indices) == 0)
    black_on_border = np.count_nonzero(_border(brightness) == 0)
    return indices if index_0_on_border > black_on_border else brightness


def _border(plane: np.ndarray) -> np.ndarray:
    return np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])


def _marked(levels: np.ndarray, lossy: bool) -> np.ndarray:
    """True where the levels mark the object, whether they are flags, probabilities, logits, labels or shades."""
    if levels.dtype.kind == "b":
        return levels != 0
    if levels.dtype.kind == "f":
        levels = np.nan_to_num(levels)
        if levels.min() >= 0 and levels.max() <= 1:  # probabilities
            return levels > 0.5
    if levels.min() < 0:  # logits, or labels with -1 for none
        return levels > 0
    strong = levels > max(levels.max() / 2, FAINT)
    return strong if lossy or _is_graded(levels, strong) else levels > 0


def _is_graded(levels: np.ndarray, strong: np.ndarray) -> bool:
    """Whether the low values are noise or a soft edge, rather than labels."""
    nonzero = levels > 0
    values = levels[nonzero]
    if not values.size or values.min() == values.max():
        return False
    return len(np.unique(values)) > MOST_LABELS or flat_share(levels, nonzero & ~strong) < 0.5
