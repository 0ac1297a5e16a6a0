"""The command that picks an object out of a whole frame. It needs neither Ray nor Beam."""

import io
import os
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import wordsight
from wordsight.cli.ask import find_views
from wordsight.cli.common import (
    AliasOption,
    JsonOption,
    ListenerOption,
    MaxDistanceOption,
    SpeakerOption,
    StoreOption,
    VersionOption,
    emit,
    note,
    print_rows,
    refuse_usage,
    say,
)

if TYPE_CHECKING:
    from PIL import Image

PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


def find(
    phrase: str,
    frame: Annotated[
        str, Argument(metavar="COLOUR[,DEPTH]", help="A whole frame. Depth is found by its name, as in X_depth.png.")
    ],
    store: StoreOption,
    camera: Annotated[
        str | None, Option(metavar="FILE", help="fx, fy, cx and cy as JSON.  [default: camera.json beside COLOUR]")
    ] = None,
    objects: Annotated[
        str | None, Option(metavar="LABELS.png", help="Your own objects, 0 being the background. It needs no depth.")
    ] = None,
    draw: Annotated[str | None, Option(metavar="OUT.png", help="Write a picture of the answer.")] = None,
    speaker: SpeakerOption = "camera",
    listener: ListenerOption = "camera",
    max_distance: MaxDistanceOption = None,
    version: VersionOption = None,
    alias: AliasOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the object that a request means, in a whole frame."""
    from wordsight.io import files
    from wordsight.schemas.errors import WordsightError

    [view] = find_views([frame])
    colour, depth = view["colour"], view.get("depth") or None
    if depth is None and objects is None:
        files.stat(colour)  # a mistyped name is the likelier fault
        raise WordsightError(f"found no depth for {colour}; give COLOUR,DEPTH, or your own label image as --objects")
    camera = camera or _camera_beside(colour)
    if draw:
        _check_picture_name(draw, inputs=[*view.values(), objects, camera])

    model = wordsight.load(store, version, alias)
    scene = model.scan(colour, depth, camera=camera, objects=objects, max_distance=max_distance)
    answer = scene.find(phrase, speaker=speaker, listener=listener)
    if draw:
        _write_picture(draw, scene.draw(answer))

    if depth and not camera:
        note(f"wordsight: found no camera.json, so a focal length of {model.spec.encoder.focal_length:g} is assumed")
    rows = scene.objects.to_dicts()
    if as_json:
        emit(vars(answer) | {"objects": rows, "depth": depth, "camera": camera})
        return
    if camera:
        say(f"Camera: {camera}")
    print_rows([_shown(row, answer.indices) for row in rows])
    say(f"{answer.status}{_named(answer.indices)}: {answer.message}")
    if draw:
        say(f"Wrote {draw}.")


def _camera_beside(colour: str) -> str | None:
    from wordsight.io import files

    folder, slash, _ = colour.rpartition("/")
    camera = f"{folder}{slash}camera.json"
    return camera if files.exists(camera) else None


def _check_picture_name(picture: str, inputs: list[str | None]) -> None:
    if any(given and _is_same_file(picture, given) for given in inputs):
        refuse_usage(f"--draw {picture} would overwrite one of the frame's own files; name another")
    if _suffix(picture) not in PICTURE_FORMATS:
        refuse_usage(f"--draw {picture} is not the name of a picture; end it in .png or .jpg")


def _is_same_file(first: str, second: str) -> bool:
    from wordsight.io import files

    (first_fs, first_path), (second_fs, second_path) = files.locate(first), files.locate(second)
    if files.is_local(first_fs) and files.is_local(second_fs):  # where a link gives a file a second name
        return os.path.exists(first_path) and os.path.exists(second_path) and os.path.samefile(first_path, second_path)
    return (first_fs.protocol, first_path) == (second_fs.protocol, second_path)


def _suffix(uri: str) -> str:
    return os.path.splitext(uri)[1].lower()


def _write_picture(uri: str, picture: "Image.Image") -> None:
    from wordsight.io import files

    encoded = io.BytesIO()
    picture.save(encoded, PICTURE_FORMATS[_suffix(uri)])
    fs, path = files.locate(uri)
    if files.is_local(fs):
        os.makedirs(os.path.dirname(path), exist_ok=True)
    with files.explaining_denial(fs, "write", uri):
        fs.pipe_file(path, encoded.getvalue())


def _shown(row: dict[str, Any], chosen: list[int]) -> dict[str, Any]:
    return row | {"box": ",".join(map(str, row["box"])), "chosen": row["index"] in chosen}


def _named(indices: list[int]) -> str:
    noun = "object" if len(indices) == 1 else "objects"
    return f" ({noun} {', '.join(map(str, indices))})" if indices else ""
