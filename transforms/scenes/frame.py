"""A whole frame with its objects."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wordsight.schemas.camera import Camera
from wordsight.transforms.images.masks import without_specks
from wordsight.transforms.images.pixels import Pixels
from wordsight.transforms.scenes.layout import Layout, in_image, on_surface
from wordsight.transforms.scenes.surface import Surface, surface_under

# An image plainly holds a scene if it has this many pixels and several objects, none of which fills this share of it.
FEWEST_PIXELS = 320 * 240
LARGEST_SHARE = 0.2


@dataclass(frozen=True)
class Frame:
    pixels: Pixels  # with no mask
    masks: np.ndarray  # (objects, height, width) bool
    camera: Camera
    surface: Surface | None = None  # if it is known already

    @classmethod
    def scanned(cls, pixels: Pixels, camera: Camera) -> "Frame":
        """With the objects that its depth shows."""
        from wordsight.transforms.scenes.finding import find_objects  # SciPy is slow to import

        found = find_objects(pixels.colour, _metres(pixels), camera)
        return cls(pixels, found.masks, camera, found.surface)

    def take(self, chosen: np.ndarray) -> "Frame":
        return replace(self, masks=self.masks[chosen])

    def crops(self) -> list[Pixels]:
        """Each object as training saw one: cut out with a margin, and with its mask."""
        whole = replace(self.pixels, focal_length=self.camera.fx)
        return [whole.with_mask(without_specks(mask)).cropped()[0] for mask in self.masks]

    @cached_property
    def layout(self) -> Layout:
        if self.pixels.depth is None:
            return in_image(self.masks)
        points = self.camera.points(_metres(self.pixels))
        surface = self.surface or surface_under(points, self.masks)
        return on_surface(self.masks, points, surface, self.camera) if surface else in_image(self.masks, points)


def holds_a_scene(pixels: Pixels, focal_length: float) -> bool:
    """Whether what was given as one object is plainly a frame with several. Only depth can show that."""
    if pixels.mask is not None or pixels.depth is None or pixels.depth.size < FEWEST_PIXELS:
        return False
    masks = Frame.scanned(pixels, Camera.centred(pixels.depth.shape, focal_length)).masks
    return len(masks) > 1 and masks.mean((1, 2)).max() < LARGEST_SHARE


def _metres(pixels: Pixels) -> np.ndarray:
    assert pixels.depth is not None
    return pixels.depth.astype(np.float32) / 1000
