"""A store's files, on disk or on object storage. Every write is atomic."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

import regex
from filelock import FileLock
from pydantic import ValidationError

from wordsight.io import files
from wordsight.io.redact import redact
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import FORMAT, Record, Updatable

CURRENT = "current.json"
# On S3 a record lists the ids of its latest updates, so a writer whose reply was lost can tell that it succeeded.
REMEMBERED_UPDATES = 20


class Damaged(WordsightError):
    """A record that is there, but cannot be understood."""


OnDamage = Callable[[Damaged], None]


def pass_over(damage: Damaged) -> None:
    """For callers that can do without a damaged record."""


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
    return json.dumps({"format": record.format} | record.model_dump(mode="json"), indent=1, allow_nan=False).encode()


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
        store.record(CURRENT, Record)
        return store

    def read(self, path: str, start: int | None = None, end: int | None = None) -> bytes:
        with files.explaining_denial(self.fs, "read", f"{self}/{path}"):
            return self.fs.cat_file(f"{self.root}/{path}", start=start, end=end)

    def record[R: Record](self, path: str, kind: type[R]) -> R | None:
        """None if it is missing."""
        try:
            data = self.read(path)
        except FileNotFoundError:
            return None
        try:
            written = json.loads(data)
            if written["format"] <= FORMAT:
                return kind.model_validate(written)
        except (ValueError, TypeError, KeyError) as error:
            raise Damaged(
                f"{self}/{path} is damaged ({_fault(error)}); mend or restore it, or delete it and run again"
            ) from None
        raise WordsightError(
            f"{self}/{path} has store format {written['format']}, newer than this wordsight's {FORMAT}; "
            "upgrade wordsight"
        )

    def records[R: Record](
        self, folder: str, names: "re.Pattern[str] | regex.Pattern[str]", kind: type[R], on_damage: OnDamage = pass_over
    ) -> dict[str, R]:
        """The records under a folder whose paths within it match `names`, by those paths."""

        def read(name: str) -> R | None:
            try:
                return self.record(f"{folder}/{name}", kind)
            except Damaged as damage:
                on_damage(damage)
                return None

        paths = sorted(filter(names.fullmatch, self.list(folder)))
        return {path: record for path, record in zip(paths, files.concurrently(read, paths), strict=True) if record}

    def save(self, path: str, record: Record) -> None:
        self.write(path, dump(record))

    def exists(self, path: str) -> bool:
        return self.fs.exists(f"{self.root}/{path}")

    def list(self, folder: str) -> dict[str, int]:
        """The size of each file under a folder, by its path within it."""
        return {path: stat.size for path, stat in files.walk(f"{self.uri}/{folder}").items()}

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.fs.rm_file(f"{self.root}/{path}")

    def write(self, path: str, data: bytes) -> None:
        if not self.local:
            self._put(path, data)
            return
        with self._staged(path, data) as commit:
            commit()

    def create(self, path: str, data: bytes) -> bool:
        """Write a file unless it exists, and say whether it was written."""
        if not self.local:
            return _wins(partial(self._put, path, data, mode="create"), partial(self._holds, path, data))
        with self._staged(path, data) as commit, self._locked():
            if absent := not os.path.exists(f"{self.root}/{path}"):
                commit()
            return absent

    def link(self, source: str, path: str) -> None:
        """Give a file that never changes a second path: by a hard link, or by a copy that the server makes."""
        if not self.local:
            self.fs.cp_file(f"{self.root}/{source}", f"{self.root}/{path}")
            return
        os.makedirs(os.path.dirname(f"{self.root}/{path}"), exist_ok=True)
        try:
            os.link(f"{self.root}/{source}", f"{self.root}/{path}")
        except OSError:  # another run came first, or the disk has no hard links
            self.create(path, self.read(source))

    def update[U: Updatable](self, path: str, kind: type[U], change: Callable[[U | None], U | None]) -> U | None:
        """Replace a record with `change` of it, unless that is None, and give that.

        `change` runs again if another writer gets in first, but its result is written once at most.
        """
        if "s3" in self.fs.protocol:
            return self._update_conditionally(path, kind, change)
        with self._locked() as check_lock:
            if (new := change(self.record(path, kind))) is not None:
                check_lock()
                self.save(path, new)
        return new

    def _update_conditionally[U: Updatable](
        self, path: str, kind: type[U], change: Callable[[U | None], U | None]
    ) -> U | None:
        update = uuid.uuid4().hex[:16]

        def landed() -> bool:
            return update in _updates_of(self.record(path, Updatable))

        while True:
            try:  # the tag is read first, so it can be staler than the record but never fresher
                condition = {"IfMatch": self.fs.info(f"{self.root}/{path}")["ETag"]}
            except FileNotFoundError:
                condition = {"IfNoneMatch": "*"}
            old = self.record(path, kind)
            if (new := change(old)) is None:
                return None
            updates = [*_updates_of(old), update][-REMEMBERED_UPDATES:]
            if _wins(partial(self._put, path, dump(new.changed(updates=updates)), **condition), landed):
                return new

    def remove_record(self, path: str) -> None:
        """Remove a record that others `update`. On S3 their writes are conditional, so it needs no lock."""
        with nullcontext() if "s3" in self.fs.protocol else self._locked():
            self.remove(path)

    def _put(self, path: str, data: bytes, **options: str) -> None:
        with files.explaining_denial(self.fs, "write", f"{self}/{path}"):
            self.fs.pipe_file(f"{self.root}/{path}", data, **options)

    def _holds(self, path: str, data: bytes) -> bool:
        with suppress(FileNotFoundError):
            return self.read(path) == data
        return False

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
    def _locked(self) -> Iterator[Callable[[], None]]:
        """Gives the function that checks that the lock is still held. One on disk cannot lapse."""
        from wordsight.store import lock

        if self.local:
            with FileLock(f"{self.root}/{lock.LOCK}"):
                yield lambda: None
        else:
            with lock.held(self) as check:
                yield check


def _updates_of(record: Updatable | None) -> list[str]:
    return [] if record is None or record.updates is None else record.updates


def _fault(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return ": ".join([*map(str, first["loc"]), first["msg"]])
    return str(error) if isinstance(error, ValueError) else "it has no store format"


def _wins(conditional_write: Callable[[], None], landed: Callable[[], bool]) -> bool:
    """Whether the write was made. One whose reply was lost is sent again by the client, and then loses to itself."""
    while True:
        try:
            conditional_write()
            return True
        except files.Denied:
            raise
        except OSError as error:
            if landed():
                return True
            code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
            if isinstance(error, FileExistsError) or code in ("PreconditionFailed", "NoSuchKey"):
                return False
            if code != "ConditionalRequestConflict":  # S3 asks for a retry when two such writes collide
                raise
