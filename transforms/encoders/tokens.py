"""From texts to a text network's tokens, and the names of the files inside a bundle of weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from tokenizers import Tokenizer

# Each of these tensors holds the bytes of a JSON text.
CONFIG_TENSOR, TOKENISER_TENSOR = "config.json", "tokenizer.json"
USUAL_LENGTH = 64  # tokens, unless the configuration says otherwise


class Tokens:
    def __init__(self, tokeniser: bytes, config: dict[str, Any]) -> None:
        self._tokeniser = Tokenizer.from_buffer(tokeniser)
        # SigLIP was trained with every text padded to full length, and sums a text up in the last position.
        self.length, padding = config["text_config"].get("max_position_embeddings", USUAL_LENGTH), config["pad_token"]
        self._tokeniser.enable_truncation(self.length)
        self._tokeniser.enable_padding(
            length=self.length, pad_token=padding, pad_id=self._tokeniser.token_to_id(padding)
        )

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, length)."""
        return np.array([self._tokeniser.encode(text).ids for text in texts])
