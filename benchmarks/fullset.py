"""A generated set of the UW set's size, under its 300 real object names. It measures speed, never accuracy.

Each frame is a real sample frame, recoloured for its object, resized, flipped and noised, so that all are distinct.
"""

import shutil
import zipfile
from pathlib import Path

import cv2
import numpy as np
from joblib import Parallel, delayed

FRAMES = 41_877


def object_names(descriptions: Path) -> list[str]:
    """As `category/object`."""
    return sorted({line.partition(",")[0] for line in descriptions.read_text().splitlines()})


def write_object(folder: Path, name: str, frames: range | list[int], samples: list[list[Path]], number: int) -> None:
    rng = np.random.default_rng(number)
    views, (category, thing) = samples[number % len(samples)], name.split("/")
    tint, side = (
        np.eye(3)[rng.permutation(3)] * rng.uniform(0.6, 1.1, 3),
        np.clip(rng.lognormal(np.log(90), 0.45), 34, 270),
    )
    (folder / name).mkdir(parents=True, exist_ok=True)
    for frame in frames:
        rng = np.random.default_rng([number, frame])
        source = str(views[rng.integers(len(views))]).removesuffix("crop.png")
        images = [cv2.imread(f"{source}{role}crop.png", cv2.IMREAD_UNCHANGED) for role in ("", "depth", "mask")]
        size = np.clip(side * rng.uniform(0.88, 1.12, 2), 30, 300).astype(int).tolist()
        flip, scalings = rng.choice([1, -1]), (cv2.INTER_LINEAR, cv2.INTER_NEAREST, cv2.INTER_NEAREST)
        colour, depth, mask = (
            cv2.resize(i[:, ::flip], size, interpolation=s) for i, s in zip(images, scalings, strict=True)
        )
        colour = (colour @ tint + rng.integers(-1, 2, colour.shape)).clip(0, 255).astype(np.uint8)
        stem = f"{folder}/{category}/{thing}/{thing}_{(1, 2, 4)[frame % 3]}_{frame // 3 * 5 + 1}"
        cv2.imwrite(f"{stem}_crop.png", colour)
        cv2.imwrite(
            f"{stem}_depthcrop.png", depth + (depth > 0) * np.uint16(rng.integers(40)), [cv2.IMWRITE_PNG_COMPRESSION, 6]
        )
        cv2.imwrite(f"{stem}_maskcrop.png", mask, [cv2.IMWRITE_PNG_BILEVEL, 1])
        Path(f"{stem}_loc.txt").write_text(f"{rng.integers(200, 300)},{rng.integers(150, 250)}\n")


def generate(data: Path, folder: Path, frames: int = FRAMES, first: int = 0) -> Path:
    """Frames numbered from `first`, dealt among the objects. A folder that is already there is taken as it is."""
    if not folder.exists():
        names = object_names(data / "uw/UW_document_per_instance_english.conf")
        found = [sorted(path.glob("*_depthcrop.png")) for path in sorted((data / "uw/rgbd-dataset").glob("*/*"))]
        samples = [[p.with_name(p.name.replace("depthcrop", "crop")) for p in views] for views in found if views]
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        counts = [len(range(number, frames, len(names))) for number in range(len(names))]
        Parallel(-1, "multiprocessing")(  # the default pool would linger, and miss the credentials that are set later
            delayed(write_object)(partial, name, range(first, first + counts[i]), samples, i)
            for i, name in enumerate(names)
        )
        partial.rename(folder)
    return folder


def zipped(folder: Path) -> Path:
    if not (path := folder.with_suffix(".zip")).exists():
        with zipfile.ZipFile(
            partial := folder.with_suffix(".zipping"), "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive:
            for file in sorted(folder.glob("*/*/*")):
                archive.write(file, f"rgbd-dataset/{file.relative_to(folder)}")
        partial.rename(path)
    return path
