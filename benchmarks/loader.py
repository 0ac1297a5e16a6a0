"""The peer for extraction: a DataLoader, and stock networks from transformers."""

import os
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
import torch
import transformers


class Network(NamedTuple):
    model: str  # a folder, or a name on the hub
    size: int


class Frames(torch.utils.data.Dataset):
    """Each frame's colour and its depth in the jet map, as bytes. The device that runs the networks scales them."""

    def __init__(self, paths: list[Path], sizes: tuple[int, int]) -> None:
        self.paths, self.sizes = paths, sizes

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> list[np.ndarray]:
        path = str(self.paths[index])
        depth = cv2.imread(path.replace("_crop", "_depthcrop"), cv2.IMREAD_UNCHANGED)
        jet = cv2.applyColorMap(cv2.normalize(depth, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U), cv2.COLORMAP_JET)
        return [
            cv2.cvtColor(cv2.resize(image, (size, size)), cv2.COLOR_BGR2RGB)
            for image, size in zip((cv2.imread(path), jet), self.sizes, strict=True)
        ]


def loader_rate(paths: list[Path], colour: Network, depth: Network, device: str = "cpu", passes: int = 1) -> float:
    """Frames a second: the median of some passes, after one that starts the loader.

    A GPU gets autocast, large batches and a loader on every core.
    """
    transformers.logging.disable_progress_bar()
    models = [transformers.AutoModel.from_pretrained(each.model).float().eval() for each in (colour, depth)]
    networks = [getattr(model, "vision_model", model).to(device) for model in models]
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=device)
    gpu = device == "cuda"
    loader = torch.utils.data.DataLoader(
        Frames(paths, (colour.size, depth.size)),
        batch_size=256 if gpu else 16,
        num_workers=os.cpu_count() if gpu else 1,
        pin_memory=gpu,
        persistent_workers=True,
        worker_init_fn=lambda _: cv2.setNumThreads(0),
    )
    rates = []
    with torch.inference_mode(), torch.autocast(device, enabled=gpu):
        for _ in range(1 + passes):
            start = time.perf_counter()
            for batch in loader:
                scaled = [(images.to(device, non_blocking=True) / 255 - mean) / spread for images in batch]
                outputs = [network(x.permute(0, 3, 1, 2)) for network, x in zip(networks, scaled, strict=True)]
                torch.cat([output.pooler_output for output in outputs], dim=1).cpu()
            rates.append(len(paths) / (time.perf_counter() - start))
    return median(rates[1:])
