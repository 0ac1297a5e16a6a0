"""Copying the UW set and the authors' descriptions from their public addresses to any URI."""

import asyncio
import io
import logging
import os
import tarfile
import time
from collections import defaultdict
from contextlib import suppress

import aiohttp

from wordsight.io.progress import progress
from wordsight.io.redact import redact
from wordsight.schemas.errors import WordsightError
from wordsight.store.store import Store, fingerprint
from wordsight.transforms.inputs.layout import UW_FRAME

IMAGES_URL = "https://rgbd-dataset.cs.washington.edu/dataset"
DESCRIPTIONS_URL = "https://raw.githubusercontent.com/iral-lab/GLS"
BY_FRAME = "UW_AMT_description_documents_per_image_nopreproc.conf"
BY_OBJECT = "UW_document_per_instance_english.conf"
# Commits, so that the files stay where and what they are.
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
PART_BYTES, ATTEMPTS = 16 * 2**20, 5
log = logging.getLogger(__name__)


def fetch(to: str, frames: str, images_url: str | None = None, descriptions_url: str | None = None) -> tuple[str, str]:
    """Copy whatever is not there yet, and give the URIs of the images and of the descriptions that suit them."""
    target, images_url = Store(to), (images_url or IMAGES_URL).rstrip("/")
    for name, folder in DESCRIPTIONS.items():
        _copy(f"{(descriptions_url or DESCRIPTIONS_URL).rstrip('/')}/{folder}/{name}", target, name)
    _copy(f"{images_url}/rgbd-dataset_eval/testinstance_ids.txt", target, "testinstance_ids.txt")
    if frames == "paper":
        _described_frames(images_url, target)
        return f"{target}/described", f"{target}/{BY_FRAME}"
    name = ARCHIVES[frames].rpartition("/")[2]
    _copy(f"{images_url}/{ARCHIVES[frames]}", target, name)
    return f"{target}/{name}", f"{target}/{BY_OBJECT}"


def _copy(url: str, target: Store, name: str) -> None:
    """Parts are kept at the destination as they come, so a copy resumes on object storage as it does on disk."""
    first, size, tag = _get(url, 0, 1)
    if size != KNOWN_SIZES.get(url, size):
        raise WordsightError(f"{redact(url)} has {size:,} bytes; expected {KNOWN_SIZES[url]:,}")
    if _size(target, name) != size and len(first) == size:  # the server ignores ranges, and has sent it all
        target.write(name, first)
    if _size(target, name) != size:
        folder = f"{name}.parts/{fingerprint(size, tag)}"
        have, starts = target.list(folder), range(0, size, PART_BYTES)
        with progress(f"{name} (MB)", size // 10**6) as advance:
            for start in starts:
                end = min(start + PART_BYTES, size)
                if have.get(str(start)) != end - start:
                    data, *version = _get(url, start, end)
                    if version != [size, tag]:
                        raise WordsightError(f"{redact(url)} changed while it was being copied; run again")
                    target.write(f"{folder}/{start}", data)
                advance(end // 10**6 - start // 10**6)
        # On object storage an upload appears only when it is whole; on disk, a rename does that.
        whole = f"{target.root}/{name}.parts/whole" if target.local else f"{target.root}/{name}"
        with target.fs.open(whole, "wb") as file:
            for start in starts:
                file.write(target.read(f"{folder}/{start}"))
        if target.local:
            os.replace(whole, f"{target.root}/{name}")
        if _size(target, name) != size:
            raise WordsightError(f"{target}/{name} does not have the {size:,} bytes of its source; run again")
    if target.list(f"{name}.parts"):
        target.fs.rm(f"{target.root}/{name}.parts", recursive=True)


def _size(target: Store, name: str) -> int | None:
    with suppress(FileNotFoundError):
        return target.fs.size(f"{target.root}/{name}")
    return None


def _described_frames(images_url: str, target: Store) -> None:
    """Take the described frames out of each object's tar. A marker for each finished object lets this resume."""
    wanted = defaultdict(set)
    for line in target.read(BY_FRAME).decode().splitlines():
        if frame := UW_FRAME.fullmatch(line.partition(",")[0].rpartition("/")[2]):
            wanted[frame["category"], frame["object"]].add(frame[0])
    finished = target.list("described.done")
    with progress("Objects", len(wanted)) as advance:
        for (category, name), frames in sorted(wanted.items()):
            if name not in finished:
                url = f"{images_url}/rgbd-dataset/{name}.tar"
                try:
                    with tarfile.open(fileobj=io.BytesIO(_get(url)[0])) as archive:
                        for member in archive:
                            file = member.name.rpartition("/")[2]
                            if file.rpartition("_")[0] in frames and (content := archive.extractfile(member)):
                                target.write(f"described/{category}/{name}/{file}", content.read())
                except tarfile.TarError as error:
                    raise WordsightError(f"{redact(url)} is not a whole tar ({error})") from None
                target.write(f"described.done/{name}", b"")
            advance(1)
    found = sum(path.endswith("_crop.png") for path in target.list("described"))
    log.info("%d of the %d described frames are there", found, sum(map(len, wanted.values())))


def _get(url: str, start: int = 0, end: int | None = None) -> tuple[bytes, int, str]:
    """The bytes asked for, the whole file's size and its version tag. Passing faults are retried."""

    async def get() -> tuple[bytes, int, str]:
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-{end - 1}"} if end else {})
        timeout = aiohttp.ClientTimeout(sock_connect=30, sock_read=60)
        session = aiohttp.ClientSession(timeout=timeout, raise_for_status=True, trust_env=True)
        async with session, session.get(url, headers=headers) as response:
            data = await response.read()
            size = int(response.headers["Content-Range"].rpartition("/")[2]) if response.status == 206 else len(data)
            return data, size, response.headers.get("ETag") or response.headers.get("Last-Modified", "")

    attempt = 0
    while True:
        attempt += 1
        try:
            return asyncio.run(get())
        except (aiohttp.ClientError, TimeoutError) as error:
            status = getattr(error, "status", 500)
            if attempt == ATTEMPTS or (status < 500 and status != 429):
                raise WordsightError(f"cannot fetch {redact(url)}: {error}. The same command resumes") from None
            time.sleep(2**attempt / 4)
