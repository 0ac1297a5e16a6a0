"""The question that tells rivals apart, in words that would be understood as its answer."""

import numpy as np

from wordsight.transforms.answers.listener import Listener
from wordsight.transforms.answers.looks import Looks
from wordsight.transforms.grounding.scoring import CLEAR_LEAD
from wordsight.transforms.requests.tree import Referent
from wordsight.transforms.scenes.space import PLACE_BLUR, SIZE_BLUR, Space

MOST_NAMED = 5
MAIN_COLOUR = 0.3  # the least share of an object's pixels
PLAINLY_BIGGER = 0.25  # as the log of a ratio
PLAINLY_APART = 0.5  # widths
# For each way to order two or three rivals, what to call them from the first to the last.
ORDERS = {
    "small": ("the bigger one", "the second biggest one", "the smaller one"),
    "right": ("the one on the left", "the one in the middle", "the one on the right"),
    "far": ("the nearest one", "the second nearest one", "the farthest one"),
}


def question(rivals: list[int], target: Referent, listener: Listener) -> str:
    opening = f"I see {len(rivals)} that fit"
    if target.count:
        return f"{opening}: which {target.count} do you mean?"
    seen = listener.space() if listener.frame else None
    names = None
    if len(rivals) <= MOST_NAMED:
        names = (
            _by_colour(rivals, listener.looks)
            or (seen and len(rivals) == 2 and _by_order(rivals, seen, "small"))
            or (seen and (_by_order(rivals, seen, "right") or _by_order(rivals, seen, "far")))
            or _by_word(rivals, listener.looks)
        )
    if names:
        return f"{opening}: do you mean {', '.join(names[:-1])} or {names[-1]}?"
    return f"{opening}: which one do you mean{', counting from the left' if seen else ''}?"


def _by_colour(rivals: list[int], looks: Looks) -> list[str] | None:
    """Each gets the colour that suits it best, among those that it shows."""
    if looks.scorer.reader.tokeniser.language != "en" or not looks.pixels:
        return None
    margins = {}
    for colour, shares in looks.shares.items():
        if shares[rivals].max() >= MAIN_COLOUR and (scored := looks.score(colour, [colour])).is_understood:
            margins[colour] = np.where(shares[rivals] >= MAIN_COLOUR, scored.margins[rivals], -np.inf)
    colours = _distinct(margins)
    return colours and [f"the {colour} one" for colour in colours]


def _by_word(rivals: list[int], looks: Looks) -> list[str] | None:
    classifiers = looks.scorer.classifiers
    margins = looks.candidates.logits[rivals] - looks.scorer.cutoffs
    is_telling = classifiers.visual & ((margins >= 0).sum(0) == 1)
    words = _distinct(dict(zip(classifiers.word[is_telling], margins.T[is_telling], strict=True)))
    if words and all(looks.score(word).fits[rival] for word, rival in zip(words, rivals, strict=True)):
        return [f'the "{word}" one' for word in words]
    return None


def _distinct(margins: dict[str, np.ndarray]) -> list[str] | None:
    """Each rival's best word, if every one suits its own rival clearly better than it does the others."""
    if not margins:
        return None
    table = np.array(list(margins.values()))  # (words, rivals)
    best = table.argmax(0)
    for rival, word in enumerate(best):
        if table[word, rival] <= max(0, np.delete(table[word], rival).max() + CLEAR_LEAD):
            return None
    return [list(margins)[word] for word in best]


def _by_order(rivals: list[int], seen: Space, way: str) -> list[str] | None:
    amounts = np.sort(seen.amount(way, np.ones(len(seen.places)))[rivals])
    least_step = PLAINLY_BIGGER / SIZE_BLUR if way == "small" else PLAINLY_APART / PLACE_BLUR
    if np.diff(amounts).min() < least_step:
        return None
    if len(rivals) > 3:
        return None
    first, middle, last = ORDERS[way]
    return [first, last] if len(rivals) == 2 else [first, middle, last]
