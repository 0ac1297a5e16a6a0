"""A small generated set in the UW layout, and scenes to ask about."""

from itertools import product
from pathlib import Path

import numpy as np

from wordsight.datasets.shapes import COLOURS, NAMES, RADII, Solid
from wordsight.datasets.table import CAMERA, Placed, render_table
from wordsight.transforms.images.pixels import encode

PHRASE = "the small red ball"
SCENE = [
    Solid("box", "red", "small"),
    Solid("ball", "red", "large"),
    Solid("ball", "red", "small"),
    Solid("ball", "blue", "small"),
]
TABLE_PHRASE = "the red ball to the left of the blue box"
# Their labels count from 1.
TABLE = [
    Placed(Solid("ball", "red", "large"), right=-170, away=-10),
    Placed(Solid("cone", "yellow", "large"), right=-105, away=160),
    Placed(Solid("box", "blue", "large"), right=0, away=0, turn=0.6),
    Placed(Solid("can", "green", "large"), right=80, away=-140),
    Placed(Solid("ball", "red", "large"), right=180, away=30),
]
TABLE_REQUESTS = f"""scene,object,text,status,many
table,1,{TABLE_PHRASE},found,
table,2,can I have the yellow cone,found,
table,4,the nearest object,found,
table,1 5,both red balls,found,yes
table,1 5,the red ball,ambiguous,
table,,the green ball,absent,
"""
DESCRIPTIONS_OF_AN_OBJECT = 12
FILE_ENDINGS = {"colour": "_crop.png", "depth": "_depthcrop.png", "mask": "_maskcrop.png"}
# Where a rendered view begins if it is the middle of a 640x480 frame. UW counts pixels from 1.
VIEW_LEFT, VIEW_TOP = 257, 177


def write_set(folder: Path, views: int = 4) -> None:
    """Every shape in every colour and size, under `images`, and `descriptions.csv`."""
    rng = np.random.default_rng(0)
    lines = ["id,text\n"]
    for shape in NAMES:
        for number, (colour, size) in enumerate(product(COLOURS, RADII), 1):
            solid = Solid(shape, colour, size)
            object_id = f"{shape}_{number}"
            for sentence in solid.sentences(DESCRIPTIONS_OF_AN_OBJECT, rng):
                lines.append(f'{object_id},"{sentence}"\n')
            for view in range(1, views + 1):
                _write_frame(folder / "images" / shape / object_id, f"{object_id}_1_{view}", solid, rng)
    _write(folder / "descriptions.csv", "".join(lines).encode())


def write_scene(folder: Path) -> list[Path]:
    """New views to choose among. Gives their colour images."""
    rng = np.random.default_rng(1)
    return [_write_frame(folder / "scene", f"{solid.size}_{solid.colour}_{solid.shape}", solid, rng) for solid in SCENE]


def write_table(folder: Path) -> Path:
    """A whole frame, with its labels, camera and requests, as `evaluate --scenes` reads them. Gives its colour."""
    pixels, labels = render_table(TABLE, np.random.default_rng(2))
    images = pixels.encoded()
    for role, image in {"colour": images["colour"], "depth": images["depth"], "objects": encode(labels)}.items():
        _write(folder / "table" / f"table_{role}.png", image or b"")
    _write(folder / "table" / "camera.json", f"{CAMERA.model_dump_json()}\n".encode())
    _write(folder / "table" / "phrases.csv", TABLE_REQUESTS.encode())
    return folder / "table" / "table_colour.png"


def _write_frame(folder: Path, name: str, solid: Solid, rng: np.random.Generator) -> Path:
    """One view's colour, depth and mask, and the file that gives its crop's corner. Gives the colour image."""
    crop, (left, top) = solid.render(rng).cropped()
    for role, image in crop.encoded().items():
        _write(folder / (name + FILE_ENDINGS[role]), image or b"")
    _write(folder / f"{name}_loc.txt", f"{VIEW_LEFT + left},{VIEW_TOP + top}\n".encode())
    return folder / (name + FILE_ENDINGS["colour"])


def _write(path: Path, data: bytes) -> None:
    """A file that is already there is left alone, since the user may have edited it."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
