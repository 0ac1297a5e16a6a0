"""Check and time the encoder and the solver on a GPU, on generated frames. It needs no Ray, Beam or model hub.

    python -m benchmarks.gpu [DINOV2_FOLDER] [--frames N]

Without a GPU it makes the same checks on the CPU. It exits with 1 if one fails.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.objective import objective
from benchmarks.script import extract_rate
from wordsight import BatchedLogisticRegression
from wordsight.datasets.demo import write_set
from wordsight.schemas.config import EncoderConfig
from wordsight.transforms.devices import best_device
from wordsight.transforms.encoders.streams import bundle
from wordsight.transforms.encoders.torch_encoder import TorchEncoder
from wordsight.transforms.images.pixels import Pixels, decode

# The least cosine between a vector on any device and its float32 value on a CPU.
TOLERANCE = 0.998


def read(path: Path) -> Pixels:
    return decode(*(Path(str(path).replace("_crop", f"_{role}crop")).read_bytes() for role in ("", "depth", "mask")))


def check_encoder(folder: Path, paths: list[Path], frames: int) -> bool:
    weights, device = {"pretrained": bundle(folder)}, best_device()
    exact = TorchEncoder(EncoderConfig(precision="float32"), weights, torch.device("cpu")).encode_all(paths, read)[0]
    encoder, processes = TorchEncoder(EncoderConfig(), weights), os.cpu_count() if device.type == "cuda" else 0

    def cosine(encoder: TorchEncoder, repeats: int = 1) -> float:
        vectors = encoder.encode_all(paths * repeats, read, processes)[0][-len(paths) :]
        return float(torch.cosine_similarity(torch.tensor(vectors), torch.tensor(exact)).min())

    print(f"{encoder.dtype} on {device}: least cosine to float32 on the CPU {(least := cosine(encoder)):.5f}")
    many, start = (paths * (1 + frames // len(paths)))[:frames], time.perf_counter()
    encoder.encode_all(many, read, processes)
    ours, peer = frames / (time.perf_counter() - start), extract_rate(many, 112, str(folder), device.type)
    print(f"Encoding: {ours:.0f} frames a second, and a DataLoader {peer:.0f}: {ours / peer:.1f}x")
    if device.type == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(2**30 / torch.cuda.get_device_properties(0).total_memory)
        encoder.batch = 4096
        least = min(least, cosine(encoder, 32))
        print(f"With 1 GiB, a batch of 4096 shrank to {encoder.batch}")
        torch.cuda.set_per_process_memory_fraction(1.0)
    return least >= TOLERANCE


def check_solver(rows: int) -> bool:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, 768), np.float32) / np.sqrt(np.arange(1, 769, dtype=np.float32))
    y = (x @ rng.normal(size=(768, 734)) + rng.normal(size=(rows, 734)) > 4).astype(np.float32)
    values = []
    for device in ("cpu", best_device().type, best_device().type):  # the last is warm
        start = time.perf_counter()
        fit = BatchedLogisticRegression(device=device).fit(x, y)
        print(f"Solver on {device}: {time.perf_counter() - start:.2f} s for {rows:,} rows x 734 words")
        values.append(objective(x, y, np.ones_like(y), 1, fit.coef_, fit.intercept_))
    print(f"Objectives differ by at most {(gap := np.abs(values[-1] / values[0] - 1).max()):.0e}")
    return bool(gap < 1e-4 and fit.converged_.all())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, help="DINOv2 weights; by default, from the hub")
    parser.add_argument("--frames", type=int, default=20_000 if torch.cuda.is_available() else 256)
    options = parser.parse_args()
    if not options.folder:
        from wordsight.store.weights import from_hub

        options.folder = from_hub(EncoderConfig().model)
    with tempfile.TemporaryDirectory() as folder:
        write_set(Path(folder), views=2)
        encoder_passed = check_encoder(options.folder, sorted(Path(folder).rglob("*_crop.png")), options.frames)
    return int(not (check_solver(options.frames) and encoder_passed))


if __name__ == "__main__":
    sys.exit(main())
