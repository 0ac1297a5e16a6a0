"""Files at any fsspec URI."""

import asyncio
import inspect
import os
import posixpath
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, Literal, NamedTuple

import fsspec
from fsspec.asyn import AsyncFileSystem, sync
from fsspec.implementations.local import LocalFileSystem

from wordsight.io import s3, s3_bulk
from wordsight.io.redact import redact, remember
from wordsight.schemas.errors import WordsightError

URI = str | os.PathLike[str]
CONNECTIONS = 32
FOLDERS_LISTED_AT_ONCE = 8
# Ends the stamp of a file whose storage cannot tell when it changes. Such a file counts as changed every time.
UNKNOWN = "?"
# What fsspec's file systems call a hash of a file's content or the time of its last change, the most telling first.
_VERSION_KEYS = ("ETag", "etag", "md5Hash", "mtime", "LastModified", "Last-Modified", "last_modified", "created")


class Stat(NamedTuple):
    size: int
    stamp: str  # changes whenever the content does


class Denied(WordsightError, PermissionError):
    """Object storage refused a request."""


@contextmanager
def explaining_denial(
    fs: fsspec.AbstractFileSystem, action: Literal["read", "list", "write"], uri: URI
) -> Iterator[None]:
    """Turns S3's bare refusal into an error that names the missing permission."""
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
    if uri.startswith(s3.SCHEMES):
        uri, options = s3.options(uri, CONNECTIONS)
        fs, path = fsspec.url_to_fs(uri, use_listings_cache=False, **options)
        if not s3.has_credentials(fs):
            fs, path = fsspec.url_to_fs(uri, use_listings_cache=False, **options, anon=True)
    else:
        fs, path = fsspec.url_to_fs(uri, use_listings_cache=False)
    return fs, path.rstrip("/") or "/"


def portable(uri: URI) -> str:
    """A URI that means the same in a worker, whose working folder differs."""
    fs, path = locate(uri)
    return path if is_local(fs) else os.fspath(uri).rstrip("/")


def is_local(fs: fsspec.AbstractFileSystem) -> bool:
    return isinstance(fs, LocalFileSystem)


def file_name(uri: URI) -> str:
    path = portable(uri)
    if path.startswith("http"):
        path, _, _query = path.partition("?")
    return posixpath.basename(path)


def stat(uri: URI) -> Stat | None:
    """A file's size and stamp, or None for a folder."""
    fs, path = locate(uri)
    try:
        if is_local(fs):
            return None if os.path.isdir(path) else _local_stat(path)
        with explaining_denial(fs, "read", uri):
            info = fs.info(path)
    except Denied:
        # A policy for `folder/*` does not cover the folder's own name.
        with suppress(PermissionError):
            if any(s3.objects_under(fs, path)):
                return None
        raise
    except FileNotFoundError:
        raise WordsightError(f"{redact(os.fspath(uri))}: no such file or folder") from None
    return None if info["type"] == "directory" else _remote_stat(info)


def read(uri: URI, limit: int) -> bytes:
    """A file's content, which must be no more than `limit` bytes."""
    found = stat(uri)
    if found is None:
        raise WordsightError(f"{redact(os.fspath(uri))} is a folder; expected a file")
    if found.size > limit:
        raise WordsightError(f"{redact(os.fspath(uri))} is larger than the limit of {limit:,} bytes")
    fs, path = locate(uri)
    return fs.cat_file(path)


def read_many(folder: str, paths: list[str]) -> list[bytes]:
    """The contents of files in a folder, in the order of their relative paths. A server is asked for many at once."""
    fs, root = locate(folder)
    paths = [f"{root}/{path}" for path in paths]
    if not fs.async_impl:
        return list(map(fs.cat_file, paths))
    try:
        with explaining_denial(fs, "read", f"a file in {folder}"):
            contents = s3_bulk.read_most(fs, paths, CONNECTIONS) if "s3" in fs.protocol else {}
            rest = [path for path in paths if path not in contents]
            contents |= zip(rest, _read_with_fsspec(fs, rest), strict=True)
    except FileNotFoundError as error:
        raise WordsightError(f"a file in {redact(folder)} was listed, but has gone ({error}); run again") from None
    return [contents[path] for path in paths]


def _read_with_fsspec(fs: AsyncFileSystem, paths: list[str]) -> list[bytes]:
    # fsspec gives the coroutine behind `cat_file` a private name. Threads do the same work more slowly.
    if inspect.iscoroutinefunction(getattr(fs, "_cat_file", None)):
        return sync(fs.loop, _read_all, fs, paths)
    return concurrently(fs.cat_file, paths, CONNECTIONS)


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


def _every_file(path: str) -> bool:
    return True


def walk(uri: URI, keep: Callable[[str], bool] = _every_file, large: bool = False) -> dict[str, Stat]:
    """The files under a folder that `keep` accepts, by relative path. A folder that cannot be read is an error.

    `large` spends one more request on S3 in order to list the subfolders side by side.
    """
    fs, root = locate(uri)
    if is_local(fs):
        return dict(_walk_local(root, keep))

    def kept(infos: Iterable[dict[str, Any]]) -> dict[str, Stat]:
        stats = {}
        for info in infos:
            path = info["name"][len(f"{root}/") :]
            is_folder_marker = not path or path.endswith("/")  # an empty object that some tools write
            if not is_folder_marker and keep(path):
                stats[path] = _remote_stat(info)
        return stats

    with explaining_denial(fs, "list", uri):
        if not large or "s3" not in fs.protocol:
            return kept(fs.find(root, detail=True, withdirs=False).values())
        top_files, folders = s3.split_listing(fs, root)
        found = kept(top_files)
        for stats in concurrently(lambda folder: kept(s3.objects_under(fs, folder)), folders, FOLDERS_LISTED_AT_ONCE):
            found |= stats
    return found


def _walk_local(
    folder: str, keep: Callable[[str], bool], prefix: str = "", ancestors: tuple[str, ...] = ()
) -> Iterator[tuple[str, Stat]]:
    """Unlike fsspec's walk, this follows links to folders and does not pass over errors.

    `prefix` is the folder's path from where the walk began. `ancestors` holds the real paths of the folders on that
    way, so that a link back to one of them is not followed for ever.
    """
    real_path = os.path.realpath(folder)
    if real_path in ancestors or not os.path.lexists(folder):
        return
    for entry in list(os.scandir(folder)):
        path = prefix + entry.name
        if entry.is_dir():
            if not entry.name.startswith("."):
                yield from _walk_local(entry.path, keep, f"{path}/", (*ancestors, real_path))
        elif keep(path):
            try:
                yield path, _local_stat(entry.path)
            except FileNotFoundError:  # unless it is a link, it was deleted during the walk
                if entry.is_symlink():
                    raise WordsightError(f"{entry.path} is a link to a file that is missing") from None


def _local_stat(path: str) -> Stat:
    status = os.stat(path)
    # A copy can keep the size and modification time of the file that it replaces, but not its change time.
    return Stat(status.st_size, f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}")


def _remote_stat(info: dict[str, Any]) -> Stat:
    versions = [info[key] for key in _VERSION_KEYS if info.get(key)]
    version = versions[0] if versions else f"{uuid.uuid4()}{UNKNOWN}"
    return Stat(info["size"] or 0, f"{info['size']}:{version}")


def concurrently[T, R](function: Callable[[T], R], items: Iterable[T], threads: int = 16) -> list[R]:
    """`map` on threads. After a failure or an interrupt, the items that have not begun are dropped."""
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
