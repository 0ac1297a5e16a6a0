"""What every Ray worker does before it computes."""

import gc
import os

# Embedded Ray runs in a private home folder. This variable gives its workers the real one.
REAL_HOME = "WORDSIGHT_REAL_HOME"


def prepare_worker(threads: int) -> None:
    """Keep torch to the worker's share of the cores, and fail if it cannot use the GPU that Ray gave the worker."""
    go_home()
    import torch

    torch.set_num_threads(max(threads, 1))
    check_assigned_gpu()
    if not gc.get_freeze_count():
        gc.freeze()  # or the worker would take a second to leave, going through all that torch has imported


def go_home() -> None:
    if home := os.environ.get(REAL_HOME):
        os.environ["HOME"] = home


def check_assigned_gpu() -> None:
    import ray

    from wordsight.transforms.devices import require_gpu

    if ray.get_gpu_ids():
        require_gpu()
