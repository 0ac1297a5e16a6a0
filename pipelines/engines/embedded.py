"""A Ray for one run, on this machine. A process of its own starts it, so that the driver can read its input meanwhile.

If the driver is killed, that process finds its standard input closed, and stops Ray.
"""

import logging
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cached_property
from pathlib import Path

from wordsight.io.processes import end_tree
from wordsight.pipelines.engines.workers import REAL_HOME
from wordsight.schemas.errors import WordsightError

# Ray sends no usage report, and does not start its workers through uv.
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "disabled", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
# Despite its name, this keeps Ray to the loopback address on Linux too.
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@contextmanager
def private_ray() -> Iterator[dict[str, str]]:
    """The environment in which Ray's own processes keep to loopback and ask no cloud who they are."""
    with tempfile.TemporaryDirectory(prefix="wordsight-") as home:
        # With this file in its home, Ray takes itself to be set up already, and does not look for a cloud.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        token = os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32)
        yield QUIET | LOOPBACK | {"HOME": home, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}


class EmbeddedRay(ExitStack):
    """Begins to start at once. `environment` is what a driver needs in order to join it."""

    def __init__(self) -> None:
        super().__init__()
        private = self.enter_context(private_ray())
        self.environment = {name: value for name, value in private.items() if name != "HOME"}
        self._log = self.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        # Workers find their modules where the driver does, and need the real home for their credentials.
        inherited = {"PYTHONPATH": os.pathsep.join(sys.path), REAL_HOME: os.path.expanduser("~")}
        self._keeper = self.enter_context(
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                env=os.environ | private | inherited,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                text=True,
            )
        )
        # Nothing of Ray's outlives the run, and asking its processes to stop would take seconds.
        self.callback(end_tree, self._keeper.pid)

    @cached_property
    def address(self) -> str:
        """Waits until it has started."""
        assert self._keeper.stdout
        if address := self._keeper.stdout.readline().strip():
            return address
        self._log.seek(0)
        raise WordsightError(f"Ray did not start: {self._log.read().strip().rpartition(chr(10))[2]}")


def _keep() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it here too, but the driver decides when to stop
    import ray

    with redirect_stdout(sys.stderr):
        started = ray.init(
            address="local",
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.ERROR,
            num_gpus=0 if sys.platform == "darwin" else None,  # Ray counts Apple's GPU, which has no CUDA
        )
    print(started.address_info["gcs_address"], flush=True)
    sys.stdin.read()
    end_tree()
    os._exit(0)


if __name__ == "__main__":
    _keep()
