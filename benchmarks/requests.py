"""From a raw frame and a request to the object: the whole chain, through the public API."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

import wordsight
from benchmarks import accuracy, harness
from benchmarks.scenes import rows_of
from wordsight.datasets.scene_scoring import score_scenes
from wordsight.transforms.evaluation.overlap import FOUND_IOU, box_ious
from wordsight.transforms.scenes.layout import boxes_of

PROMPTS = ("{}", "a photo of a {}")  # the detector gets the better


@dataclass(frozen=True)
class Boxes:
    """How often the chosen box overlaps the right one by half, and the seconds from a frame to one answer."""

    ours: float
    peer: float
    chance: float
    our_seconds: float
    peer_seconds: float


def beside_a_detector(model: wordsight.Model, data: Path) -> Boxes:
    from benchmarks.detector import Detector

    folder, detector = data / "scenes/ycb", Detector()
    camera, new_phrases = folder / "camera.json", (f"the red box number {n}" for n in itertools.count())
    ours, peer, chance, times = [], {prompt: [] for prompt in PROMPTS}, [], []
    for name, own in itertools.groupby(rows_of(folder / "phrases.csv"), lambda row: row["scene"]):
        colour, depth, labels = (
            np.asarray(Image.open(folder / f"{name}_{role}.png")) for role in ("colour", "depth", "objects")
        )
        texts, objects = zip(*((row["text"], int(row["object"])) for row in own), strict=True)
        right = boxes_of(labels == np.array(objects)[:, None, None])
        scene = model.scan(colour, depth, camera=camera)
        is_right = box_ious(right, np.array(scene.objects["box"].to_list())) >= FOUND_IOU
        ours += [row[scene.resolve(text)["index"][0]] for text, row in zip(texts, is_right, strict=True)]
        chance += list(is_right.mean(1))
        for prompt, hits in peer.items():
            hits += list(
                box_ious(right, detector.boxes(colour, list(map(prompt.format, texts)))).diagonal() >= FOUND_IOU
            )
        times.append(
            [
                harness.best_of(3, lambda c=colour, d=depth: model.scan(c, d, camera=camera).find(next(new_phrases))),
                harness.best_of(3, lambda c=colour: detector.boxes(c, [next(new_phrases)])),
            ]
        )
    best_peer = max(map(np.mean, peer.values()))
    return Boxes(*map(float, (np.mean(ours), best_peer, np.mean(chance), *np.mean(times, axis=0))))


def run(bench: harness.Bench) -> None:
    bench.stage("run", bench.data / "uw/rgbd-dataset", uw_store := bench.store(), "--preset=default")
    report(bench.data, {"UW": wordsight.load(uw_store), "UMBC": wordsight.load(accuracy.umbc(bench))})


def report(data: Path, models: dict[str, wordsight.Model]) -> None:
    for name, model in models.items():
        for folder, listener in (("room", "camera"), ("blocks", "opposite"), ("ycb", "camera")):
            scores = score_scenes(model, str(data / "scenes" / folder), listener=listener).requests
            print(
                f"{folder}, trained on {name}: {scores.right} of {scores.count} right, {scores.wrong}; "
                f"top-1 {scores.top_1:.3f}, chance {scores.chance:.3f}",
                flush=True,
            )
        print(f"ycb beside OWL-ViT, trained on {name}: {beside_a_detector(model, data)}", flush=True)
