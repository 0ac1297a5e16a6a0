"""CaffeNet, from an AlexNet-style weights file."""

import re

import torch
from torch import Tensor, nn

from wordsight.schemas.errors import WordsightError


class CaffeNet(nn.Sequential):
    """Five convolutions, then two full layers. Widths come from the weights, and so does the convention:
    grouped convolutions mean Caffe's network, and plain ones mean torchvision's AlexNet."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        names = sorted(
            (n for n in weights if n.endswith("weight")), key=lambda n: list(map(int, re.findall(r"\d+", n)))
        )
        convolutions, full = ([name for name in names if weights[name].ndim == rank] for rank in (4, 2))
        if len(convolutions) != 5 or len(full) < 2:
            raise WordsightError(
                f"the weights have {len(convolutions)} convolutions and {len(full)} full layers; "
                "an AlexNet-style file has 5 and at least 2"
            )
        caffe = weights[convolutions[1]].shape[1] < weights[convolutions[0]].shape[0]

        def loaded(layer: nn.Module, name: str) -> nn.Module:
            bias = name.removesuffix("weight") + "bias"
            if bias not in weights:
                raise WordsightError(f"the weights lack {bias}")
            layer.load_state_dict({"weight": weights[name].float(), "bias": weights[bias].float()}, assign=True)
            return layer

        layers: list[nn.Module] = []
        channels = 3
        with torch.device("meta"):
            for i, name in enumerate(convolutions):
                out, each, kernel, _ = weights[name].shape
                stride, padding = (1, kernel // 2) if i else (4, 0 if caffe else 2)
                layers += [loaded(nn.Conv2d(channels, out, kernel, stride, padding, groups=channels // each), name)]
                layers += [
                    nn.ReLU(),
                    *[nn.MaxPool2d(3, 2)] * (i in (0, 1, 4)),
                    *[nn.LocalResponseNorm(5)] * (caffe and i < 2),
                ]
                channels = out
            layers += [nn.AdaptiveAvgPool2d(6), nn.Flatten()]
            for name in full[:2]:
                out, width = weights[name].shape
                layers += [loaded(nn.Linear(width, out), name), nn.ReLU(), nn.Dropout()]
        super().__init__(*layers)
        self.caffe = caffe
