"""A generated RGB-D frame of solids on a table, with the floor and a wall behind.

Lengths are in millimetres. The middle of the table's top is the origin; x points right, y down and z away.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordsight.datasets import shapes
from wordsight.datasets.shapes import COLOURS, FOCAL_LENGTH, RADII, Solid
from wordsight.schemas.camera import Camera
from wordsight.transforms.images.pixels import Pixels

WIDTH, HEIGHT = 640, 480  # pixels
CAMERA = Camera(fx=FOCAL_LENGTH, fy=FOCAL_LENGTH, cx=WIDTH / 2, cy=HEIGHT / 2, depth_unit=0.001)
# The camera looks at the origin from about where it saw each solid alone.
DISTANCE = 740
TILT = 0.62  # radians
AXES = shapes.camera_axes(turn=0, tilt=TILT)
CAMERA_PLACE = -DISTANCE * AXES[:, 2]

TABLE_HALF_WIDTH, TABLE_HALF_LENGTH = 380, 330
FLOOR_Y, WALL_Z = 720, 2000
TABLE_COLOUR, FLOOR_COLOUR, WALL_COLOUR = (188, 188, 188), (125, 100, 75), (215, 208, 190)


@dataclass(frozen=True)
class Placed:
    solid: Solid
    right: float
    away: float
    turn: float = 0  # radians, about its upright axis


def render_table(solids: Sequence[Placed], rng: np.random.Generator) -> tuple[Pixels, np.ndarray]:
    """The frame, and its (HEIGHT, WIDTH) uint8 labels: 0 for the room, 1 for the first solid, and so on."""
    rays = shapes.pixel_rays(AXES, WIDTH, HEIGHT)
    colour, depth = _room(rays)
    labels = np.zeros(depth.shape, np.uint8)
    for label, placed in enumerate(solids, 1):
        radius = RADII[placed.solid.size]
        from_camera = np.array([placed.right, -radius, placed.away], np.float32) - CAMERA_PLACE
        window = _window(from_camera @ AXES)

        # A solid is traced along its own axes, about its own centre.
        turned = shapes.camera_axes(placed.turn, tilt=0)
        camera, own_rays = -(turned @ from_camera).reshape(3, 1, 1), np.tensordot(turned, rays[:, *window], 1)
        own_depth, is_met, light = placed.solid.trace(camera, turned @ AXES, own_rays, radius, from_camera @ AXES[:, 2])

        is_seen = is_met & (own_depth < depth[window] + 1)
        colour[window][is_seen] = light[is_seen, None] * COLOURS[placed.solid.colour]
        depth[window][is_seen] = own_depth[is_seen]
        labels[window][is_seen] = label
    return Pixels(shapes.sensor_colours(colour, rng), shapes.sensor_readings(depth, rng)), labels


def _room(rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The colour and the depth of the bare table, the floor and the wall."""
    camera = CAMERA_PLACE.reshape(3, 1, 1)
    to_table, to_floor = shapes.level_depth(camera, rays, 0), shapes.level_depth(camera, rays, FLOOR_Y)
    to_wall = (WALL_Z - camera[2]) / rays[2]
    x, _, z = camera + rays * to_table
    is_table = (abs(x) < TABLE_HALF_WIDTH) & (abs(z) < TABLE_HALF_LENGTH)
    nearest = np.select([is_table, to_floor < to_wall], [0, 1], 2)
    colours = np.array([TABLE_COLOUR, FLOOR_COLOUR, WALL_COLOUR], float)
    return colours[nearest], np.choose(nearest, [to_table, to_floor, to_wall])


def _window(centre: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns round a solid whose centre is here, in the camera's frame."""
    right, down, ahead = centre
    left = round(CAMERA.cx + FOCAL_LENGTH * right / ahead) - shapes.SIDE // 2
    top = round(CAMERA.cy + FOCAL_LENGTH * down / ahead) - shapes.SIDE // 2
    return np.s_[max(top, 0) : top + shapes.SIDE, max(left, 0) : left + shapes.SIDE]
