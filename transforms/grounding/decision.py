"""From candidates' scores to an answer that a robot can act on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from wordsight.transforms.grounding.scoring import Scored

# A candidate that fits is a rival to the best unless it scores this much lower, in log-odds.
CLEAR_LEAD = 1.0


@dataclass(frozen=True)
class Answer:
    status: Literal["found", "ambiguous", "absent", "not_understood"]
    indices: list[int]  # the one that was found, or the rivals, best first
    message: str  # one sentence that a robot can say


def contenders(scores: np.ndarray, fits: np.ndarray) -> np.ndarray:
    """Which candidates fit and are not clearly behind the best that does. The last axis is the candidates'."""
    best = np.where(fits, scores, -np.inf).max(-1, keepdims=True, initial=-np.inf)
    return fits & (scores > best - CLEAR_LEAD)


def decide(scored: Scored) -> Answer:
    phrase = scored.phrase
    if not scored.is_understood:
        unknown = ", ".join(f'"{word}"' for word in phrase.unknown_wanted + phrase.unknown_denied)
        message = f"I do not know {unknown}." if phrase.wants_something else "I did not hear which object you want."
        return Answer("not_understood", [], message)
    rivals = np.flatnonzero(contenders(scored.scores, scored.fits))
    best_first = rivals[np.argsort(-scored.scores[rivals], kind="stable")].tolist()
    if not best_first:
        return Answer("absent", [], "I do not see one.")
    if len(best_first) > 1:
        return Answer("ambiguous", best_first, f"I see {len(best_first)} that fit: which one do you mean?")
    return Answer("found", best_first, "I have found it.")
