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

from wordsight.store import shapes
from wordsight.store.store import OnDamage, Record, Store, age, dump, now, pass_over

RENEW_SECONDS, EXPIRY_SECONDS = 30, 300
_LEASE_FILE = re.compile(r"\w[\w-]*\.json")
log = logging.getLogger(__name__)


def live(store: Store, on_damage: OnDamage = pass_over) -> dict[str, Record]:
    """Leases by holder. One lapses when it is not renewed, or at once when its process on this machine is gone."""

    def is_live(lease: Record) -> bool:
        return age(lease["created"]) < EXPIRY_SECONDS and (lease["machine"] != _machine() or _running(lease["pid"]))

    found = store.records("leases", _LEASE_FILE, shapes.Lease, on_damage)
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
    who = {"kind": kind, "machine": _machine(), "pid": psutil.Process().pid}

    def keep() -> None:
        while not released.wait(RENEW_SECONDS):
            with suppress(Exception):  # the holder meets a storage fault itself, and reports it
                store.write(path, dump(who | {"created": now()}))

    store.write(path, dump(who | {"created": now()}))
    threading.Thread(target=keep, daemon=True).start()
    try:
        while kind != "gc" and any(other["kind"] == "gc" for other in live(store).values()):
            log.info("waiting for gc to finish")
            time.sleep(2)
        yield
    finally:
        released.set()
        with suppress(Exception):  # it lapses by itself
            store.remove(path)
