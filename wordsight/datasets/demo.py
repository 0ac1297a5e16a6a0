"""A small generated set in the UW layout."""

from itertools import product
from pathlib import Path

import numpy as np

from wordsight.datasets.shapes import COLOURS, NAMES, RADII, Solid

PHRASE = "the small red ball"
SCENE = [
    Solid("box", "red", "small"),
    Solid("ball", "red", "large"),
    Solid("ball", "red", "small"),
    Solid("ball", "blue", "small"),
]


def write_set(folder: Path, views: int = 4) -> None:
    """Every shape in every colour and size, under `images`, and `descriptions.csv`."""
    rng, lines = np.random.default_rng(0), ["id,text"]
    for shape in NAMES:
        for number, (colour, size) in enumerate(product(COLOURS, RADII), 1):
            solid, name = Solid(shape, colour, size), f"{shape}_{number}"
            lines += [f'{name},"{sentence}"' for sentence in solid.sentences(12, rng)]
            for view in range(1, views + 1):
                _write_frame(folder / "images" / shape / name, f"{name}_1_{view}", solid, rng)
    _write(folder / "descriptions.csv", "\n".join([*lines, ""]).encode())


def write_scene(folder: Path) -> list[Path]:
    """New views to choose among. Gives their colour images."""
    rng = np.random.default_rng(1)
    return [_write_frame(folder / "scene", f"{solid.size}_{solid.colour}_{solid.shape}", solid, rng) for solid in SCENE]


def _write_frame(folder: Path, name: str, solid: Solid, rng: np.random.Generator) -> Path:
    crop, (x, y) = solid.render(rng).cropped()
    for role, image in crop.encoded().items():
        _write(folder / f"{name}_{role.removeprefix('colour')}crop.png", image or b"")
    _write(folder / f"{name}_loc.txt", f"{x + 257},{y + 177}\n".encode())
    return folder / f"{name}_crop.png"


def _write(path: Path, data: bytes) -> None:
    """A file that is already there is left alone, since the user may have edited it."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
