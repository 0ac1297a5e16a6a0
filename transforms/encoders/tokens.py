"""From texts to a text network's tokens, and the names of the files inside a bundle of weights."""

from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from wordsight.schemas.errors import WordsightError

# Each of these tensors holds the bytes of a file.
CONFIG_TENSOR = "config.json"
# A model may come with both. SigLIP 2's first loads in a twentieth of the time and memory of its second.
TOKENISER_TENSORS = SENTENCEPIECE, TOKENIZERS = "tokenizer.model", "tokenizer.json"
USUAL_LENGTH = 64  # tokens, unless the configuration says otherwise


class Tokens:
    """`files` has one of TOKENISER_TENSORS."""

    def __init__(self, files: Mapping[str, Any], config: dict[str, Any]) -> None:
        self.length = config["text_config"].get("max_position_embeddings", USUAL_LENGTH)
        self._split: Callable[[str], list[int]]
        if SENTENCEPIECE in files:
            from sentencepiece import SentencePieceProcessor

            pieces = SentencePieceProcessor(model_proto=np.asarray(files[SENTENCEPIECE]).tobytes())
            self._split = lambda text: [*pieces.encode(text)[: self.length - 1], pieces.eos_id()]
            self._padding = pieces.piece_to_id(config["pad_token"])
        else:
            if not find_spec("tokenizers"):
                raise WordsightError("this model's text encoder needs another library: pip install tokenizers")
            from tokenizers import Tokenizer

            tokeniser = Tokenizer.from_buffer(np.asarray(files[TOKENIZERS]).tobytes())
            tokeniser.enable_truncation(self.length)
            self._split = lambda text: tokeniser.encode(text).ids
            self._padding = tokeniser.token_to_id(config["pad_token"])

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, length). SigLIP was trained with every text padded, and sums a text up in the last position."""
        tokens = np.full((len(texts), self.length), self._padding)
        for row, ids in zip(tokens, map(self._split, texts), strict=True):
            row[: len(ids)] = ids
        return tokens


def take_tokeniser(tensors: dict[str, Any]) -> dict[str, Any]:
    """Removes the tokeniser's file from a bundle's tensors, and gives it by name."""
    return {name: tensors.pop(name) for name in TOKENISER_TENSORS if name in tensors}
