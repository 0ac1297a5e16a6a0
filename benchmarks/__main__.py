import os
import sys
from importlib import import_module

# These pin NumPy to slow kernels on some machines, which would flatter us beside scikit-learn.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

NAMES = ("solver", "ingest", "stages", "full", "accuracy", "published")

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"There is no benchmark {unknown.pop()}; choose from {', '.join(NAMES)}.")
    from benchmarks.harness import Bench

    for name in sys.argv[1:] or NAMES:
        print(f"\n== {name}", flush=True)
        with Bench() as bench:
            import_module(f"benchmarks.{name}").run(bench)
