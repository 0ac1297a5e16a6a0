"""The names that RGB-D sets give to colour, depth, mask and label files, and the roles that a path may have by them."""

import re
from functools import lru_cache
from typing import NamedTuple

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
DEPTH_SUFFIXES = (".png", ".tif", ".tiff", ".npy")
SEPARATORS = "-_. "

# Each may name a folder, a part of a file's name or a manifest's column. Where a frame has two files of one role, the
# earlier name wins. "label" stands for every image that is made from a frame and is of no use here.
NAMES = {
    "colour": "color colour rgb image img frame photo picture jpeg_image color_raw rgb_raw".split(),
    "depth": (
        "aligned_depth_to_color aligned_depth depth_aligned registered_depth depth_registered depth "
        "sync_depth raw_depth depth_raw depth_bfx depth_filled"
    ).split(),
    "mask": "mask_visib mask_visible visible_mask mask".split(),
    "label": (
        "label label_filt label_viz label_color instance instance_filt instance_mask instance_label annotation gt "
        "seg segm seg_mask segmentation segmentation_class segmentation_object semantic semseg panoptic trimap "
        "normal coord nocs ir infra infrared disparity confidence "
        "depth_color depth_colormap depth_colored depth_colorized colorized_depth depth_vis depth_viz depth_preview"
    ).split(),
}
# An object or a photograph may be called one of these.
EVERYDAY = ("mask", "label", "normal", "instance", "gt", "ir", "confidence")
# A folder called `frames` holds images, but one called `frame` holds views of a frame.
_OBJECT_FOLDERS = ("frame", "photo", "picture")

ROLE_OF = {name: role for role, names in NAMES.items() for name in names}
_BY_LETTERS = {name.replace("_", ""): name for name in ROLE_OF}
_ANY_NAME = "|".join(name.replace("_", "[-_. ]?") for name in sorted(ROLE_OF, key=len, reverse=True))
_LETTER = r"[^\W\d_]"
# As in `depth`, `depths`, `depth_images` and `DepthMap`, but not inside a longer word.
_NAME = re.compile(
    rf"(?<!{_LETTER})((?a:{_ANY_NAME}))s?(?:[-_. ]?(?:image|img|map|frame|png|jpg|npy|tiff?)s?)?(?!{_LETTER})", re.I
)
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)  # bytes are translated much faster than text


class Key(NamedTuple):
    """What a frame's files share once their roles are taken out of their paths."""

    folder: str
    stem: str
    is_crop: bool


class RoleWord(NamedTuple):
    """A role's name within a file's name, and what stands on each side of it."""

    name: str
    before: str
    after: str

    @property
    def rest(self) -> str:
        """The file's name without this word, and without a separator that the word leaves over."""
        if not self.before:
            return self.after.lstrip(SEPARATORS)
        if self.after[:1].isalnum():
            return self.before + self.after
        return self.before.rstrip(SEPARATORS) + self.after


class RoleFolder(NamedTuple):
    """A folder on a file's path that has a role's name."""

    name: str
    path: str
    rest: str  # the file's folder without this one


class Guess(NamedTuple):
    """A role that a path may have, going by a word in its name, a folder, or both."""

    role: str
    key: Key
    word: RoleWord | None = None
    folder: RoleFolder | None = None


def split_path(path: str) -> Key:
    """`a/b_depthcrop.png` as the folder `a` and the stem `b_depth`, of a crop."""
    folder, _, name = path.rpartition("/")
    stem = name.rpartition(".")[0]
    if stem.lower().endswith(("_crop", "_depthcrop", "_maskcrop")):  # UW's
        return Key(folder, stem[: -len("crop")].removesuffix("_"), True)
    return Key(folder, stem, False)


def role_name(written: str) -> str | None:
    """The entry of `NAMES` that a folder's or a column's whole name spells."""
    found = _NAME.fullmatch(written)
    return _name_in(found) if found else None


def _name_in(found: re.Match[str]) -> str:
    return _BY_LETTERS[re.sub("[-_. ]", "", found[1].lower())]


def words_in(stem: str) -> list[RoleWord]:
    """The last comes first, since it is the likeliest to give the role: `mask_1_depth` is the depth of a mask."""
    spans = _name_spans(stem.encode(errors="surrogatepass").translate(_DIGITS_AS_ZERO))
    return [RoleWord(name, stem[:start], stem[end:]) for name, start, end in spans]


@lru_cache(4096)
def _name_spans(encoded: bytes) -> list[tuple[str, int, int]]:
    """Each role's name with its start and end. Matching is slow, but most names differ only in their digits."""
    stem = encoded.decode(errors="surrogatepass")
    spans = [(_name_in(found), found.start(), found.end()) for found in _NAME.finditer(stem)]
    return list(reversed(spans))


@lru_cache(4096)
def role_folders(folder: str) -> list[RoleFolder]:
    """The innermost comes first."""
    parts = folder.split("/")
    found = []
    for level, part in reversed(list(enumerate(parts))):
        if part.lower() not in _OBJECT_FOLDERS and (name := role_name(part)):
            above, below = parts[:level], parts[level + 1 :]
            found.append(RoleFolder(name, path="/".join([*above, part]), rest="/".join(above + below)))
    return found


def guesses(key: Key) -> list[Guess]:
    """Every role that a split path may have by the names in it, the likeliest first."""
    words = words_in(key.stem)
    found = [Guess(ROLE_OF[word.name], Key(key.folder, word.rest, key.is_crop), word) for word in words]
    for folder in role_folders(key.folder):
        role = ROLE_OF[folder.name]
        outside = key._replace(folder=folder.rest)
        found.append(Guess(role, outside, folder=folder))
        same_role = [word for word in words if ROLE_OF[word.name] == role]
        found += [Guess(role, outside._replace(stem=word.rest), word, folder) for word in same_role]
    return found
