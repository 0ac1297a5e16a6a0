"""Fine-tuning one stream on categories, with the augmentation of Eitel et al."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import safetensors.torch
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from wordsight.schemas.config import Config, EncoderConfig
from wordsight.transforms.devices import best_device, half_precision
from wordsight.transforms.encoders.fusion import take_step
from wordsight.transforms.encoders.streams import Stream
from wordsight.transforms.images.pixels import Pixels
from wordsight.transforms.images.prepare import prepare

# A batch's gradient is summed over pieces of this many images, which bounds memory.
PIECE = 16


def augment(pixels: Pixels, stream: str, settings: EncoderConfig, rng: np.random.Generator) -> np.ndarray:
    """A random crop and flip. Half of the depth samples also lose patches, as a sensor's do."""
    if stream == "depth" and pixels.depth is not None and rng.random() < 0.5:
        depth = pixels.depth.copy()
        for _ in range(rng.integers(1, 6)):
            height, width = (rng.integers(1, side // 4 + 2) for side in depth.shape)
            top, left = rng.integers(depth.shape[0]), rng.integers(depth.shape[1])
            depth[top : top + height, left : left + width] = 0
        damaged = replace(pixels, depth=depth)
        pixels = damaged if depth.any() and damaged.cropped()[0].depth is not None else pixels
    image = getattr(prepare(pixels, settings), stream)
    top, left = rng.integers(settings.border + 1, size=2)
    return image[top : top + settings.size, left : left + settings.size][:, :: rng.choice([1, -1])]


def finetune(
    stream: Stream, name: str, read: Callable[[int], Pixels], classes: np.ndarray, config: Config, resume: bytes | None
) -> Iterator[bytes]:
    """Train `stream` in place, yielding after each epoch a checkpoint that `resume` accepts."""
    names, labels = np.unique(classes, return_inverse=True)
    device, settings = best_device(), config.fusion
    with torch.no_grad():
        width = stream(torch.zeros(1, config.encoder.size, config.encoder.size, 3, dtype=torch.uint8)).shape[1]
    torch.manual_seed(config.seed)
    network = nn.Sequential(stream, nn.Linear(width, len(names))).to(device).train()
    optimiser = torch.optim.SGD(network.parameters(), momentum=0.9)
    state = {"epoch": torch.tensor(0)} | network.state_dict()
    for key, parameter in network.named_parameters():
        state[f"momentum.{key}"] = optimiser.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    for key, saved in (safetensors.torch.load(resume) if resume else {}).items():
        state[key].copy_(saved)

    # Float16 would need loss scaling, so training takes bfloat16 or nothing.
    native = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else half_precision(device) == torch.bfloat16
    mixed = torch.autocast(device.type, torch.bfloat16, native and config.encoder.precision == "auto")

    def sample(epoch: int, row: int) -> np.ndarray:
        return augment(read(row), name, config.encoder, np.random.default_rng([config.seed, epoch, row]))

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for epoch in range(int(state["epoch"]), settings.stream_epochs):
            torch.manual_seed(config.seed + epoch)
            order = np.random.default_rng([config.seed, epoch]).permutation(len(labels))
            for batch in np.array_split(order, -(-len(order) // settings.batch)):
                images = pool.map(sample, [epoch] * len(batch), batch)
                for piece in np.array_split(batch, -(-len(batch) // PIECE)):
                    x = torch.from_numpy(np.stack([next(images) for _ in piece])).to(device)
                    with mixed:
                        loss = cross_entropy(network(x), torch.tensor(labels[piece], device=device), reduction="sum")
                    (loss / len(batch)).backward()
                take_step(optimiser, settings.rate, epoch / settings.stream_epochs)
            state["epoch"] += 1
            yield safetensors.torch.save({key: value.contiguous().cpu() for key, value in state.items()})
    stream.eval().cpu()
