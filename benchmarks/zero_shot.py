"""The peers: SigLIP and SigLIP 2 at 224 pixels, through transformers, with nothing learnt."""

from collections.abc import Sequence

import joblib
import numpy as np
from PIL import Image

from benchmarks.harness import FOLDER

PEERS = {"SigLIP": "google/siglip-base-patch16-224", "SigLIP 2": "google/siglip2-base-patch16-224"}
cached = joblib.Memory(FOLDER / "zero-shot", verbose=0).cache


def cosines(peer: str, texts: Sequence[str], images: Sequence[np.ndarray]) -> np.ndarray:
    """(texts, images). Texts are in lower case, as both models were trained."""
    distinct, which = np.unique([" ".join(text.lower().split()) for text in texts], return_inverse=True)
    return (text_vectors(PEERS[peer], distinct.tolist()) @ image_vectors(PEERS[peer], list(images)).T)[which]


def _network(name: str):
    import torch
    from transformers import AutoModel

    from wordsight.transforms.devices import half_precision

    return AutoModel.from_pretrained(name, dtype=half_precision(torch.device("cpu"))).requires_grad_(False)


@cached
def image_vectors(name: str, images: list[np.ndarray]) -> np.ndarray:
    import torch

    network = _network(name)
    pixels = np.stack([Image.fromarray(image).resize((224, 224), Image.BICUBIC) for image in images])
    batches = (torch.tensor(pixels).permute(0, 3, 1, 2) / 127.5 - 1).to(network.dtype).split(32)
    vectors = torch.cat([network.vision_model(batch).pooler_output for batch in batches])
    return torch.nn.functional.normalize(vectors.float()).numpy()


@cached
def text_vectors(name: str, texts: list[str]) -> np.ndarray:
    import torch
    from transformers import AutoTokenizer

    network, tokeniser = _network(name), AutoTokenizer.from_pretrained(name)
    tokens = tokeniser(texts, padding="max_length", max_length=64, truncation=True, return_tensors="pt").input_ids
    vectors = torch.cat([network.text_model(batch).pooler_output for batch in tokens.split(32)])
    return torch.nn.functional.normalize(vectors.float()).numpy()
