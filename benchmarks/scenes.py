"""Real scenes from other cameras, through the public API, with nothing refitted."""

import csv
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

import wordsight
from benchmarks import zero_shot
from benchmarks.grounding import Contest

SCENES_DRAWN = 24


def rows_of(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def view(folder: Path, scene: str, **where: object) -> wordsight.View:
    camera = json.loads((folder / "camera.json").read_text())
    colour, depth = folder / f"{scene}_colour.png", folder / f"{scene}_depth.png"
    return wordsight.View(colour, depth, focal_length=camera["fx"], depth_unit=camera["depth_unit"], **where)


def ycb(model: wordsight.Model, data: Path) -> Contest:
    """Top-1 among a scene's objects, given their masks. The rates are for five objects drawn from all the scenes."""
    folder, rng = data / "scenes/ycb", np.random.default_rng(0)
    phrases = rows_of(folder / "phrases.csv")
    names = {(row["scene"], int(row["object"])): row["name"] for row in phrases}
    masks = {}
    for scene in sorted({row["scene"] for row in phrases}):
        labels = np.asarray(Image.open(folder / f"{scene}_objects.png"))
        masks |= {(scene, int(label)): labels == label for label in np.unique(labels)[1:]}
    keys = list(masks)
    views = [view(folder, scene, mask=mask) for (scene, _), mask in masks.items()]
    everything = model.look(views)
    targets = [keys.index((row["scene"], int(row["object"]))) for row in phrases]
    in_scene = np.array([[scene == row["scene"] for scene, _ in keys] for row in phrases])

    def top1(scores: np.ndarray) -> np.ndarray:
        return (np.where(in_scene, scores, -np.inf).argmax(1) == targets).astype(float)

    scores, accepted, falsely_accepted = [], [], []
    for row, target in zip(phrases, targets, strict=True):
        scores.append(everything.resolve(row["text"]).sort("index")["probability"].log().to_numpy())
        others = [index for index, key in enumerate(keys) if names.get(key, row["name"]) != row["name"]]
        drawn = [rng.choice(others, 5, replace=False).tolist() for _ in range(SCENES_DRAWN)]
        with_target = [sorted([target, *wrong[:4]]) for wrong in drawn]
        accepted.append(np.mean([everything[s].find(row["text"]).indices == [s.index(target)] for s in with_target]))
        falsely_accepted.append(np.mean([bool(everything[wrong].find(row["text"]).indices) for wrong in drawn]))

    texts, peers = [row["text"] for row in phrases], {}
    for name, backdrop in (("crops", None), ("masked crops", 200)):
        crops = [_crop(each, backdrop) for each in views]
        peers |= {f"{peer} on {name}": top1(zero_shot.cosines(peer, texts, crops)) for peer in zero_shot.PEERS}
    ours = {
        "top1": top1(np.array(scores)),
        "right_acceptance": np.array(accepted),
        "false_acceptance": np.array(falsely_accepted),
    }
    return Contest(np.array([row["name"] for row in phrases]), ours, peers, float(np.mean(1 / in_scene.sum(1))))


def _crop(view: wordsight.View, backdrop: int | None) -> np.ndarray:
    colour = np.asarray(Image.open(view.colour).convert("RGB"))
    if backdrop is not None:
        colour = np.where(view.mask[..., None], colour, np.uint8(backdrop))
    rows, columns = np.nonzero(view.mask)
    return colour[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def taught_in_room(model: wordsight.Model, data: Path, views: int, with_rest: bool) -> tuple[float, float]:
    """How often a taught word fits its object in the other views, and how often it fits another object there.

    Each of five objects is taught from six choices of views. `with_rest` teaches it as a part of its scene.
    """
    folder, boxes = data / "scenes/room", defaultdict(dict)
    for row in rows_of(folder / "boxes.csv"):
        boxes[row["scene"]][row["name"]] = [int(row[edge]) for edge in ("left", "top", "right", "bottom")]
    names = [list(own) for own in boxes.values()]
    everything = model.look([view(folder, scene, box=box) for scene, own in boxes.items() for box in own.values()])
    scene_of, name_of = np.repeat(np.arange(len(names)), list(map(len, names))), np.concatenate(names)
    scenes = [everything[np.flatnonzero(scene_of == number)] for number in range(len(names))]

    own, other = [], []
    for first in range(len(scenes)):
        shown = (first + np.arange(views) * len(scenes) // views) % len(scenes)
        for name in names[0]:
            parts = [scenes[number][names[number].index(name)] for number in shown]
            if not with_rest:
                for part in parts:
                    part.rest = []
            taught = model.teach("blicket", parts, "room", replace=True).classifiers
            logits = taught.take(taught.taught).logits(everything.vectors, everything.has_depth)[:, 0]
            unseen = ~np.isin(scene_of, shown)
            own += list(logits[unseen & (name_of == name)] >= 0)
            other += list(logits[unseen & (name_of != name)] >= 0)
    return float(np.mean(own)), float(np.mean(other))
