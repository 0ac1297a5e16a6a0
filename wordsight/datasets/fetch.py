"""Copying the UW set and the authors' descriptions from their public addresses to any URI."""

import io
import logging
import posixpath
import tarfile
from collections import defaultdict
from typing import NamedTuple

from wordsight.datasets import download
from wordsight.io.progress import progress
from wordsight.io.redact import redact
from wordsight.schemas.errors import WordsightError
from wordsight.store.store import Store
from wordsight.transforms.inputs.layout import UW_FRAME

IMAGES_URL = "https://rgbd-dataset.cs.washington.edu/dataset"
DESCRIPTIONS_URL = "https://raw.githubusercontent.com/iral-lab/GLS"
BY_FRAME = "UW_AMT_description_documents_per_image_nopreproc.conf"
BY_OBJECT = "UW_document_per_instance_english.conf"
# Each file's folder, at a fixed commit, so that the file stays where and what it is.
DESCRIPTIONS = {
    BY_FRAME: "049055acab1e6fdb73929143cb29226683ea240f/OLD%20GLS/conf_files/UW_english",
    BY_OBJECT: "790000e75355a6b3fdf2c59995f81fc54b3def03/conf_files/UW_english",
}
ARCHIVES = {"40k": "rgbd-dataset_eval/rgbd-dataset_eval.zip", "all": "rgbd-dataset/rgbd-dataset.tar"}
KNOWN_SIZES = {f"{IMAGES_URL}/{ARCHIVES['40k']}": 673_456_874}
TERMS = (
    "The UW RGB-D Object Dataset (Lai, Bo, Ren and Fox, 2011) is offered for non-commercial research and teaching. "
    "The descriptions were written by Mechanical Turk workers for Richards and Matuszek. "
    "Neither comes with a licence to redistribute: check their terms, and cite both."
)
log = logging.getLogger(__name__)


class Fetched(NamedTuple):
    """The URIs of the images, and of the descriptions that suit them."""

    images: str
    descriptions: str


def fetch(to: str, frames: str, images_url: str | None = None, descriptions_url: str | None = None) -> Fetched:
    """Copy whatever is not there yet. `frames` is a key of ARCHIVES, or "paper" for only the described frames."""
    target = Store(to)
    images_url = (images_url or IMAGES_URL).rstrip("/")
    descriptions_url = (descriptions_url or DESCRIPTIONS_URL).rstrip("/")
    for name, folder in DESCRIPTIONS.items():
        download.copy(f"{descriptions_url}/{folder}/{name}", target, name)
    download.copy(f"{images_url}/rgbd-dataset_eval/testinstance_ids.txt", target, "testinstance_ids.txt")
    if frames == "paper":
        _copy_described_frames(images_url, target)
        return Fetched(f"{target}/described", f"{target}/{BY_FRAME}")

    archive_url = f"{images_url}/{ARCHIVES[frames]}"
    archive_name = posixpath.basename(archive_url)
    download.copy(archive_url, target, archive_name, KNOWN_SIZES.get(archive_url))
    return Fetched(f"{target}/{archive_name}", f"{target}/{BY_OBJECT}")


def _copy_described_frames(images_url: str, target: Store) -> None:
    """Take the described frames out of each object's tar. A marker for each finished object lets this resume."""
    wanted = _described_frame_ids(target.read(BY_FRAME).decode())
    finished = target.list("described.done")
    with progress("Objects", len(wanted)) as advance:
        for (category, object_id), frame_ids in sorted(wanted.items()):
            if object_id not in finished:
                tar_url = f"{images_url}/rgbd-dataset/{object_id}.tar"
                _unpack_frames(tar_url, frame_ids, target, f"described/{category}/{object_id}")
                target.write(f"described.done/{object_id}", b"")
            advance(1)
    colour_images = [path for path in target.list("described") if path.endswith("_crop.png")]
    described = sum(len(frame_ids) for frame_ids in wanted.values())
    log.info("%d of the %d described frames are there", len(colour_images), described)


def _described_frame_ids(descriptions: str) -> dict[tuple[str, str], set[str]]:
    """By category and object, from lines such as `apple/apple_1_1_2,a red apple`."""
    frame_ids = defaultdict(set)
    for line in descriptions.splitlines():
        path, _, _ = line.partition(",")
        frame_id = posixpath.basename(path)
        if parts := UW_FRAME.fullmatch(frame_id):
            frame_ids[parts["category"], parts["object"]].add(frame_id)
    return frame_ids


def _unpack_frames(tar_url: str, frame_ids: set[str], target: Store, folder: str) -> None:
    try:
        with tarfile.open(fileobj=io.BytesIO(download.get(tar_url).content)) as archive:
            for member in archive:
                file_name = posixpath.basename(member.name)
                frame_id, _, _ = file_name.rpartition("_")  # as in apple_1_1_2_depthcrop.png
                if frame_id in frame_ids and (content := archive.extractfile(member)):
                    target.write(f"{folder}/{file_name}", content.read())
    except tarfile.TarError as error:
        raise WordsightError(f"{redact(tar_url)} is not a whole tar ({error})") from None
