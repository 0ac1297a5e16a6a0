"""The peer for whole frames: OWL-ViT, an open-vocabulary detector, at the best precision that the machine has."""

import numpy as np
import torch
from PIL import Image
from transformers import AutoTokenizer, OwlViTForObjectDetection

from wordsight.transforms.devices import half_precision

NAME, SIDE = "google/owlvit-base-patch32", 768
MEAN, SPREAD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)


class Detector:
    def __init__(self) -> None:
        self.network = OwlViTForObjectDetection.from_pretrained(NAME, dtype=half_precision(torch.device("cpu")))
        self.tokeniser = AutoTokenizer.from_pretrained(NAME)

    @torch.inference_mode()
    def boxes(self, colour: np.ndarray, texts: list[str]) -> np.ndarray:
        """(texts, 4): the likeliest box for each, as left, top, right and bottom."""
        scaled = np.asarray(Image.fromarray(colour).resize((SIDE, SIDE), Image.BICUBIC)) / 255
        pixels = torch.tensor((scaled - MEAN) / SPREAD).permute(2, 0, 1)[None].to(self.network.dtype)
        tokens = self.tokeniser(texts, padding="max_length", max_length=16, truncation=True, return_tensors="pt")
        found = self.network(tokens.input_ids, pixels, tokens.attention_mask)
        centres, sides = found.pred_boxes[0, found.logits[0].argmax(0)].float().split(2, dim=1)
        height, width = colour.shape[:2]
        return torch.cat([centres - sides / 2, centres + sides / 2], dim=1).numpy() * (width, height, width, height)
