"""The depth and mask that lie beside an image, by the names that ingest reads."""

import posixpath
from collections import defaultdict
from contextlib import suppress

from wordsight.io import files
from wordsight.transforms.inputs.layout import is_frame_file
from wordsight.transforms.inputs.pairing import Pairing, colour_folders
from wordsight.transforms.inputs.roles import role_name, split_path


def find_beside(images: list[str]) -> list[dict[str, str]]:
    """For each colour image, the URIs of its depth and its mask, if it has them."""
    uris = [files.portable(image) for image in images]
    by_folder = defaultdict(set)
    for uri in uris:
        by_folder[posixpath.dirname(uri)].add(uri)
    pairings = {folder: Pairing(_candidates(folder, given)) for folder, given in by_folder.items()}
    return [pairings[posixpath.dirname(uri)].chosen(uri) for uri in uris]


def _candidates(folder: str, given: set[str]) -> set[str]:
    """The given images of one folder, and every file that may belong with them."""
    listed = _nearby(folder)
    guessed = {name for uri in given - listed for name in _usual_names(uri) if files.exists(name)}
    return given | listed | guessed


def _usual_names(uri: str) -> list[str]:
    """A web server, or a bucket for some readers, gives files but no listing, so these are asked for by name."""
    folder, stem, is_crop = split_path(uri)
    ending = "crop.png" if is_crop else ".png"
    return [f"{folder}/{stem}_depth{ending}", f"{folder}/{stem}_mask{ending}"]


def _nearby(folder: str) -> set[str]:
    """The files in a folder, in the role folders inside it, and in those that stand beside its colour folder."""
    folders = {folder} | {f"{folder}/{name}" for name in _names(folder) if role_name(name)}
    for colour in colour_folders(folder):
        parent, inside = posixpath.dirname(colour), folder.removeprefix(colour)
        folders |= {f"{parent}/{name}{inside}" for name in _names(parent) if role_name(name)}
    return {f"{near}/{name}" for near in folders for name in _names(near) if is_frame_file(name)}


def _names(folder: str) -> list[str]:
    """The names in a folder, or none if it cannot be listed."""
    if folder.startswith(("http:", "https:")):
        return []
    fs, path = files.locate(folder)
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        return [posixpath.basename(name.rstrip("/")) for name in fs.ls(path, detail=False)]
    return []
