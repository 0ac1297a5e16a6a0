"""Check and time the encoders and the solver on a GPU. It needs no Ray or Beam.

    python -m benchmarks.gpu [--images FOLDER] [--frames N] [--seeded]

Without a GPU it makes the same checks on the CPU. It exits with 1 if one fails.
"""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import torch
import transformers

from benchmarks.loader import Network, loader_rate
from benchmarks.objective import objective
from wordsight import BatchedLogisticRegression
from wordsight.datasets.demo import write_set
from wordsight.schemas.config import EncoderConfig, preset
from wordsight.store.weights import from_hub
from wordsight.transforms.devices import best_device
from wordsight.transforms.encoders.streams import bundle
from wordsight.transforms.encoders.torch_encoder import TorchEncoder
from wordsight.transforms.images.pixels import decode
from wordsight.transforms.images.prepare import prepare

# The least cosine between a vector on any device and its float32 value on a CPU.
TOLERANCE = 0.998
CHECKED_FRAMES = 64
# As an extraction actor gets them: a large set's usual shard, and two of those at once.
SHARD, IN_HAND = 192, 2
PASSES = 3
Row = tuple[bytes, ...]  # a frame's colour, depth and mask files


def row_of(path: Path) -> Row:
    return tuple(Path(str(path).replace("_crop", f"_{role}crop")).read_bytes() for role in ("", "depth", "mask"))


def encode(encoder: TorchEncoder, rows: list[Row]) -> np.ndarray:
    processes = os.cpu_count() if encoder.device.type == "cuda" else 0
    return encoder.encode_all(rows, lambda row: decode(*row), processes)[0]


def least_cosine(settings: EncoderConfig, weights: dict[str, bytes], rows: list[Row]) -> float:
    exact = TorchEncoder(settings.model_copy(update={"precision": "float32"}), weights, torch.device("cpu"))
    ours, frames = TorchEncoder(settings, weights), [prepare(decode(*row), settings) for row in rows]
    cosines = []
    for stream in ("colour", "depth"):
        images = [getattr(frame, stream) for frame in frames]
        cosines.append(torch.cosine_similarity(*(torch.tensor(each.run(stream, images)) for each in (exact, ours))))
    return float(torch.cat(cosines).min())


def rate(encoder: TorchEncoder, rows: list[Row]) -> float:
    """Frames a second: the median of some passes, after one that starts the decoders."""
    shards, rates = [rows[start : start + SHARD] for start in range(0, len(rows), SHARD)], []
    with ThreadPoolExecutor(IN_HAND) as threads:
        for _ in range(1 + PASSES):
            start = time.perf_counter()
            list(threads.map(lambda shard: encode(encoder, shard), shards))
            rates.append(len(rows) / (time.perf_counter() - start))
    return median(rates[1:])


def check_encoder(name: str, colour: Path, depth: Path, paths: list[Path], frames: int) -> bool:
    settings = EncoderConfig(**preset(name).get("encoder", {}))
    weights = {"pretrained": bundle(colour), "depth_pretrained": bundle(depth)}
    rows = [row_of(path) for path in paths]
    least = least_cosine(settings, weights, rows[:: max(len(rows) // CHECKED_FRAMES, 1)])
    print(f"{name}: the least cosine to float32 on the CPU is {least:.5f}")

    chosen = np.arange(frames) % len(paths)
    ours = rate(TorchEncoder(settings, weights), [rows[number] for number in chosen])
    networks = Network(str(colour), settings.size), Network(str(depth), settings.depth_size)
    peer = loader_rate([paths[number] for number in chosen], *networks, best_device().type, PASSES)
    print(f"{name}: {ours:,.0f} frames a second, and a DataLoader {peer:,.0f}: {ours / peer:.2f}x")
    return least >= TOLERANCE


def check_solver(rows: int) -> bool:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, 768), np.float32) / np.sqrt(np.arange(1, 769, dtype=np.float32))
    y = (x @ rng.normal(size=(768, 734)) + rng.normal(size=(rows, 734)) > 4).astype(np.float32)
    values = []
    for device in ("cpu", best_device().type, best_device().type):  # the last is warm
        start = time.perf_counter()
        fit = BatchedLogisticRegression(device=device).fit(x, y)
        print(f"Solver on {device}: {time.perf_counter() - start:.2f} s for {rows:,} generated rows x 734 words")
        values.append(objective(x, y, np.ones_like(y), 1, fit.coef_, fit.intercept_))
    print(f"Objectives differ by at most {(gap := np.abs(values[-1] / values[0] - 1).max()):.0e}")
    return bool(gap < 1e-4 and fit.converged_.all())


def seeded_siglip(folder: Path) -> Path:
    """A network of the default's shape, which takes the same time."""
    torch.manual_seed(0)
    transformers.SiglipVisionModel(transformers.SiglipVisionConfig()).save_pretrained(folder)
    return folder


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--images", type=Path, help="frames in the UW layout; by default, generated ones")
    parser.add_argument("--frames", type=int, default=20_000 if torch.cuda.is_available() else 64)
    parser.add_argument("--seeded", action="store_true", help="give SigLIP 2 seeded weights, and so spare its download")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not options.images:
            write_set(Path(folder), views=2)
        masks = sorted((options.images or Path(folder)).rglob("*_maskcrop.png"))
        paths = [Path(str(mask).replace("_maskcrop", "_crop")) for mask in masks]
        dinov2 = from_hub(EncoderConfig().model)
        default = preset("default")["encoder"]["model"]
        siglip = seeded_siglip(Path(folder, "siglip")) if options.seeded else from_hub(default)
        passed = [
            check_encoder("default", siglip, dinov2, paths, options.frames),
            check_encoder("fast", dinov2, dinov2, paths, options.frames),
            check_solver(options.frames),
        ]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
