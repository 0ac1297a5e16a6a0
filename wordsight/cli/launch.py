"""`wordsight.run`: the `run` command, for schedulers and notebooks."""

import json
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import IO, Any

from wordsight.cli.common import ERROR_PREFIX, HELD
from wordsight.schemas.errors import Held, WordsightError
from wordsight.schemas.runs import Run

URI = str | os.PathLike[str]
log = logging.getLogger("wordsight")


def run(
    images: URI | None = None,
    descriptions: URI | Sequence[URI] | None = None,
    store: URI | None = None,
    *,
    language: str | None = None,
    preset: str | None = None,
    config: URI | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Run:
    """Ingest, extract, train and publish, doing only what is new, and give the run's record.

    `settings` holds any others by their dotted keys, as in `{"engine.gpus": 2}`. Progress goes to the logger
    "wordsight". It raises `Held` if the new version was not published, and `WordsightError` for any other failure.

    Beam and Ray change the environment, logging and signal handlers of the process that they run in. So the run
    gets a process of its own, which is stopped if this call is interrupted.
    """
    named = {"images": images, "descriptions": descriptions, "store": store, "language": language}
    given = {key: value for key, value in named.items() if value is not None} | dict(settings or {})
    command = [sys.executable, "-m", "wordsight", "run", "--json", "--settings-on-stdin"]
    if preset:
        command += ["--preset", preset]
    if config:
        command += ["--config", os.fspath(config)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "utf-8"}

    # URIs may hold credentials, which other users could read in a command line.
    with _file_of(json.dumps(given, default=os.fspath)) as stdin, _file_of("") as stdout:
        pipes: dict[str, Any] = {"stdin": stdin, "stdout": stdout, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, env=environment, encoding="utf-8", errors="replace", **pipes) as process:
            try:
                messages = _relay(process.stderr or [])
            except BaseException:
                process.terminate()
                process.communicate()
                raise
        if process.returncode not in (0, HELD):
            _, found, error = messages.rpartition(ERROR_PREFIX)
            raise WordsightError(error.strip() if found else f"the run ended with status {process.returncode}")
        stdout.seek(0)
        record = Run.model_validate_json(stdout.read())
    if record.outcome == "held":
        raise Held(record)
    return record


def _file_of(text: str) -> IO[str]:
    file = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
    file.write(text)
    file.seek(0)
    return file


def _relay(lines: IO[str] | list[str]) -> str:
    """Log each line as it comes, and give them all."""
    seen = []
    for line in lines:
        log.info("%s", line.rstrip())
        seen.append(line)
    return "".join(seen)
