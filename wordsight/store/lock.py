"""A lock for object stores that offer only an exclusive create."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Dated
from wordsight.store.store import Damaged, Store, age, dump, now

LOCK = ".lock"
# A holder writes nothing after HOLD_SECONDS, so a lock that is ABANDONED_SECONDS old protects nothing.
HOLD_SECONDS, ABANDONED_SECONDS, WAIT_SECONDS = 150, 300, 360


class _Lock(Dated):
    holder: str


@contextmanager
def held(store: Store) -> Iterator[Callable[[], None]]:
    """Hold the lock, and give the function that checks, just before a write, that it is still held."""
    holder, deadline = uuid.uuid4().hex, time.monotonic() + WAIT_SECONDS
    while not store.create(LOCK, dump(_Lock(holder=holder, created=now()))):
        if time.monotonic() > deadline:
            raise WordsightError(
                f"{store}/{LOCK} stayed locked for {WAIT_SECONDS} s, so nothing was changed; "
                "try again, or delete that file if nothing else is writing to the store"
            )
        _clear_if_abandoned(store)
        time.sleep(0.2)

    def is_held(seconds: float) -> bool:
        lock = _read(store)
        return lock is not None and lock.holder == holder and age(lock.created) < seconds

    def check() -> None:
        if not is_held(HOLD_SECONDS):
            raise WordsightError(f"{store}/{LOCK} lapsed before the change was ready, so it was not made; try again")

    try:
        yield check
    finally:
        if is_held(ABANDONED_SECONDS):
            store.remove(LOCK)


def _read(store: Store) -> _Lock | None:
    with suppress(Damaged):
        return store.record(LOCK, _Lock)
    return None


def _clear_if_abandoned(store: Store) -> None:
    lock = _read(store)
    if lock is None or age(lock.created) < ABANDONED_SECONDS:
        return
    # Only one waiter may clear it. A second would remove the lock that the first has taken meanwhile.
    if store.create(f"tmp/{lock.holder}", uuid.uuid4().bytes) and _read(store) == lock:
        store.remove(LOCK)
