"""Generated RGB-D frames of simple solids on a turntable, with sentences about them."""

from dataclasses import dataclass

import cv2
import numpy as np

from wordsight.transforms.images.pixels import Pixels

COLOURS = {"red": (205, 40, 35), "green": (45, 160, 65), "blue": (40, 80, 205), "yellow": (230, 200, 40)}
NAMES = {"ball": ("ball", "sphere"), "box": ("box", "block"), "can": ("can", "cylinder"), "cone": ("cone", "cone")}
RADII = {"small": 22.0, "large": 40.0}  # millimetres
SENTENCES = (
    "A {size} {colour} {name}.",
    "This is a {colour} {name}.",
    "It's a {name}, {colour} and {size}.",
    "The {colour} {name}",
)
SIDE, FOCAL_LENGTH = 128, 570.3


@dataclass(frozen=True)
class Solid:
    shape: str
    colour: str
    size: str

    def sentences(self, count: int, rng: np.random.Generator) -> list[str]:
        names = rng.choice(NAMES[self.shape], count, p=(0.7, 0.3))
        return [
            SENTENCES[i % len(SENTENCES)].format(size=self.size, colour=self.colour, name=name)
            for i, name in enumerate(names)
        ]

    def render(self, rng: np.random.Generator) -> Pixels:
        """One view, by stepping each pixel's ray forward until it meets the solid or the table."""
        radius, distance = RADII[self.size] * rng.uniform(0.93, 1.07), rng.uniform(680, 760)
        turn, tilt = rng.uniform(0, np.pi), rng.uniform(0.45, 0.8)
        yaw, pitch = (cv2.Rodrigues(np.array(axis))[0] for axis in ([0, turn, 0.0], [-tilt, 0, 0.0]))
        camera = (yaw @ pitch).astype(np.float32)
        u, v = np.meshgrid(*[(np.arange(SIDE, dtype=np.float32) - SIDE / 2) / FOCAL_LENGTH] * 2)
        rays, origin = (
            np.tensordot(camera, np.stack([u, v, np.ones_like(u)]), 1),
            -distance * camera[:, 2, None, None],
        )
        table = (radius - origin[1]) / rays[1]
        depth = np.full((SIDE, SIDE), distance - 2 * radius, np.float32)
        for _ in range(24):
            step = self._distance(origin + rays * depth, radius)
            depth += step.clip(max=100)
        mask = (step < 0.3) & (depth < table + 1)
        points = origin + rays * depth
        normal = np.stack(
            [self._distance(points + nudge[:, None, None], radius) - step for nudge in np.eye(3, dtype=np.float32)]
        )
        light = 0.45 + 0.55 * np.tensordot(camera @ [-0.4, -0.6, -0.7], normal, 1).clip(0, 1)
        paint = np.where(
            mask[..., None], light[..., None] * (COLOURS[self.colour] + rng.normal(0, 8, 3)), rng.uniform(170, 205)
        )
        colour = (paint + rng.normal(0, 3, paint.shape)).clip(0, 255).astype(np.uint8)
        readings = (np.where(mask, depth, table) + rng.normal(0, 0.7, depth.shape)) * (rng.random(depth.shape) > 0.01)
        return Pixels(colour, readings.round().astype(np.uint16), mask)

    def _distance(self, points: np.ndarray, radius: float) -> np.ndarray:
        """To the solid's surface, or a little less. The y axis points down."""
        x, y, z = points
        across, flat = np.sqrt(x * x + z * z), np.abs(y) - radius
        if self.shape == "ball":
            return np.sqrt(across * across + y * y) - radius
        sides = {
            "box": np.maximum(abs(x), abs(z)) - 0.8 * radius,
            "can": across - 0.7 * radius,
            "cone": 0.89 * (across - (y + radius) / 2),
        }
        return np.maximum(sides[self.shape], flat)
