import os
import subprocess
import sys
from importlib import import_module

# These pin NumPy to slow kernels on some machines, which would flatter us beside scikit-learn.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

NAMES = (
    "solver",
    "ingest",
    "extract",
    "stages",
    "full",
    "vocabulary",
    "accuracy",
    "advice",
    "finding",
    "requests",
    "robot",
    "demo",
    "scale",
    "published",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"There is no benchmark {unknown.pop()}; choose from {', '.join(NAMES)}.")
    if len(names := sys.argv[1:] or NAMES) > 1:  # a process each, so that none inherits another's workers
        sys.exit(max(subprocess.call([sys.executable, "-m", "benchmarks", name]) for name in names))
    from benchmarks.harness import Bench

    print(f"\n== {names[0]}", flush=True)
    with Bench() as bench:
        import_module(f"benchmarks.{names[0]}").run(bench)
