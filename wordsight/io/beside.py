"""The depth and mask that lie beside an image, by the names that ingest reads."""

import posixpath
from contextlib import suppress

from wordsight.io import files
from wordsight.transforms.inputs.layout import is_frame_file
from wordsight.transforms.inputs.pairing import Pairing, colour_folders
from wordsight.transforms.inputs.roles import role_name, split_path


def find_beside(images: list[str]) -> list[dict[str, str]]:
    """For each colour image, the URIs of its depth and its mask, if it has them."""
    uris = list(map(files.portable, images))
    nearby = {folder: _nearby(folder) for folder in set(map(posixpath.dirname, uris))}
    for uri in uris:
        if uri not in (listed := nearby[posixpath.dirname(uri)]):
            nearby[posixpath.dirname(uri)] = listed | set(filter(files.exists, _usual_names(uri)))
    pairings = {
        folder: Pairing(paths | {uri for uri in uris if posixpath.dirname(uri) == folder})
        for folder, paths in nearby.items()
    }
    return [pairings[posixpath.dirname(uri)].chosen(uri) for uri in uris]


def _usual_names(uri: str) -> list[str]:
    """A web server, or a bucket for some readers, gives files but no listing, so these are asked for by name."""
    folder, stem, is_crop = split_path(uri)
    return [f"{folder}/{stem}_{role}{'crop' if is_crop else ''}.png" for role in ("depth", "mask")]


def _nearby(folder: str) -> set[str]:
    """The files in a folder, in the role folders inside it, and in those that stand beside its colour folder."""
    folders = {folder} | {f"{folder}/{name}" for name in _names(folder) if role_name(name)}
    for colour in colour_folders(folder):
        parent, inside = posixpath.dirname(colour), folder.removeprefix(colour)
        folders |= {f"{parent}/{name}{inside}" for name in _names(parent) if role_name(name)}
    return {f"{near}/{name}" for near in folders for name in _names(near) if is_frame_file(name)}


def _names(folder: str) -> list[str]:
    if folder.startswith(("http:", "https:")):
        return []
    fs, path = files.locate(folder)
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        return [posixpath.basename(name.rstrip("/")) for name in fs.ls(path, detail=False)]
    return []
