"""Generated RGB-D frames of simple solids on a turntable, with sentences about them.

Lengths are in millimetres. The solid's centre is the origin, and the y axis points down. An array of points or
directions is (3, height, width): x, y and z for each pixel.
"""

from dataclasses import dataclass
from itertools import cycle

import cv2
import numpy as np

from wordsight.transforms.images.pixels import Pixels

COLOURS = {"red": (205, 40, 35), "green": (45, 160, 65), "blue": (40, 80, 205), "yellow": (230, 200, 40)}
# Each shape's usual name, and its rarer one.
NAMES = {"ball": ("ball", "sphere"), "box": ("box", "block"), "can": ("can", "cylinder"), "cone": ("cone", "cone")}
RADII = {"small": 22.0, "large": 40.0}
SENTENCES = (
    "A {size} {colour} {name}.",
    "This is a {colour} {name}.",
    "It's a {name}, {colour} and {size}.",
    "The {colour} {name}",
)
NAME_CHANCES = (0.7, 0.3)

SIDE = 128  # pixels
FOCAL_LENGTH = 570.3  # pixels
# A ray takes this many steps, of at most this length, and has met the solid if it ends this near to it.
STEPS = 24
LONGEST_STEP = 100
TOUCHING = 0.3
TOWARDS_LAMP = [-0.4, -0.6, -0.7]  # as the camera sees it: left, up and behind
AMBIENT_LIGHT, LAMP_LIGHT = 0.45, 0.55
MISSING_READINGS = 0.01  # the share of pixels


@dataclass(frozen=True)
class Solid:
    shape: str  # a key of NAMES
    colour: str  # a key of COLOURS
    size: str  # a key of RADII

    def sentences(self, count: int, rng: np.random.Generator) -> list[str]:
        names = rng.choice(NAMES[self.shape], count, p=NAME_CHANCES)
        return [
            sentence.format(size=self.size, colour=self.colour, name=name)
            for name, sentence in zip(names, cycle(SENTENCES))
        ]

    def render(self, rng: np.random.Generator) -> Pixels:
        """One view from a random place."""
        radius = RADII[self.size] * rng.uniform(0.93, 1.07)
        distance = rng.uniform(680, 760)
        axes = camera_axes(turn=rng.uniform(0, np.pi), tilt=rng.uniform(0.45, 0.8))
        _, _, forward = axes.T
        camera = -distance * forward.reshape(3, 1, 1)
        rays = pixel_rays(axes, SIDE, SIDE)

        depth, is_met, light = self.trace(camera, axes, rays, radius, distance)
        table_depth = level_depth(camera, rays, level_y=radius)
        mask = is_met & (depth < table_depth + 1)
        colour = self._photograph(mask, light, rng)
        readings = sensor_readings(np.where(mask, depth, table_depth), rng)
        return Pixels(colour, readings, mask)

    def trace(
        self, camera: np.ndarray, axes: np.ndarray, rays: np.ndarray, radius: float, distance: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Step each ray forward until it meets the solid, whose centre is at the depth `distance`.

        Gives each ray's depth, whether it met the solid, and the share of full light that falls there.
        """
        # No part of the solid is nearer than a ray's gap from it, so a step of that length never passes through it.
        depth = np.full(rays.shape[1:], distance - 2 * radius, np.float32)
        for _ in range(STEPS):
            gap = self._gap(camera + rays * depth, radius)
            depth += gap.clip(max=LONGEST_STEP)
        normals = self._normals(camera + rays * depth, gap, radius)
        facing_lamp = np.tensordot(axes @ TOWARDS_LAMP, normals, 1).clip(0, 1)
        return depth, gap < TOUCHING, AMBIENT_LIGHT + LAMP_LIGHT * facing_lamp

    def _gap(self, points: np.ndarray, radius: float) -> np.ndarray:
        """The distance from each point to the solid's surface, or a little less."""
        x, y, z = points
        from_axis = np.sqrt(x * x + z * z)
        if self.shape == "ball":
            return np.sqrt(from_axis * from_axis + y * y) - radius
        from_sides = {
            "box": np.maximum(abs(x), abs(z)) - 0.8 * radius,
            "can": from_axis - 0.7 * radius,
            "cone": 0.89 * (from_axis - (y + radius) / 2),  # 0.89 is the cosine of its side's lean
        }
        from_top_or_bottom = np.abs(y) - radius
        return np.maximum(from_sides[self.shape], from_top_or_bottom)

    def _normals(self, points: np.ndarray, gap: np.ndarray, radius: float) -> np.ndarray:
        """The directions in which the surface faces: how much the gap grows a millimetre along each axis."""
        nudges = np.eye(3, dtype=np.float32).reshape(3, 3, 1, 1)
        return np.stack([self._gap(points + nudge, radius) - gap for nudge in nudges])

    def _photograph(self, mask: np.ndarray, light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(SIDE, SIDE, 3) uint8: the solid, in a shade of its colour, on a grey table, with a camera's noise."""
        shade = COLOURS[self.colour] + rng.normal(0, 8, 3)
        table_grey = rng.uniform(170, 205)
        clean = np.where(mask[..., None], light[..., None] * shade, table_grey)
        return sensor_colours(clean, rng)


def camera_axes(turn: float, tilt: float) -> np.ndarray:
    """(3, 3), whose columns are the camera's right, down and forward. The angles are in radians."""
    round_the_table, _ = cv2.Rodrigues(np.array([0, turn, 0.0]))
    looking_down, _ = cv2.Rodrigues(np.array([-tilt, 0, 0.0]))
    return (round_the_table @ looking_down).astype(np.float32)


def pixel_rays(axes: np.ndarray, width: int, height: int) -> np.ndarray:
    """How far each pixel's ray moves for one millimetre of depth."""
    slopes = [(np.arange(side, dtype=np.float32) - side / 2) / FOCAL_LENGTH for side in (width, height)]
    right, down = np.meshgrid(*slopes)
    return np.tensordot(axes, np.stack([right, down, np.ones_like(right)]), 1)


def level_depth(camera: np.ndarray, rays: np.ndarray, level_y: float) -> np.ndarray:
    """The depth at which each ray meets a level plane."""
    _, camera_y, _ = camera
    _, descent, _ = rays
    return (level_y - camera_y) / descent


def sensor_colours(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """RGB as uint8, with noise."""
    return (clean + rng.normal(0, 3, clean.shape)).clip(0, 255).astype(np.uint8)


def sensor_readings(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Whole millimetres as uint16, with noise, and with 0 where a reading is missing."""
    noisy = depth + rng.normal(0, 0.7, depth.shape)
    has_reading = rng.random(depth.shape) > MISSING_READINGS
    return np.where(has_reading, noisy, 0).round().astype(np.uint16)
