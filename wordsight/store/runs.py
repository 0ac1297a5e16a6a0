"""Keeping and reading the records of runs."""

import platform
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any

from wordsight.io.redact import redact
from wordsight.schemas.config import Config
from wordsight.schemas.runs import Run, Stage
from wordsight.store import leases
from wordsight.store.store import OnDamage, Store, now, pass_over

NAME = r"\d{8}T\d{6}Z-[0-9a-f]{6}"  # when it started, and then something random
LIBRARIES = ("wordsight", "apache-beam", "ray", "torch", "transformers", "pyarrow")
KILLED = "It stopped without a word: it was killed, or it lost the store."


class Journal:
    """The record of a run in progress. Each change is saved, so a run that is killed still says how far it came."""

    def __init__(self, store: Store, run: Run) -> None:
        self.store, self.run = store, run
        self._stage_start = time.perf_counter()

    def note(self, **fields: Any) -> None:
        self.run = self.run.changed(**fields)
        self.store.save(f"runs/{self.run.run}.json", self.redacted())

    def redacted(self) -> Run:
        return Run.model_validate(redact(self.run.model_dump()))

    def note_stage(self, name: str, stage: Stage, tables: dict[str, str], **fields: Any) -> None:
        """A stage has finished, having taken all the time since the one before."""
        start, self._stage_start = self._stage_start, time.perf_counter()
        timed = stage.changed(seconds=round(self._stage_start - start, 2))
        self.note(stages=self.run.stages.changed(**{name: timed}), tables=self.run.tables | tables, **fields)


@contextmanager
def recorded(store: Store, command: str, config: Config) -> Iterator[Journal]:
    """Holds a lease, and saves the run's record when it starts and however it ends."""
    run = Run(
        run=f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(3)}",
        command=command,
        outcome="running",
        started=now(),
        model=None,
        tables={},
        config=redact(config.model_dump(mode="json")),
        versions={"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
    )
    with leases.lease(store, command, run.run):
        journal = Journal(store, run)
        journal.note()
        try:
            yield journal
        except BaseException as error:
            with suppress(Exception):  # the store itself may be what failed
                if isinstance(error, Exception):
                    journal.note(outcome="failed", message=explain(error), finished=now())
                else:
                    journal.note(outcome="interrupted", message="Stopped by a signal.", finished=now())
            raise
        journal.note(finished=now())


def is_overtaken(store: Store, name: str, started: str) -> bool:
    """Whether a run that started after this one has already reached the registry."""
    second = name.partition("-")[0]
    recent = [path for path in store.list("runs") if re.fullmatch(rf"{NAME}\.json", path) and path >= second]
    others = (store.record(f"runs/{path}", Run) for path in recent)
    return any(other and other.reached_registry and other.started > started for other in others)


def explain(error: BaseException) -> str:
    """An error's message, without an engine's wrapping."""
    cause = getattr(error, "cause", None) or error
    speaks_for_itself = isinstance(cause, ValueError | OSError) and str(cause)
    return redact(str(cause) if speaks_for_itself else f"{type(cause).__name__}: {cause}")


def read_all(store: Store, on_damage: OnDamage = pass_over) -> list[Run]:
    """Newest first."""
    found = store.records("runs", re.compile(rf"{NAME}\.json"), Run, on_damage).values()
    alive = leases.live(store)
    runs = [
        run.changed(outcome="killed", message=KILLED) if run.outcome == "running" and run.run not in alive else run
        for run in found
    ]
    return sorted(runs, key=lambda run: run.started, reverse=True)
