"""The record that every run leaves."""

import platform
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version

from wordsight.io.redact import redact
from wordsight.schemas.config import Config
from wordsight.store import leases, shapes
from wordsight.store.store import OnDamage, Record, Store, dump, now, pass_over

NAME = r"\d{8}T\d{6}Z-[0-9a-f]{6}"
LIBRARIES = ("wordsight", "apache-beam", "ray", "torch", "transformers", "pyarrow")


def save(store: Store, run: Record) -> None:
    store.write(f"runs/{run['run']}.json", dump(redact(run)))


@contextmanager
def recorded(store: Store, command: str, config: Config) -> Iterator[Record]:
    """A run's record, saved when it starts and again however it ends."""
    run: Record = {
        "run": f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(3)}",
        "command": command,
        "outcome": "running",
        "started": now(),
        "model": None,
        "stages": {},
        "tables": {},
        "config": config.model_dump(mode="json"),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
    }
    with leases.lease(store, command, run["run"]):
        save(store, run)
        try:
            yield run
        except BaseException as error:
            failed = isinstance(error, Exception)
            run |= {"outcome": "failed" if failed else "interrupted", "finished": now()}
            run["message"] = explain(error) if failed else "Stopped by a signal."
            with suppress(Exception):  # the store itself may be what failed
                save(store, run)
            raise
        run["finished"] = now()
        save(store, run)


def overtaken(store: Store, run: Record) -> bool:
    """Whether a run that started later has already reached the registry."""
    names = [name for name in store.list("runs") if name[0].isdigit() and name[:16] >= run["run"][:16]]
    others = (store.record(f"runs/{name}") for name in names)
    return any(other and "report" in other and other["started"] > run["started"] for other in others)


def explain(error: BaseException) -> str:
    """An error's message, without an engine's wrapping."""
    cause = getattr(error, "cause", None) or error
    return redact(
        str(cause) if isinstance(cause, ValueError | OSError) and str(cause) else f"{type(cause).__name__}: {cause}"
    )


def runs(store: Store, on_damage: OnDamage = pass_over) -> list[Record]:
    """Newest first. A run that stopped without a word was killed."""
    found = store.records("runs", re.compile(rf"{NAME}\.json"), shapes.Run, on_damage).values()
    alive = leases.live(store)
    killed = {"outcome": "killed", "message": "It stopped without a word: it was killed, or it lost the store."}
    marked = [run | killed if run["outcome"] == "running" and run["run"] not in alive else run for run in found]
    return sorted(marked, key=lambda run: run["started"], reverse=True)
