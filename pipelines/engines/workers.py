"""What every Ray worker does before it computes."""


def prepare_worker(threads: int) -> None:
    """Keep torch to the worker's share of the cores, and fail if it cannot use the GPU that Ray gave the worker."""
    import torch

    torch.set_num_threads(max(threads, 1))
    check_assigned_gpu()


def check_assigned_gpu() -> None:
    import ray

    from wordsight.transforms.devices import require_gpu

    if ray.get_gpu_ids():
        require_gpu()
