"""What `scan` takes, and what it measures, on real frames."""

import json

import numpy as np
import pytest
from PIL import Image

import wordsight
from wordsight import Camera, WordsightError
from wordsight.model.scene import WholeSceneWarning
from wordsight.transforms.scenes.layout import on_surface, supports
from wordsight.transforms.scenes.space import Space
from wordsight.transforms.scenes.surface import Surface

ROOM_CAMERA = {"fx": 570.3, "fy": 570.3, "cx": 320, "cy": 240, "depth_unit": 0.0001}


@pytest.fixture(scope="module")
def model(trained):
    return wordsight.load(trained.store)


@pytest.fixture(scope="module")
def room(data):
    return [np.asarray(Image.open(data / f"scenes/room/00150_{role}.png")) for role in ("colour", "depth")]


@pytest.fixture(scope="module")
def scene(model, room):
    return model.scan(*room, camera=Camera(**ROOM_CAMERA))


def test_objects_have_boxes_places_and_sizes_in_metres(scene, room):
    objects = scene.objects
    assert objects.columns == ["index", "box", "x", "y", "z", "size"] and scene.masks.shape == (5, 480, 640)
    for mask, row in zip(scene.masks, objects.to_dicts(), strict=True):
        rows, columns = np.nonzero(mask)
        assert row["box"] == [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert row["z"] == pytest.approx(np.median(room[1][mask & (room[1] > 0)]) / 10_000, abs=0.06)
        assert mask[round(240 + 570.3 * row["y"] / row["z"]), round(320 + 570.3 * row["x"] / row["z"])]
    assert objects["size"][3] == pytest.approx(0.122, abs=0.015)  # a can of soda is 122 mm tall


def test_a_camera_may_be_a_file_or_a_matrix_and_depth_may_be_in_metres(model, scene, room, tmp_path):
    colour, depth = room
    matrix = [[570.3, 0, 320], [0, 570.3, 240], [0, 0, 1]]
    (tmp_path / "plain.json").write_text(json.dumps(ROOM_CAMERA | {"name": "front"}), "utf-8-sig")
    (tmp_path / "ros.json").write_text(json.dumps({"K": np.ravel(matrix).tolist(), "depth_unit": 0.0001}))
    given = [(depth, tmp_path / "plain.json"), (depth, tmp_path / "ros.json"), (depth / 10_000, np.array(matrix))]
    for own_depth, camera in given:
        found = model.scan(colour, own_depth, camera=camera).objects
        np.testing.assert_allclose(found["x", "y", "z", "size"], scene.objects["x", "y", "z", "size"], atol=0.01)


def test_a_users_labels_masks_and_boxes_keep_their_order(model, scene, room):
    order = [3, 0, 4, 1, 2]
    labels = np.tensordot([7, 20, 21, 300, 301], scene.masks[order], 1).astype(np.uint16)
    boxes = scene.objects["box"].to_list()
    on_nothing = np.full((480, 640, 4), (255, 255, 255, 0), np.uint8)
    on_nothing[labels > 0] = [(0, label // 256, label % 256, 255) for label in labels[labels > 0].tolist()]
    for objects in (
        labels,
        labels[None],
        on_nothing,
        list(scene.masks[order]),
        [boxes[index] for index in order],
        np.array(boxes)[order],
    ):
        own = model.scan(*room, camera=ROOM_CAMERA, objects=objects)
        assert own.objects["box"].to_list() == [boxes[index] for index in order]
        np.testing.assert_allclose(own.objects["x", "z"], scene.objects["x", "z"][order], atol=0.03)
        assert own.find("the leftmost thing").indices == [1]
    assert model.scan(room[0], objects=labels).objects.columns == ["index", "box"]


def test_a_part_of_a_scene_may_be_chosen_by_flags_or_a_slice(scene):
    for chosen in (np.arange(5) >= 3, [False, False, False, True, True], slice(3, None), [4, 3], (3, 4)):
        np.testing.assert_array_equal(scene[chosen].masks, scene.masks[3:])


def test_an_empty_table_has_no_objects(model, data):
    folder = data / "scenes/ocid"
    empty = next(path for path in sorted(folder.glob("*_objects.png")) if not np.asarray(Image.open(path)).any())
    images = [str(empty).replace("objects", role) for role in ("colour", "depth")]
    scene = model.scan(*images, camera=folder / "camera.json")
    assert scene.objects.is_empty() and scene.masks.shape == (0, 480, 640) and scene.draw().size == (640, 480)
    assert scene.find("the ball left of the box").status == "absent"


def test_the_picture_marks_the_choice_and_the_scene_keeps_its_own_pixels(model, room):
    colour = room[0].copy()
    scene = model.scan(colour, room[1], camera=ROOM_CAMERA)
    colour[:] = 0
    drawn = np.asarray(scene.draw(scene.find("the rightmost thing"))).astype(int)
    kept = [np.median(drawn[mask].sum(1) / np.maximum(room[0][mask].sum(1), 1)) for mask in scene.masks]
    assert kept[4] == 1 and max(kept[:4]) < 0.7


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"depth": None}, "needs depth.*label image, masks or boxes"),
        ({"depth": np.zeros((480, 640), np.uint16)}, "no readings"),
        ({"depth": np.full((480, 640), 900, np.float32)}, "float depth must be in metres"),
        ({"camera": None}, "beyond 3 m.*depth_unit"),
        ({"camera": {"fx": 570}}, "fy: Field required"),
        ({"camera": ROOM_CAMERA | {"cx": 960}}, "outside the 640x480 frame"),
        ({"camera": [[570, 0, 0], [0, 570, 0], [320, 240, 1]]}, "transposed"),
        ({"camera": ROOM_CAMERA | {"width": 320, "height": 240}}, "is for 320x240 pixels"),
        ({"camera": {"fx": 0.89, "fy": 1.19, "cx": 0.5, "cy": 0.5}}, "too short"),
        ({"camera": {"fx": 570, "fy": 570, "cx": 320, "cy": 240, "depth_scale": 0.1}}, "add depth_unit"),
        ({"max_distance": -1}, "max_distance is -1"),
        ({"objects": np.full((480, 640), -1)}, "negative labels"),
        ({"objects": {"boxes": []}}, "objects is a dict"),
        ({"objects": np.ones((3, 6))}, "object 0: .*expected four numbers"),
        ({"camera": __file__}, "test_scan.py is not JSON"),
        ({"objects": np.ones((240, 320), np.uint8)}, "objects size is 320x240"),
        ({"objects": np.full((480, 640), 0.5)}, "no label image"),
        ({"objects": [(0, 0, 50, 50), (700, 0, 750, 50)]}, "object 1: the box .* holds none"),
        ({"objects": [np.zeros((480, 640), bool)]}, "object 0: mask is empty"),
    ],
)
def test_what_cannot_be_scanned_is_refused_with_its_cause(model, room, change, message):
    with pytest.raises(WordsightError, match=message):
        model.scan(**{"colour": room[0], "depth": room[1], "camera": ROOM_CAMERA} | change)


