"""A store's files, on disk or on object storage. Every write is atomic."""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from filelock import FileLock

from wordsight import files
from wordsight.redact import redact
from wordsight.schemas.errors import WordsightError

FORMAT = 1
POINTER = "current.json"
Record = dict[str, Any]


def fingerprint(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=lambda settings: settings.model_dump())
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def now() -> str:
    """UTC, in a form that sorts as text."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


def age(time: str) -> float:
    """Seconds."""
    return (datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds()


def dump(record: Record) -> bytes:
    return json.dumps({"format": FORMAT} | record, indent=1, allow_nan=False).encode()


class Store:
    """Paths are relative to the root."""

    def __init__(self, uri: files.URI) -> None:
        self.uri = files.portable(uri)
        self.fs, self.root = files.locate(self.uri)
        self.local = files.is_local(self.fs)

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.uri,)

    def __str__(self) -> str:
        return redact(self.uri)

    @classmethod
    def open(cls, uri: files.URI) -> "Store":
        """Refuses a store of a newer format before anything is written to it."""
        store = cls(uri)
        store.record(POINTER)
        return store

    def read(self, path: str, start: int | None = None, end: int | None = None) -> bytes:
        return self.fs.cat_file(f"{self.root}/{path}", start=start, end=end)

    def record(self, path: str) -> Record | None:
        try:
            return self._parse(path, self.read(path))
        except FileNotFoundError:
            return None

    def records(self, folder: str) -> dict[str, Record]:
        """The JSON files under a folder that a store wrote, by their path within it."""

        def read(name: str) -> Record | None:
            with suppress(FileNotFoundError, json.JSONDecodeError, UnicodeDecodeError):
                data = self.read(f"{folder}/{name}")
                if isinstance(record := json.loads(data), dict) and "format" in record:
                    return self._parse(f"{folder}/{name}", data)
            return None

        names = sorted(name for name in self.list(folder) if name.endswith(".json"))
        return {name: record for name, record in zip(names, files.concurrently(read, names), strict=True) if record}

    def _parse(self, path: str, data: bytes) -> Record:
        try:
            record = json.loads(data)
            newer = record["format"] > FORMAT
        except (ValueError, TypeError, KeyError):
            raise WordsightError(f"{self}/{path} is damaged; restore it, or delete it and run again") from None
        if newer:
            raise WordsightError(
                f"{self}/{path} has store format {record['format']}, "
                f"newer than this wordsight's {FORMAT}; upgrade wordsight"
            )
        return record

    def list(self, folder: str) -> dict[str, int]:
        """The size of each file under a folder, by its path within it."""
        return {path: stat.size for path, stat in files.walk(f"{self.uri}/{folder}").items()}

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.fs.rm_file(f"{self.root}/{path}")

    def write(self, path: str, data: bytes) -> None:
        if not self.local:
            self.fs.pipe_file(f"{self.root}/{path}", data)
            return
        with self._staged(path, data) as commit:
            commit()

    def create(self, path: str, data: bytes) -> bool:
        """Write a file unless it exists, and say whether it was written."""
        if not self.local:
            return _wins(lambda: self.fs.pipe_file(f"{self.root}/{path}", data, mode="create"))
        with self._staged(path, data) as commit, self._locked():
            if absent := not os.path.exists(f"{self.root}/{path}"):
                commit()
            return absent

    def update(self, path: str, change: Callable[[Record | None], Record | None]) -> None:
        """Replace a record with `change` of it, unless that is None. It runs again if another writer gets in first."""
        if "s3" not in self.fs.protocol:
            with self._locked():
                if (new := change(self.record(path))) is not None:
                    self.write(path, dump(new))
            return
        while True:
            try:  # the tag is read first, so it can be staler than the record but never fresher
                condition = {"IfMatch": self.fs.info(f"{self.root}/{path}")["ETag"]}
            except FileNotFoundError:
                condition = {"IfNoneMatch": "*"}
            new = change(self.record(path))
            if new is None or _wins(partial(self.fs.pipe_file, f"{self.root}/{path}", dump(new), **condition)):
                return

    @contextmanager
    def _staged(self, path: str, data: bytes) -> Iterator[Callable[[], None]]:
        """Put the data on disk out of readers' sight, and give the function that moves it into place."""
        target, staged = f"{self.root}/{path}", f"{self.root}/tmp/{uuid.uuid4().hex}"
        try:
            for file in (target, staged):
                os.makedirs(os.path.dirname(file), exist_ok=True)
            with open(staged, "wb") as handle:
                handle.write(data)
                handle.flush()
                os.fsync(handle.fileno())
            yield lambda: os.replace(staged, target)
        except OSError as error:
            raise OSError(error.errno, f"cannot write {target}: {error.strerror}") from error
        finally:
            with suppress(OSError):
                os.remove(staged)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        if self.local:
            with FileLock(f"{self.root}/.lock"):
                yield
            return
        # Other object stores offer only an exclusive create. A lock that stands for a minute was left by a crash.
        deadline = time.monotonic() + 60
        while not self.create(".lock", b"") and time.monotonic() < deadline:
            time.sleep(0.2)
        try:
            yield
        finally:
            self.remove(".lock")


def _wins(conditional_write: Callable[[], Any]) -> bool:
    while True:
        try:
            conditional_write()
            return True
        except OSError as error:
            code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
            if isinstance(error, FileExistsError) or code == "PreconditionFailed":
                return False
            if code != "ConditionalRequestConflict":  # S3 asks for a retry when two such writes collide
                raise
