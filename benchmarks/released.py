"""The released code, to be measured beside the present code in one run."""

import compileall
import os
import subprocess
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

from benchmarks import harness

COMMIT = "03d5324"


def checkout() -> Path:
    """The released source, which is kept in the benchmarks' folder."""
    folder = harness.FOLDER / f"released-{COMMIT}"
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        with tempfile.NamedTemporaryFile(suffix=".tar") as archive:
            repository = Path(__file__).parents[1]
            subprocess.run(["git", "archive", f"--output={archive.name}", COMMIT], cwd=repository, check=True)
            with tarfile.open(archive.name) as tar:
                tar.extractall(partial, filter="data")
        compileall.compile_dir(partial, quiet=1)  # or its first run would pay for that
        partial.rename(folder)
    return folder


def wordsight(*arguments: object) -> tuple[harness.Usage, dict]:
    """`harness.wordsight` with the released command line. Paths must be absolute."""
    folder = checkout()
    # Its worker processes must import the released package too, whatever is installed.
    with patch.dict(os.environ, PYTHONPATH=str(folder)), chdir(folder):
        return harness.wordsight(*arguments)
