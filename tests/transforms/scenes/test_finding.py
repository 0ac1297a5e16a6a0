from dataclasses import dataclass

import numpy as np
import pytest

from benchmarks.finding import PERTURBED, found_and_false, mirrored, ours, scenes_in, to_the_millimetre
from wordsight.schemas.camera import Camera
from wordsight.transforms.evaluation.overlap import masks_of, overlap
from wordsight.transforms.scenes.finding import find_objects
from wordsight.transforms.scenes.surface import surface_under

# Boxes by two corners, in metres: x to the right, y ahead and z up from the table's top.
FLOOR = ((-5, -5, -0.8), (5, 5, -0.7))
WALL = ((-5, 1.6, -1), (5, 1.7, 3))
TABLE = ((-0.5, -0.35, -0.04), (0.5, 0.4, 0))
CRATE_ON_FLOOR = ((-0.9, 1.0, -0.7), (-0.7, 1.2, -0.5))
ROOM = [FLOOR, WALL, TABLE, CRATE_ON_FLOOR]
LEFT = ((-0.3, -0.05, 0), (-0.2, 0.05, 0.15))
BASE = ((-0.05, -0.1, 0), (0.2, 0.1, 0.06))
ON_BASE = ((0.07, -0.03, 0.06), (0.16, 0.05, 0.16))


@dataclass
class Cup:
    """An upright tube, open at the top."""

    x: float
    y: float
    radius: float = 0.04
    height: float = 0.1

    def depths(self, eye, rays):
        walls = crossings((eye - (self.x, self.y, 0))[:2], rays[:2], self.radius)
        heights = eye[2] + walls * rays[2]
        return np.where((heights > 0) & (heights < self.height), walls, np.inf).min(axis=0)


@dataclass
class Ball:
    x: float
    y: float
    radius: float = 0.035

    def depths(self, eye, rays):
        return np.nan_to_num(crossings(eye - (self.x, self.y, self.radius), rays, self.radius)[0], nan=np.inf)


def crossings(start, rays, radius):
    """The two depths at which each ray is `radius` from the origin, or NaN."""
    square, half = (rays**2).sum(axis=0), np.tensordot(start, rays, 1)
    discriminant = half**2 - square * (start @ start - radius**2)
    root = np.sqrt(np.where(discriminant > 0, discriminant, np.nan))
    return np.stack([-half - root, -half + root]) / square


@dataclass
class Rendered:
    colour: np.ndarray
    metres: np.ndarray
    camera: Camera
    masks: np.ndarray
    up: np.ndarray
    height: float

    def find(self):
        return find_objects(self.colour, self.metres, self.camera)


def render(objects, furniture=ROOM, size=(640, 480), focal=525, distance=1.0, pitch=40, noise=0.001):
    """Casts rays at boxes, cups and balls, from a camera that looks down by `pitch` degrees at the origin."""
    width, height = size
    camera = Camera(fx=focal, fy=focal, cx=(width - 1) / 2, cy=(height - 1) / 2)
    sine, cosine = np.sin(np.radians(pitch)), np.cos(np.radians(pitch))
    axes = np.array([[1, 0, 0], [0, -sine, -cosine], [0, cosine, -sine]])
    eye = -distance * axes[2]
    rays = np.moveaxis(camera.points(np.ones((height, width), np.float32)) @ axes, 2, 0).astype(np.float32, order="C")
    depths = []
    for shape in [*objects, *furniture]:
        if isinstance(shape, Cup | Ball):
            depths.append(shape.depths(eye, rays))
            continue
        low, high = (np.float32(corner - eye)[:, None, None] / rays for corner in shape)
        enter, leave = np.minimum(low, high).max(axis=0), np.maximum(low, high).min(axis=0)
        depths.append(np.where((enter < leave) & (enter > 0), enter, np.inf))
    seen, depth = np.argmin(depths, axis=0), np.nan_to_num(np.min(depths, axis=0), posinf=0)
    random = np.random.default_rng(0)
    colour = random.integers(0, 256, (len(depths), 3), np.uint8)[seen]
    metres = to_the_millimetre(depth + noise * depth**2 * random.standard_normal(depth.shape))
    return Rendered(colour, metres, camera, masks_of((seen + 1) * (seen < len(objects))), axes[:, 2], eye[2])


