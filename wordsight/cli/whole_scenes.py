"""Pointing to `find` when a whole scene is given where one object is expected."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wordsight.cli.common import note

if TYPE_CHECKING:
    from wordsight.model.scene import Scene
    from wordsight.transforms.images.pixels import Pixels

CAMERA_SIDES = 480, 640  # pixels, the shorter first
ADVICE = "`wordsight find` picks an object out of a scene"


@contextmanager
def noting_whole_scenes(scene: "Scene", images: list[str]) -> Iterator[list[str]]:
    """Turns the scene's warnings into a line for each file. The list that it gives holds those files afterwards."""
    from wordsight.model.scene import WHOLE_SCENE, WholeSceneWarning

    whole_scenes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", WholeSceneWarning)
        yield whole_scenes
    for other in caught:
        if other.category is not WholeSceneWarning:
            warnings.showwarning(other.message, other.category, other.filename, other.lineno)

    messages = {str(warning.message) for warning in caught}
    whole_scenes += [image for index, image in enumerate(images) if WHOLE_SCENE.format(index) in messages]
    for image in whole_scenes:
        note(f"wordsight: {image} holds a whole scene, and not one object; {ADVICE}")
    if large := [image for image, pixels in zip(images, scene.pixels, strict=True) if _may_be_a_scene(pixels)]:
        which = large[0] if len(large) == 1 else f"each of {len(large)} large images, such as {large[0]},"
        note(f"wordsight: {which} is scored as one object; {ADVICE}")


def _may_be_a_scene(pixels: "Pixels") -> bool:
    """It is as large as a camera's frame, and has neither depth nor a mask to tell by."""
    shorter, longer = sorted(pixels.colour.shape[:2])
    return pixels.depth is None and pixels.mask is None and shorter >= CAMERA_SIDES[0] and longer >= CAMERA_SIDES[1]
