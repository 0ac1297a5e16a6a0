"""Folders and archives that only arrange a set, and so name no object or category: splits, `rgb`, numbered shards."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from wordsight.transforms.inputs.pairing import colour_folders
from wordsight.transforms.inputs.roles import role_name

_ROLES = {
    **dict.fromkeys(("trainval", "train"), "train"),
    **dict.fromkeys(("valid", "val", "dev"), "val"),
    **dict.fromkeys(("test", "eval", "holdout"), "test"),
}
_SPLITS = "|".join(_ROLES)
_SPLIT = re.compile(
    rf"({_SPLITS})(?:ing|ation|uation)?"
    r"(?:[-_ ]?(?:20\d\d|set|data|split|images|all|seen|unseen|real|synt|pbr|primesense|kinect))?",
    re.I,
)
_SHARD = re.compile(
    rf"(?:\d{{4,}}|.+-\d{{5,}}|(?:.+[-_])?(?:shard|part|chunk|batch|data|dataset|images|{_SPLITS})[-_]?\d+)"
    r"(?:-of-\d+)?",
    re.I,
)


def split_name(name: str) -> str | None:
    """The split that a folder's name spells, such as `train` for `Training_set`."""
    found = _SPLIT.fullmatch(name)
    return found[1].lower() if found else None


def is_shard_name(name: str) -> bool:
    return bool(_SHARD.fullmatch(name))


def without_splits(folders: Iterable[str]) -> dict[str, str]:
    """Each folder's path without `train`, `val` and the like."""
    folders = set(folders)
    return _without(folders, _split_folders(_children(folders)))


def split_role(name: str) -> str | None:
    """`train`, `val` or `test`, for any name of a split."""
    return _ROLES.get(split_name(name) or "")


def splits_of(folders: Iterable[str]) -> dict[str, str | None]:
    """The split that each folder lies in, if any."""
    folders = set(folders)
    splits = _split_folders(_children(folders))
    return {
        folder: next((split_role(posixpath.basename(path)) for path in _route(folder) if path in splits), None)
        for folder in folders
    }


def meaningful_folders(folders: Iterable[str], colour_names: Collection[str]) -> dict[str, str]:
    """Each folder's path without splits and colour folders. The set is known to use `colour_names` for the latter."""
    folders = set(folders)
    children = _children(folders)
    arranging = _split_folders(children)
    for folder in folders:
        for path in colour_folders(folder):
            parent, _, name = path.rpartition("/")
            is_last_and_alone = path == folder and len(children[parent]) == 1
            if is_last_and_alone or role_name(name) in colour_names:
                arranging.add(path)
    return _without(folders, arranging)


def _children(folders: set[str]) -> dict[str, set[str]]:
    """The names of the folders in each folder."""
    children = defaultdict(set)
    for folder in folders:
        for path in _route(folder):
            parent, _, name = path.rpartition("/")
            children[parent].add(name)
    return children


def _split_folders(children: dict[str, set[str]]) -> set[str]:
    """One folder called `train` may hold a toy. It is a split beside `val`, or where its cousins are splits."""
    divided = set()  # the folders that hold splits
    for parent, names in children.items():
        splits = {split_name(name) for name in names} - {None}
        if len(splits) > 1:
            divided.add(parent)
    divided_levels = {len(_route(parent)) for parent in divided}
    for parent, names in children.items():
        if len(_route(parent)) in divided_levels and all(map(split_name, names)):
            divided.add(parent)
    return {posixpath.join(parent, name) for parent in divided for name in children[parent] if split_name(name)}


def _without(folders: set[str], dropped: set[str]) -> dict[str, str]:
    return {
        folder: "/".join(posixpath.basename(path) for path in _route(folder) if path not in dropped)
        for folder in folders
    }


def _route(folder: str) -> list[str]:
    """`a/b` gives `a` and `a/b`."""
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:length]) for length in range(1, len(parts) + 1)]