def assert_found(scene):
    masks = scene.find().masks
    assert len(masks) == len(scene.masks) and masks.sum(axis=0).max() == 1
    for found, true in zip(masks, scene.masks, strict=True):  # the objects are listed from left to right
        assert (found & true).sum() > 0.85 * (found | true).sum()


def assert_is_the_table(surface, scene):
    assert surface.normal == pytest.approx(scene.up, abs=0.01)
    assert surface.offset == pytest.approx(scene.height, abs=0.005)


def test_the_real_scenes_reach_their_targets(data):
    scores = []
    for folder, target in {"osd": 0.92, "ocid": 0.93, "ycb": 0.85}.items():
        scenes = scenes_in(data / "scenes" / folder)
        own = [scene.overlap(ours(scene.colour, scene.metres, scene.camera)) for scene in scenes]
        assert np.mean([score.f for score in own]) >= target, folder
        assert all(score.f == 1 for score in own if not score.objects), "an empty table gave objects"
        scores += own
    assert sum(score.found for score in scores) >= 0.8 * sum(score.objects for score in scores)


def test_a_real_room_gives_each_object_on_its_table_whole(data):
    """Among them are a cap whose brim meets it at a crease or behind it, and a mug whose rim gives no readings."""
    scenes = list(scenes_in(data / "scenes/room"))
    assert found_and_false([ours(scene.colour, scene.metres, scene.camera) for scene in scenes], scenes) == (30, 0)


@pytest.mark.parametrize("change", PERTURBED)
def test_a_perturbed_room_gives_the_same_objects(data, change):
    """One of them is a mug at the very edge of the table."""
    scenes = list(scenes_in(data / "scenes/room"))
    masks = [PERTURBED[change](scene.colour, scene.metres, scene.camera) for scene in scenes]
    found, false = found_and_false(masks, scenes)
    assert found == 30 and false <= (12 if change == "larger and further" else 1)


def test_the_real_scenes_are_read_in_whole_millimetres(data):
    millimetres = next(scenes_in(data / "scenes/room")).metres * 1000
    assert np.abs(millimetres - np.rint(millimetres)).max() < 0.01


def test_a_mirrored_frame_gives_nearly_the_mirrored_masks(data):
    for scene in scenes_in(data / "scenes/room"):
        frame = scene.colour, scene.metres, scene.camera
        assert overlap(mirrored(*frame), ours(*frame)).f > 0.9


@pytest.mark.parametrize(
    "view",
    [
        {},
        {"size": (320, 240), "focal": 262},
        {"size": (1280, 720), "focal": 920},
        {"distance": 1.8},
        {"distance": 0.6, "focal": 385},
        {"pitch": 20},
        {"pitch": 90},
        {"noise": 0.004},
    ],
    ids=str,
)
def test_stacked_boxes_are_found_on_a_table_in_a_room(view):
    assert_found(render([LEFT, BASE, ON_BASE], **view))


def test_objects_on_the_floor_are_found_where_there_is_no_table():
    assert_found(render([LEFT, BASE], [((-5, -5, -1), (5, 5, 0)), ((-5, 0.3, 0), (5, 0.4, 3))], pitch=25))


def test_a_box_that_is_hidden_in_the_middle_is_one_object():
    assert_found(render([((-0.17, 0.05, 0), (0.13, 0.1, 0.08)), ((-0.03, -0.1, 0), (0.05, -0.04, 0.25))]))


def test_boxes_in_a_row_stay_apart():
    assert_found(render([((left, 0, 0), (left + 0.05, 0.05, 0.05)) for left in (-0.1, -0.03, 0.04)]))