def test_a_whole_frame_is_not_scored_as_one_object(model, room):
    whole = model.look([(room[0], room[1] // 10)])
    with pytest.warns(WholeSceneWarning, match="wordsight find"):
        assert not whole.resolve("the thing")["fits"].any() and whole.find("the thing").status == "not_understood"


def test_on_and_under_need_one_object_to_rest_on_the_other():
    """The camera looks level at a box on a box, with a third behind them whose foot is hidden."""
    camera, metres = Camera(fx=500, fy=500, cx=100, cy=0), np.zeros((200, 200), np.float32)
    masks = np.zeros((3, 200, 200), bool)
    for mask, (top, bottom, distance) in zip(masks, [(110, 150, 1.0), (80, 110, 1.0), (50, 80, 1.3)], strict=True):
        mask[top:bottom, 80:120], metres[top:bottom, 80:120] = True, distance
    layout = on_surface(masks, camera.points(metres), Surface(np.array([0, -1.0, 0]), 0.3), camera)
    assert np.argwhere(supports(layout)).tolist() == [[1, 0]]
    np.testing.assert_allclose(layout.heights, [0.08, 0.06, 0.17], atol=0.006)
    weights, seen = np.array([1.0, 0, 0]), Space(layout, is_opposite=False)
    holding = {way: np.flatnonzero(seen.relation(way, [weights]).holds).tolist() for way in ("on", "top", "back")}
    assert holding == {"on": [1], "top": [1], "back": [2]}
