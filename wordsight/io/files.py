"""Files at any fsspec URI."""

import asyncio
import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, TypeVar

import fsspec
from fsspec.asyn import AsyncFileSystem, sync
from fsspec.implementations.local import LocalFileSystem

from wordsight.io import s3
from wordsight.io.redact import redact, remember
from wordsight.schemas.errors import WordsightError

T = TypeVar("T")
R = TypeVar("R")
URI = str | os.PathLike[str]
CONNECTIONS = 32
# Ends the stamp of a file whose storage cannot tell when it changes. Such a file counts as changed every time.
UNKNOWN = "?"


class Stat(NamedTuple):
    size: int
    stamp: str  # changes whenever the content does


class Denied(WordsightError, PermissionError):
    """Object storage refused a request."""


@contextmanager
def explaining_denial(
    fs: fsspec.AbstractFileSystem, action: Literal["read", "list", "write"], uri: URI
) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        if "s3" not in fs.protocol:
            raise
        raise Denied(redact(f"cannot {action} {os.fspath(uri)} ({error}): {s3.why_denied(fs, action)}")) from None


def locate(uri: URI) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system, which never caches a listing, and the path on it."""
    uri = os.fspath(uri)
    remember(uri)
    uri, options = s3.options(uri, CONNECTIONS) if uri.startswith(s3.SCHEMES) else (uri, {})
    fs, path = fsspec.url_to_fs(uri, use_listings_cache=False, **options)
    if uri.startswith(s3.SCHEMES) and not s3.has_credentials(fs):
        fs, path = fsspec.url_to_fs(uri, use_listings_cache=False, **options, anon=True)
    return fs, path.rstrip("/") or "/"


def portable(uri: URI) -> str:
    """A URI that means the same in a worker, whose working folder differs."""
    fs, path = locate(uri)
    return path if is_local(fs) else os.fspath(uri).rstrip("/")


def is_local(fs: fsspec.AbstractFileSystem) -> bool:
    return isinstance(fs, LocalFileSystem)


def file_name(uri: URI) -> str:
    path = portable(uri)
    return (path.partition("?")[0] if path.startswith("http") else path).rpartition("/")[2]


def stat(uri: URI) -> Stat | None:
    """A file's size and stamp, or None for a folder."""
    fs, path = locate(uri)
    try:
        if is_local(fs):
            return None if os.path.isdir(path) else _local_stat(path)
        with explaining_denial(fs, "read", uri):
            info = fs.info(path)
    except FileNotFoundError:
        raise WordsightError(f"{redact(os.fspath(uri))}: no such file or folder") from None
    return None if info["type"] == "directory" else _remote_stat(info)


def read(uri: URI, limit: int) -> bytes:
    found = stat(uri)
    if found is None or found.size > limit:
        cause = "is a folder; expected a file" if found is None else f"is larger than the limit of {limit:,} bytes"
        raise WordsightError(f"{redact(os.fspath(uri))} {cause}")
    fs, path = locate(uri)
    return fs.cat_file(path)


def read_many(folder: str, paths: list[str]) -> list[bytes]:
    fs, root = locate(folder)
    paths = [f"{root}/{path}" for path in paths]
    if not fs.async_impl:
        return list(map(fs.cat_file, paths))
    try:
        return sync(fs.loop, _read_all, fs, paths)
    except FileNotFoundError as error:
        raise WordsightError(f"a file in {redact(folder)} was listed, but has gone ({error}); run again") from None


async def _read_all(fs: AsyncFileSystem, paths: list[str]) -> list[bytes]:
    """Stops at the first failure. `cat` and `cat_ranges` go on, so every file would wait out its own retries."""
    slots = asyncio.Semaphore(CONNECTIONS)

    async def read_one(path: str) -> bytes:
        async with slots:
            return await fs._cat_file(path)

    try:
        async with asyncio.TaskGroup() as group:
            reads = [group.create_task(read_one(path)) for path in paths]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in reads]


def walk(uri: URI, keep: Callable[[str], bool] = bool, large: bool = False) -> dict[str, Stat]:
    """The files under a folder that `keep` accepts, by relative path. A folder that cannot be read is an error."""
    fs, root = locate(uri)
    if is_local(fs):
        return dict(_walk_local(root, "", keep, ()))

    def kept(infos: Iterable[dict[str, Any]]) -> dict[str, Stat]:
        named = ((info["name"][len(root) + 1 :], info) for info in infos)
        return {path: _remote_stat(info) for path, info in named if path and not path.endswith("/") and keep(path)}

    with explaining_denial(fs, "list", uri):
        top, folders = s3.split_listing(fs, root) if large and "s3" in fs.protocol else ([], [root])
        parts = concurrently(lambda folder: kept(fs.find(folder, detail=True, withdirs=False).values()), folders, 8)
    return {path: found for part in (kept(top), *parts) for path, found in part.items()}


def _walk_local(
    folder: str, prefix: str, keep: Callable[[str], bool], above: tuple[str, ...]
) -> Iterator[tuple[str, Stat]]:
    """Unlike fsspec's walk, this follows links to folders and does not pass over errors."""
    if (real := os.path.realpath(folder)) in above or not os.path.lexists(folder):
        return
    for entry in list(os.scandir(folder)):
        if entry.is_dir():
            if not entry.name.startswith("."):
                yield from _walk_local(entry.path, f"{prefix}{entry.name}/", keep, (*above, real))
        elif keep(prefix + entry.name):
            try:
                yield prefix + entry.name, _local_stat(entry.path)
            except FileNotFoundError:
                if entry.is_symlink():
                    raise WordsightError(f"{entry.path} is a link to a file that is missing") from None


def _local_stat(path: str) -> Stat:
    status = os.stat(path)
    # A copy can keep the size and modification time of the file that it replaces, but not its change time.
    return Stat(status.st_size, f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}")


def _remote_stat(info: dict[str, Any]) -> Stat:
    marks = ("ETag", "etag", "md5Hash", "mtime", "LastModified", "Last-Modified", "last_modified", "created")
    mark = next((info[key] for key in marks if info.get(key)), None) or f"{uuid.uuid4()}{UNKNOWN}"
    return Stat(info["size"] or 0, f"{info['size']}:{mark}")


def concurrently(function: Callable[[T], R], items: Iterable[T], threads: int = 16) -> list[R]:
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def exists(uri: URI) -> bool:
    """To a reader who may not list the bucket, S3 reports a missing file as a refusal."""
    fs, path = locate(uri)
    try:
        with explaining_denial(fs, "read", uri):
            return fs.exists(path)
    except Denied:
        return False
