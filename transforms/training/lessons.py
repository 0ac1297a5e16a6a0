"""The images that a word is taught from, once they are encoded."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Shown:
    """Encoded images. Each array has an entry for each."""

    vectors: np.ndarray
    has_depth: np.ndarray
    is_counter: np.ndarray  # whether it shows what the word does not mean

    @classmethod
    def join(cls, parts: list["Shown"]) -> "Shown":
        return cls(
            np.concatenate([part.vectors for part in parts]),
            np.concatenate([part.has_depth for part in parts]),
            np.concatenate([part.is_counter for part in parts]),
        )
