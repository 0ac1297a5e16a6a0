"""Finding the objects in real scenes, beside the usual recipe: remove the table's plane, then cluster by depth."""

import csv
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import Bench
from wordsight.schemas.camera import Camera
from wordsight.transforms.evaluation.overlap import Overlap, masks_of, match_boxes, overlap
from wordsight.transforms.scenes.finding import find_objects
from wordsight.transforms.scenes.grids import joined, neighbours, resampled, shrunk_to
from wordsight.transforms.scenes.layout import boxes_of
from wordsight.transforms.scenes.table import find_table

MASKED_FOLDERS = ("osd", "ocid", "ycb")
# The usual recipe keeps what is between these metres above the table, and parts clusters at this jump in depth.
PEER_HEIGHTS = (0.01, 0.6)
PEER_JUMP = 0.02
PEER_FEWEST_PIXELS = 300
# The share of depth readings that a perturbed copy loses, and the size of an enlarged one.
DROPPED_SHARE = 0.1
ENLARGEMENT = 1.5

Finder = Callable[[np.ndarray, np.ndarray, Camera], np.ndarray]


@dataclass(frozen=True)
class Scene:
    folder: Path
    name: str
    colour: np.ndarray
    metres: np.ndarray
    camera: Camera

    def overlap(self, masks: np.ndarray) -> Overlap:
        """In osd, pixels with no depth have no label. In ycb, only some of the objects have one."""
        true = masks_of(cv2.imread(str(self.folder / f"{self.name}_objects.png"), cv2.IMREAD_UNCHANGED))
        labelled = self.metres > 0 if self.folder.name == "osd" else None
        return overlap(masks, true, labelled=labelled, ignore_unlabelled=self.folder.name == "ycb")

    def boxes(self) -> np.ndarray:
        with (self.folder / "boxes.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if row["scene"] == self.name]
        return np.array([[int(row[side]) for side in ("left", "top", "right", "bottom")] for row in rows])


def scenes_in(folder: Path) -> Iterator[Scene]:
    camera = Camera.model_validate_json((folder / "camera.json").read_text())
    for path in sorted(folder.glob("*_colour.png")):
        name = path.name.removesuffix("_colour.png")
        colour = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
        depth = cv2.imread(str(folder / f"{name}_depth.png"), cv2.IMREAD_UNCHANGED)
        yield Scene(folder, name, colour, to_the_millimetre(depth * camera.depth_unit), camera)


def to_the_millimetre(metres: np.ndarray) -> np.ndarray:
    """Depth as the product gives it to the finder."""
    return np.rint(metres * 1000).astype(np.float32) / 1000


def ours(colour: np.ndarray, metres: np.ndarray, camera: Camera) -> np.ndarray:
    return find_objects(colour, metres, camera).masks


def mirrored(colour: np.ndarray, metres: np.ndarray, camera: Camera) -> np.ndarray:
    flipped = camera.model_copy(update={"cx": metres.shape[1] - 1 - camera.cx})
    return ours(colour[:, ::-1], metres[:, ::-1], flipped)[:, :, ::-1]


def halved(colour: np.ndarray, metres: np.ndarray, camera: Camera) -> np.ndarray:
    small = camera.model_copy(update={name: getattr(camera, name) / 2 for name in ("fx", "fy", "cx", "cy")})
    return ours(colour[::2, ::2], metres[::2, ::2], small).repeat(2, axis=1).repeat(2, axis=2)


def with_depth(noise: float = 0, dropped: float = 0, scale: float = 1) -> Finder:
    """Our finder, on depth that is scaled, gains these metres of noise, and loses this share of its readings."""

    def finder(colour: np.ndarray, metres: np.ndarray, camera: Camera) -> np.ndarray:
        random = np.random.default_rng(0)
        changed = scale * metres + random.normal(0, noise, metres.shape)
        kept = (metres > 0) & (random.random(metres.shape) >= dropped)
        return ours(colour, to_the_millimetre(changed * kept), camera)

    return finder


# Each perturbs a frame, and gives our masks for the frame as it was.
PERTURBED: dict[str, Finder] = {
    "mirrored": mirrored,
    "half size": halved,
    "dropped pixels": with_depth(dropped=DROPPED_SHARE),
    **{f"{noise} mm of noise": with_depth(noise=noise / 1000) for noise in (1, 2, 3, 4)},
    "larger and further": with_depth(scale=ENLARGEMENT),
}


def usual_recipe(colour: np.ndarray, metres: np.ndarray, camera: Camera) -> np.ndarray:
    """It is given our RANSAC plane and its outline, so that it never loses by taking the floor for the table."""
    points = camera.points(metres)
    table = find_table(resampled(points, shrunk_to(metres.shape, 160 * 120)))
    if table is None:
        return np.zeros((0, *metres.shape), bool)
    heights = table.surface.heights(points)
    above = (metres > 0) & (heights > PEER_HEIGHTS[0]) & (heights < PEER_HEIGHTS[1])
    above[above] = table.inset(points[above]) > 0

    pixels = np.cumsum(above).reshape(above.shape) * above  # a label of its own for each
    first, second = neighbours(above)
    close = np.abs(metres.take(first) - metres.take(second)) < PEER_JUMP
    clusters = joined(pixels, np.column_stack([pixels.take(first[close]), pixels.take(second[close])]))
    return masks_of(clusters * (np.bincount(clusters.ravel()) >= PEER_FEWEST_PIXELS)[clusters])


def run(bench: Bench) -> None:
    cv2.setNumThreads(1)
    room = list(scenes_in(bench.data / "scenes/room"))
    for name, finder in (("ours", ours), ("the usual recipe", usual_recipe)):
        print(name)
        found = objects = 0
        for folder in MASKED_FOLDERS:
            scenes = list(scenes_in(bench.data / "scenes" / folder))
            masks, times = _timed(finder, scenes)
            scores = [scene.overlap(own) for scene, own in zip(scenes, masks, strict=True)]
            hits, count = sum(score.found for score in scores), sum(score.objects for score in scores)
            print(f"    {folder:4} F {np.mean([score.f for score in scores]):.3f}, found {hits} of {count}; {times}")
            found, objects = found + hits, objects + count
        print(f"    these three: found {found} of {objects}, {found / objects:.0%}")

        _print_room("room", finder, room)
    print("ours, on perturbed copies of room")
    for name, finder in PERTURBED.items():
        _print_room(f"{name}:", finder, room)


def found_and_false(masks: list[np.ndarray], scenes: list[Scene]) -> tuple[int, int]:
    """How many of the scenes' masks match a labelled box, and how many match none."""
    found = sum(len(match_boxes(boxes_of(own), scene.boxes())) for own, scene in zip(masks, scenes, strict=True))
    return found, sum(map(len, masks)) - found


def _print_room(title: str, finder: Finder, scenes: list[Scene]) -> None:
    masks, times = _timed(finder, scenes)
    found, false = found_and_false(masks, scenes)
    objects = sum(len(scene.boxes()) for scene in scenes)
    print(f"    {title} found {found} of {objects}, and {false} false; {times}", flush=True)


def _timed(finder: Finder, scenes: list[Scene]) -> tuple[list[np.ndarray], str]:
    """Each scene's masks, and the processor time that they took, summed over threads."""
    masks, seconds = [], []
    for scene in scenes:
        start = time.process_time()
        masks.append(finder(scene.colour, scene.metres, scene.camera))
        seconds.append(time.process_time() - start)
    return masks, f"{np.mean(seconds):.3f} s a frame, at most {max(seconds):.3f} s"
