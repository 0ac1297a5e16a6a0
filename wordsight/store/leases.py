"""Leases keep `gc` and writers apart. Each side announces itself first, and then looks for the other."""

import logging
import re
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from wordsight.schemas.records import Dated
from wordsight.store.store import OnDamage, Store, age, now, pass_over

RENEW_SECONDS, EXPIRY_SECONDS = 30, 300
_LEASE_FILE = re.compile(r"\w[\w-]*\.json")
log = logging.getLogger(__name__)


class Lease(Dated):
    kind: str  # the command that holds it
    machine: str
    pid: int


def live(store: Store, on_damage: OnDamage = pass_over) -> dict[str, Lease]:
    """Leases by holder. One lapses when it is not renewed, or at once when its process on this machine is gone."""

    def is_live(lease: Lease) -> bool:
        has_died_here = lease.machine == _machine() and not _running(lease.pid)
        return age(lease.created) < EXPIRY_SECONDS and not has_died_here

    found = store.records("leases", _LEASE_FILE, Lease, on_damage)
    return {name.removesuffix(".json"): lease for name, lease in found.items() if is_live(lease)}


def _machine() -> str:
    """Containers can share a host name without sharing process ids."""
    return f"{socket.gethostname()}:{psutil.Process(psutil.pids()[0]).create_time():.0f}"


def _running(pid: int) -> bool:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def lease(store: Store, kind: str, holder: str | None = None) -> Iterator[None]:
    """Hold a lease. Any kind but "gc" waits here until no `gc` is at work."""
    path, released = f"leases/{holder or uuid.uuid4().hex}.json", threading.Event()
    held = Lease(kind=kind, machine=_machine(), pid=psutil.Process().pid, created=now())

    def renew() -> None:
        while not released.wait(RENEW_SECONDS):
            with suppress(Exception):  # the holder meets a storage fault itself, and reports it
                store.save(path, held.changed(created=now()))

    store.save(path, held)
    threading.Thread(target=renew, daemon=True).start()
    try:
        while kind != "gc" and any(other.kind == "gc" for other in live(store).values()):
            log.info("waiting for gc to finish")
            time.sleep(2)
        yield
    finally:
        released.set()
        with suppress(Exception):  # it lapses by itself
            store.remove(path)