ALIKE = {
    "stacked boxes": [BASE, ON_BASE],
    "a low box before a tall one": [((-0.1, 0, 0), (0.1, 0.1, 0.2)), ((-0.03, -0.08, 0), (0.07, 0, 0.03))],
    "a ball before a box": [((-0.1, 0, 0), (0.1, 0.1, 0.2)), Ball(0.02, -0.035)],
    "cups side by side": [Cup(-0.04, 0), Cup(0.04, 0)],
    "a cup partly behind another": [Cup(0, 0), Cup(0.05, 0.063)],
    "a cup before a pot": [Cup(0, 0.08, radius=0.08), Cup(0.04, -0.033)],
    "a ball before a pot": [Cup(0, 0.08, radius=0.08, height=0.16), Ball(0.02, -0.033)],
    "a ball behind a pot": [Cup(0, 0, radius=0.08, height=0.16), Ball(0.085, 0.078)],
    "two balls": [Ball(0, 0), Ball(0.04, 0.058)],
}


@pytest.mark.parametrize("pitch", [25, 45, 65])
@pytest.mark.parametrize("objects", ALIKE)
def test_touching_objects_of_one_colour_stay_apart(objects, pitch):
    scene = render(ALIKE[objects], pitch=pitch)
    scene.colour[scene.masks.any(axis=0)] = (220, 180, 30)
    assert overlap(scene.find().masks, scene.masks).found == 2


def test_a_hole_in_an_objects_depth_is_filled():
    scene = render([BASE])
    rows, columns = np.nonzero(scene.masks[0])
    hole = np.s_[int(rows.mean()) - 20 : int(rows.mean()) + 20, int(columns.mean()) - 25 : int(columns.mean()) + 25]
    scene.metres[hole] = 0
    (mask,) = scene.find().masks
    assert mask[hole].all()


def test_the_same_frame_gives_the_same_masks():
    scene = render([LEFT, BASE, ON_BASE], noise=0.003)
    assert np.array_equal(scene.find().masks, scene.find().masks)


@pytest.mark.parametrize("distance", [1, 2])
def test_an_empty_table_gives_its_surface_and_no_objects(distance):
    scene = render([], distance=distance)
    found = scene.find()
    assert found.masks.shape == (0, 480, 640)
    assert_is_the_table(found.surface, scene)


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (3, 500), (16, 16), (240, 320)])
@pytest.mark.parametrize("depth", ["none", "nan", "infinite", "wall", "noisy wall", "static", "one row"])
def test_a_frame_that_shows_nothing_gives_no_objects(shape, depth):
    random = np.random.default_rng(0)
    metres = {
        "none": np.zeros(shape),
        "nan": np.full(shape, np.nan),
        "infinite": np.full(shape, np.inf),
        "wall": np.full(shape, 1.5),
        "noisy wall": random.normal(1.5, 0.005, shape),
        "static": random.uniform(0.3, 4, shape),
        "one row": 1.0 * (np.indices(shape)[0] == 2),
    }[depth]
    camera = Camera(fx=262, fy=262, cx=shape[1] / 2, cy=shape[0] / 2)
    masks = find_objects(np.zeros((*shape, 3), np.uint8), metres.astype(np.float32), camera).masks
    assert masks.shape == (0, *shape) and masks.dtype == bool


@pytest.mark.parametrize("pitch", [20, 40, 90])
def test_the_surface_under_given_objects_is_the_table(pitch):
    scene = render([LEFT, BASE, ON_BASE], pitch=pitch)
    assert_is_the_table(surface_under(scene.camera.points(scene.metres), scene.masks), scene)


def test_there_is_no_surface_without_objects_or_readings_around_them():
    scene = render([LEFT, BASE])
    assert surface_under(scene.camera.points(scene.metres), scene.masks[:0]) is None
    assert surface_under(scene.camera.points(scene.metres * scene.masks.any(axis=0)), scene.masks) is None
    assert surface_under(scene.camera.points(scene.metres * 0), scene.masks) is None
