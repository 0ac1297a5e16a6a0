"""The ways in which people and tools write one id: as a name, a path or a URL."""

import re
from urllib.parse import unquote, unquote_plus

from wordsight.transforms.inputs.layout import tidy
from wordsight.transforms.inputs.roles import IMAGE_SUFFIXES

_ENDING = re.compile(rf"(_crop)?({'|'.join(map(re.escape, IMAGE_SUFFIXES))})?$", re.I)
# Label Studio puts these before a file's name: a hash for an upload, and a query for local storage.
_TOOL_PREFIX = re.compile(r"(?:^|(?<=/))[0-9a-f]{8}-(?=[^/]+$)|^.*/local-files/\?d=")
_NUMBER = re.compile(r"0*(?P<digits>\d+)(?:\.0)?")
# What stands round a URI's path, after its scheme: a user and password, a user alone, or a query.
_CREDENTIALS = re.compile(r"^[^/:@]*:.*?@(?=[^@/]*/)|^[^/]*@|\?.*")


def location(path: str) -> str:
    """A URI's host and path alone, since the rest may hold credentials. Any other path is left as it is."""
    _, separator, after_scheme = path.partition("://")
    return _CREDENTIALS.sub("", after_scheme) if separator else path


def names_a_file(written: str) -> bool:
    return written.lower().endswith(IMAGE_SUFFIXES) or location(written).lower().endswith(IMAGE_SUFFIXES)


def path_parts(written: str) -> list[str]:
    """`./apple/apple_1_crop.png` as `apple` and `apple_1`."""
    path = _ENDING.sub("", tidy(written).replace("\\", "/"), count=1)
    parts = [part.strip() for part in path.split("/")]
    return [part for part in parts if part not in ("", ".")]


def unpadded(parts: list[str]) -> list[str]:
    """With each number in its shortest form. A spreadsheet turns 08 into 8, and a data frame turns 8 into 8.0."""
    return [number["digits"] if (number := _NUMBER.fullmatch(part)) else part for part in parts]


def spellings(written: str) -> list[list[str]]:
    """The parts of an id as it is written, since a file's name may hold `%20`, and then as a URL is read."""
    paths = []
    for path in (location(written), location(_TOOL_PREFIX.sub("", written))):
        paths += [path, unquote(path), unquote_plus(path)]
    return [path_parts(path) or [path] for path in dict.fromkeys(paths)]
