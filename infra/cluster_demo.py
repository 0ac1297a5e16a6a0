"""Run the demo's generated set through MinIO, a Dask scheduler with two workers, and two Ray nodes, all on loopback."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from infra import local
from wordsight.datasets.demo import PHRASE, write_set
from wordsight.io import files


def main() -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    print("Starting MinIO, Dask and Ray. The images and sentences are generated.", flush=True)
    with tempfile.TemporaryDirectory() as folder, local.minio(Path(folder, "minio")) as storage:
        os.environ.update(storage.environment)
        write_set(Path(folder, "set"))
        fs, path = files.locate(f"{storage.address}/set")
        fs.put(f"{folder}/set", path, recursive=True)
        with local.dask({}) as dask, local.ray({}) as ray:
            store = ["--store", f"{storage.address}/store"]
            run = ["run", *store, "--images", f"{storage.address}/set/images", "--ray-address", ray.address]
            run += ["--descriptions", f"{storage.address}/set/descriptions.csv", "--preset", "fast"]
            run += ["--beam-option=--runner=DaskRunner", f"--beam-option=--dask_client_address={dask.address}"]
            for arguments in (run, ["search", *store, "--top", "3", PHRASE]):
                print(f"\n$ wordsight {' '.join(arguments)}", flush=True)
                if status := subprocess.call([local.BIN / "wordsight", *arguments], env=os.environ | ray.environment):
                    return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
