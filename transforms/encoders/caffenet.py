"""CaffeNet, from an AlexNet-style weights file."""

import re

import torch
from torch import Tensor, nn

from wordsight.schemas.errors import WordsightError

CONVOLUTIONS = 5
# A file's third full layer gives ImageNet's classes, and is not used.
FULL_LAYERS = 2
# Convolutions are numbered from 1, as in conv1.
POOLED = (1, 2, 5)
NORMALISED_IN_CAFFE = (1, 2)


class CaffeNet(nn.Sequential):
    """Five convolutions, then two full layers, each as wide as its weights.

    The weights also show which of two variants this is. Grouped convolutions mean Caffe's network, which sets
    `caffe`, and plain ones mean torchvision's AlexNet.
    """

    def __init__(self, weights: dict[str, Tensor]) -> None:
        names = sorted((name for name in weights if name.endswith("weight")), key=_numbers_in)
        convolutions = [name for name in names if weights[name].ndim == 4]
        full_layers = [name for name in names if weights[name].ndim == 2]
        if len(convolutions) != CONVOLUTIONS or len(full_layers) < FULL_LAYERS:
            raise WordsightError(
                f"the weights have {len(convolutions)} convolutions and {len(full_layers)} full layers; "
                f"an AlexNet-style file has {CONVOLUTIONS} and at least {FULL_LAYERS}"
            )
        caffe = _is_grouped(weights[convolutions[1]], previous=weights[convolutions[0]])
        with torch.device("meta"):  # the layers get no random weights, which would only be replaced
            layers = _convolutions(weights, convolutions, caffe) + _full_layers(weights, full_layers[:FULL_LAYERS])
        super().__init__(*layers)
        self.caffe = caffe


def _numbers_in(name: str) -> list[int]:
    """Puts `features.3.weight` before `features.10.weight`, as sorting by text would not."""
    return [int(digits) for digits in re.findall(r"\d+", name)]


def _is_grouped(weight: Tensor, previous: Tensor) -> bool:
    """Whether a convolution's filters each see only some of the channels that the previous one gives."""
    channels_given, _, _, _ = previous.shape
    _, channels_seen, _, _ = weight.shape
    return channels_seen < channels_given


def _convolutions(weights: dict[str, Tensor], names: list[str], caffe: bool) -> list[nn.Module]:
    layers: list[nn.Module] = []
    channels = 3
    for number, name in enumerate(names, 1):
        filters, channels_seen, kernel, _ = weights[name].shape
        if number == 1:
            stride = 4
            padding = 0 if caffe else 2
        else:
            stride = 1
            padding = kernel // 2
        convolution = nn.Conv2d(channels, filters, kernel, stride, padding, groups=channels // channels_seen)
        layers += [_with_weights(convolution, weights, name), nn.ReLU()]
        if number in POOLED:
            layers.append(nn.MaxPool2d(kernel_size=3, stride=2))
        if caffe and number in NORMALISED_IN_CAFFE:
            layers.append(nn.LocalResponseNorm(5))
        channels = filters
    return layers


def _full_layers(weights: dict[str, Tensor], names: list[str]) -> list[nn.Module]:
    layers: list[nn.Module] = [nn.AdaptiveAvgPool2d(6), nn.Flatten()]
    for name in names:
        outputs, inputs = weights[name].shape
        layers += [_with_weights(nn.Linear(inputs, outputs), weights, name), nn.ReLU(), nn.Dropout()]
    return layers


def _with_weights(layer: nn.Module, weights: dict[str, Tensor], name: str) -> nn.Module:
    bias = name.removesuffix("weight") + "bias"
    if bias not in weights:
        raise WordsightError(f"the weights lack {bias}")
    layer.load_state_dict({"weight": weights[name].float(), "bias": weights[bias].float()}, assign=True)
    return layer
