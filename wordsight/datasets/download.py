"""Copying a file from a web server to any URI, in a way that survives faults and resumes."""

import asyncio
import os
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple

import aiohttp
import tenacity

from wordsight.io.progress import progress
from wordsight.io.redact import redact
from wordsight.schemas.errors import WordsightError
from wordsight.store.store import Store, fingerprint

PART_BYTES = 16 * 2**20
ATTEMPTS = 5
FIRST_WAIT_SECONDS = 0.5  # each later wait is twice the last
MEGABYTE = 10**6


class Edition(NamedTuple):
    """What tells a file on a server from an earlier one of the same name."""

    size: int
    tag: str  # its ETag or its date, if the server gives either


class Reply(NamedTuple):
    content: bytes  # the range that was asked for, or the whole file from a server that ignores ranges
    edition: Edition


def copy(url: str, target: Store, name: str, expected_size: int | None = None) -> None:
    """Copy `url` to `name` in the target, unless a file of its size is there already.

    Parts are kept at the destination as they come, so a copy resumes on object storage as it does on disk.
    """
    first_reply = get(url, range(1))
    size = first_reply.edition.size
    if expected_size is not None and size != expected_size:
        raise WordsightError(f"{redact(url)} has {size:,} bytes; expected {expected_size:,}")
    if _size(target, name) != size:
        if len(first_reply.content) == size:
            target.write(name, first_reply.content)
        else:
            _join_parts(_copy_parts(url, first_reply.edition, target, name), target, name)
        if _size(target, name) != size:
            raise WordsightError(f"{target}/{name} does not have the {size:,} bytes of its source; run again")
    if target.list(f"{name}.parts"):
        target.fs.rm(f"{target.root}/{name}.parts", recursive=True)


def _copy_parts(url: str, edition: Edition, target: Store, name: str) -> list[str]:
    """Fetch the parts that the target lacks, and give the paths of all the parts in order."""
    folder = f"{name}.parts/{fingerprint(edition.size, edition.tag)}"
    sizes_there = target.list(folder)
    paths = []
    with progress(f"{name} (MB)", edition.size // MEGABYTE) as advance:
        for start in range(0, edition.size, PART_BYTES):
            part = range(start, min(start + PART_BYTES, edition.size))
            path = f"{folder}/{start}"
            if sizes_there.get(str(start)) != len(part):
                reply = get(url, part)
                if reply.edition != edition:
                    raise WordsightError(f"{redact(url)} changed while it was being copied; run again")
                target.write(path, reply.content)
            paths.append(path)
            advance(part.stop // MEGABYTE - part.start // MEGABYTE)
    return paths


def _join_parts(paths: list[str], target: Store, name: str) -> None:
    """The file appears only when it is whole. An upload does that by itself, and on disk a rename does."""
    final_path = f"{target.root}/{name}"
    written_path = f"{final_path}.parts/whole" if target.local else final_path
    with target.fs.open(written_path, "wb") as file:
        for path in paths:
            file.write(target.read(path))
    if target.local:
        os.replace(written_path, final_path)


def _size(target: Store, name: str) -> int | None:
    with suppress(FileNotFoundError):
        return target.fs.size(f"{target.root}/{name}")
    return None


def get(url: str, part: range | None = None) -> Reply:
    """A range of a file's bytes, or all of them. A fault that may pass is retried."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_exponential(multiplier=FIRST_WAIT_SECONDS),
        reraise=True,
    )
    try:
        return retrying(lambda: asyncio.run(_request(url, part)))
    except (aiohttp.ClientError, TimeoutError) as error:
        raise WordsightError(f"cannot fetch {redact(url)}: {error}. The same command resumes") from None


def _may_pass(error: BaseException) -> bool:
    """A broken connection or a busy server may recover, but a missing or forbidden file stays so."""
    if isinstance(error, aiohttp.ClientResponseError):
        return error.status >= HTTPStatus.INTERNAL_SERVER_ERROR or error.status == HTTPStatus.TOO_MANY_REQUESTS
    return isinstance(error, aiohttp.ClientError | TimeoutError)


async def _request(url: str, part: range | None) -> Reply:
    headers = {"Accept-Encoding": "identity"}  # so that sizes and ranges count the file's own bytes
    if part:
        headers["Range"] = f"bytes={part.start}-{part.stop - 1}"
    timeout = aiohttp.ClientTimeout(sock_connect=30, sock_read=60)
    session = aiohttp.ClientSession(timeout=timeout, raise_for_status=True, trust_env=True)
    async with session, session.get(url, headers=headers) as response:
        content = await response.read()
    size = len(content)
    if response.status == HTTPStatus.PARTIAL_CONTENT:
        _, _, whole_size = response.headers["Content-Range"].rpartition("/")  # as in "bytes 0-0/4500"
        size = int(whole_size)
    tag = response.headers.get("ETag") or response.headers.get("Last-Modified", "")
    return Reply(content, Edition(size, tag))
