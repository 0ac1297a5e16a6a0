"""Running a model over a folder of labelled scenes. It needs neither Ray nor Beam, and writes nothing."""

from typing import TYPE_CHECKING

import numpy as np

from wordsight.datasets.scene_folder import LabelledScene, read_labels, read_scene_folder
from wordsight.io import files
from wordsight.io.redact import redact
from wordsight.schemas.errors import WordsightError
from wordsight.transforms.answers.listener import Seat
from wordsight.transforms.evaluation.overlap import masks_of, match_boxes, overlap
from wordsight.transforms.evaluation.scene_scores import (
    FindingScores,
    Labels,
    RequestScores,
    SceneRow,
    SceneScores,
    judge,
    match_masks,
)
from wordsight.transforms.scenes.layout import boxes_of

if TYPE_CHECKING:
    from wordsight.model.model import Model
    from wordsight.model.scene import Scene


def score_scenes(
    model: "Model",
    folder: files.URI,
    *,
    given_objects: bool = False,
    speaker: Seat = "camera",
    listener: Seat = "camera",
    max_distance: float | None = None,
) -> SceneScores:
    """Scan each frame, match what is found to the labelled objects, and put the frame's requests to it.

    A scene with no depth is given its labelled objects instead, as every scene is with `given_objects`.
    """
    labelled = read_scene_folder(folder)
    scene_rows, request_rows = [], []
    for truth in labelled.scenes:
        requests = [request for request in labelled.requests if request.scene == truth.name]
        is_given = given_objects or truth.depth is None
        if is_given and not requests:
            continue
        scene = _scan(model, truth, labelled.camera, is_given, max_distance)
        candidates: Labels = truth.labels
        if not is_given:
            candidates, row = _match(scene.masks, truth)
            scene_rows.append(row)
        for request in requests:
            answer = scene.find(request.text, speaker=speaker, listener=listener)
            ranking = scene.resolve(request.text, speaker=speaker, listener=listener)
            request_rows.append(judge(request, answer, ranking["index"][0] if len(scene) else None, candidates))

    if not scene_rows and not request_rows:
        reason = "the objects are given" if given_objects else "no scene has an X_depth.png to find objects in"
        raise WordsightError(f"{redact(str(folder))}: nothing to score, since {reason} and there is no phrases.csv")
    finding = FindingScores.of(scene_rows) if scene_rows else None
    answering = RequestScores.of(request_rows) if request_rows else None
    return SceneScores(model.version, len(labelled.scenes), labelled.camera, finding, answering)


def _scan(
    model: "Model", truth: LabelledScene, camera: str | None, is_given: bool, max_distance: float | None
) -> "Scene":
    objects = (truth.label_image or truth.boxes) if is_given else None
    try:
        return model.scan(truth.colour, truth.depth, camera=camera, objects=objects, max_distance=max_distance)
    except WordsightError as error:
        raise WordsightError(f"scene {truth.name}: {error}") from None


def _match(masks: np.ndarray, truth: LabelledScene) -> tuple[Labels, SceneRow]:
    """The label of each found object, and the scene's scores."""
    if truth.label_image:
        true_masks = masks_of(read_labels(truth.label_image))
        if true_masks.shape[1:] != masks.shape[1:]:
            size = f"{masks.shape[2]}x{masks.shape[1]}"
            raise WordsightError(f"{redact(truth.label_image)} is not the size of its colour image, which is {size}")
        matches, overlap_f = match_masks(masks, true_masks), overlap(masks, true_masks).f
    else:
        matches, overlap_f = match_boxes(boxes_of(masks), np.array(truth.boxes).reshape(-1, 4)), None
    labels = [truth.labels[matches[index]] if index in matches else None for index in range(len(masks))]
    return labels, SceneRow(truth.name, len(truth.labels), len(matches), len(masks) - len(matches), overlap_f)
