"""A folder of labelled scenes.

Scene X is `X_colour.png`, with `X_depth.png` if it has depth. Its objects are in `X_objects.png`, or else in
`boxes.csv`. `camera.json` and the requests in `phrases.csv` are optional.
"""

import os
import re
from dataclasses import dataclass

import numpy as np

from wordsight.io import files
from wordsight.io.redact import redact
from wordsight.schemas.errors import WordsightError
from wordsight.transforms.images.pictures import Picture, turned
from wordsight.transforms.images.pixels import MAX_FILE_BYTES, BadImage, Box
from wordsight.transforms.inputs.layout import is_frame_file
from wordsight.transforms.inputs.scene_tables import Request, read_boxes, read_requests
from wordsight.transforms.inputs.tabular import MAX_TABLE_BYTES

_SCENE_FILE = re.compile(r"(.+)_(colou?r|depth|objects)\.\w+", re.IGNORECASE)


@dataclass(frozen=True)
class LabelledScene:
    """The images are URIs. It has `label_image` or `boxes`, and its true objects are in the order of `labels`."""

    name: str
    colour: str
    depth: str | None
    labels: list[int]
    label_image: str | None = None
    boxes: list[Box] | None = None


@dataclass(frozen=True)
class SceneFolder:
    scenes: list[LabelledScene]
    camera: str | None
    requests: list[Request]


def read_scene_folder(folder: files.URI) -> SceneFolder:
    """Every request is checked against the scenes' labels here, before any frame is scanned."""
    root = os.fspath(folder).rstrip("/")
    names = sorted(files.walk(folder, keep=lambda path: "/" not in path)) if files.stat(folder) is None else []
    images = _images_by_scene(root, names)
    if not images:
        raise WordsightError(f"{redact(root)} holds no scene; expected a folder with files such as 01_colour.png")
    uris = {name.lower(): f"{root}/{name}" for name in names}

    boxes, requests = None, []
    if uri := uris.get("boxes.csv"):
        boxes = read_boxes(redact(uri), files.read(uri, MAX_TABLE_BYTES), images)
    scenes = [_scene(name, own, boxes[name] if boxes else None) for name, own in images.items()]
    if uri := uris.get("phrases.csv"):
        labels = {scene.name: scene.labels for scene in scenes}
        requests = read_requests(redact(uri), files.read(uri, MAX_TABLE_BYTES), labels)
    return SceneFolder(scenes, uris.get("camera.json"), requests)


def read_labels(uri: str) -> np.ndarray:
    """(height, width) whole numbers, with 0 for the background."""
    try:
        picture = Picture.of(files.read(uri, MAX_FILE_BYTES))
        labels = turned(picture.plane, picture.turn)
    except BadImage as error:
        raise BadImage(f"{redact(uri)}: {error}") from None
    if picture.format == "JPEG" or labels.ndim != 2 or (labels < 0).any() or (labels != labels.round()).any():
        raise BadImage(f"{redact(uri)} is no label image; expected a grey or palette PNG with a number for each object")
    return labels.astype(np.int32)


def _images_by_scene(root: str, names: list[str]) -> dict[str, dict[str, str]]:
    """The URI of each scene's colour, depth and objects."""
    images: dict[str, dict[str, str]] = {}
    for name in filter(is_frame_file, names):
        if found := _SCENE_FILE.fullmatch(name):
            own, role = images.setdefault(found[1], {}), found[2].lower().replace("color", "colour")
            if role in own:
                raise WordsightError(f"{redact(own[role])} and {name} are both one scene's {role}; remove one")
            own[role] = f"{root}/{name}"
    for scene, own in images.items():
        if "colour" not in own:
            raise WordsightError(f"{redact(min(own.values()))} has no colour image; expected {scene}_colour.png")
    return images


def _scene(name: str, images: dict[str, str], boxes: dict[int, Box] | None) -> LabelledScene:
    colour, depth = images["colour"], images.get("depth")
    if label_image := images.get("objects"):
        labels = [label for label in np.unique(read_labels(label_image)).tolist() if label]
        return LabelledScene(name, colour, depth, labels, label_image=label_image)
    if boxes is None:
        raise WordsightError(f"{redact(colour)} has no labelled objects; add {name}_objects.png, or a boxes.csv")
    return LabelledScene(name, colour, depth, list(boxes), boxes=list(boxes.values()))
