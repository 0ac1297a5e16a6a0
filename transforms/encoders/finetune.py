"""Fine-tuning one stream on categories, with the augmentation of Eitel et al."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from wordsight.schemas.config import Config, EncoderConfig
from wordsight.transforms.devices import best_device, half_precision
from wordsight.transforms.encoders.sgd import MOMENTUM, split_evenly, take_step
from wordsight.transforms.encoders.streams import Stream
from wordsight.transforms.images.pixels import Pixels
from wordsight.transforms.images.prepare import prepare

# A batch's gradient is summed over pieces of this many images, which bounds memory.
PIECE = 16
MOST_HOLES = 5


def augment(pixels: Pixels, stream: str, settings: EncoderConfig, rng: np.random.Generator) -> np.ndarray:
    """A random crop and flip of the image for the "colour" or "depth" stream: (size, size, 3) uint8.

    Half of the depth samples also lose patches, as a sensor's do.
    """
    if stream == "depth" and pixels.depth is not None and rng.random() < 0.5:
        damaged = replace(pixels, depth=_with_holes(pixels.depth, rng))
        if _shows_depth(damaged):
            pixels = damaged
    image = getattr(prepare(pixels, settings), stream)
    top, left = rng.integers(settings.border + 1, size=2)
    crop = image[top : top + settings.size, left : left + settings.size]
    is_mirrored = rng.choice([False, True])
    return np.fliplr(crop) if is_mirrored else crop


def _with_holes(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy with no readings in a few rectangles, each up to about a quarter of its height and width."""
    holed = depth.copy()
    rows, columns = depth.shape
    for _ in range(rng.integers(1, MOST_HOLES + 1)):
        height = rng.integers(1, rows // 4 + 2)
        width = rng.integers(1, columns // 4 + 2)
        top = rng.integers(rows)
        left = rng.integers(columns)
        holed[top : top + height, left : left + width] = 0
    return holed


def _shows_depth(pixels: Pixels) -> bool:
    crop, _ = pixels.cropped()
    return crop.depth is not None and bool(crop.depth.any())


def finetune(
    stream: Stream, name: str, read: Callable[[int], Pixels], classes: np.ndarray, config: Config, resume: bytes | None
) -> Iterator[bytes]:
    """Train `stream` in place, yielding after each epoch a checkpoint that `resume` accepts.

    `name` is "colour" or "depth". `read(row)` gives the frame whose class is `classes[row]`.
    Every random choice is seeded by its epoch, so a resumed run ends with the same weights as an unbroken one.
    """
    class_names, labels = np.unique(classes, return_inverse=True)
    device = best_device()
    epochs = config.fusion.stream_epochs
    width = _output_width(stream, config.encoder.size)
    torch.manual_seed(config.seed)
    network = nn.Sequential(stream, nn.Linear(width, len(class_names))).to(device).train()
    optimiser = torch.optim.SGD(network.parameters(), momentum=MOMENTUM)
    state = _training_state(network, optimiser)
    if resume:
        for key, saved in safetensors.torch.load(resume).items():
            state[key].copy_(saved)
    in_bfloat16 = _has_bfloat16(device) and config.encoder.precision == "auto"

    def sample(epoch: int, row: int) -> np.ndarray:
        return augment(read(row), name, config.encoder, np.random.default_rng([config.seed, epoch, row]))

    def add_gradients(batch: np.ndarray, images: Iterator[np.ndarray]) -> None:
        for piece in split_evenly(batch, PIECE):
            inputs = torch.from_numpy(np.stack([next(images) for _ in piece])).to(device)
            targets = torch.tensor(labels[piece], device=device)
            with torch.autocast(device.type, torch.bfloat16, enabled=in_bfloat16):
                loss = cross_entropy(network(inputs), targets, reduction="sum")
            (loss / len(batch)).backward()

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for epoch in range(int(state["epoch"]), epochs):
            torch.manual_seed(config.seed + epoch)
            order = np.random.default_rng([config.seed, epoch]).permutation(len(labels))
            for batch in split_evenly(order, config.fusion.batch):
                add_gradients(batch, pool.map(partial(sample, epoch), batch))
                take_step(optimiser, config.fusion.rate, progress=epoch / epochs)
            state["epoch"] += 1
            yield safetensors.torch.save({key: value.contiguous().cpu() for key, value in state.items()})
    stream.eval().cpu()


def _output_width(stream: Stream, side: int) -> int:
    with torch.no_grad():
        return stream(torch.zeros(1, side, side, 3, dtype=torch.uint8)).shape[1]


def _training_state(network: nn.Module, optimiser: torch.optim.Optimizer) -> dict[str, Tensor]:
    """What a checkpoint holds: the number of finished epochs, the weights, and each weight's momentum.

    These are the tensors that training itself uses, so they stay current, and writing to them restores a run.
    """
    state = {"epoch": torch.tensor(0)} | network.state_dict()
    for key, parameter in network.named_parameters():
        momentum = torch.zeros_like(parameter)
        optimiser.state[parameter]["momentum_buffer"] = momentum
        state[f"momentum.{key}"] = momentum
    return state


def _has_bfloat16(device: torch.device) -> bool:
    """Float16 would need loss scaling, so training takes bfloat16 or nothing."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return half_precision(device) == torch.bfloat16
