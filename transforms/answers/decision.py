"""From what was heard to an answer that a robot can act on."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from wordsight.transforms.answers.asking_back import question
from wordsight.transforms.answers.listener import Heard, Listener, Match
from wordsight.transforms.grounding.scoring import NO_FIT
from wordsight.transforms.requests.tree import Referent

Status = Literal["found", "ambiguous", "absent", "not_understood"]
SEVERAL_PART = "(any of those asked for)"


@dataclass(frozen=True)
class Answer:
    status: Status
    indices: list[int]  # those that were found, or the rivals, best first
    message: str  # one sentence that a robot can say


def decide(heard: Heard, listener: Listener) -> Answer:
    if not heard.is_understood:
        return Answer("not_understood", [], _why_not_understood(heard))
    answers: list[Answer] = []
    # In "a bowl and the blue bowl", the first must be another.
    for target, match in sorted(
        zip(heard.request.targets, heard.matches, strict=True), key=lambda pair: pair[0].number == "any"
    ):
        if target.number == "any" and heard.request.wants_each:
            taken = [index for answer in answers if answer.status == "found" for index in answer.indices]
            match = replace(
                match, margins=np.where(np.isin(np.arange(len(match.margins)), taken), NO_FIT, match.margins)
            )
        answers.append(_answer(target, match, heard, listener))
    found = [answer for answer in answers if answer.status == "found"]
    if not heard.request.wants_each and found:
        return found[0]
    if len(found) < len(answers):
        return next(answer for answer in answers if answer.status != "found")
    return _found(list(dict.fromkeys(index for answer in found for index in answer.indices)))


def overall(heard: Heard, count: int) -> Match:
    """One ranking of the `count` candidates, in which nothing fits a request that is not understood."""
    if not heard.matches:
        return Match({}, np.full(count, NO_FIT))
    margins = np.max([match.margins for match in heard.matches], axis=0)
    parts = heard.matches[0].parts
    if len(heard.matches) > 1 and count:
        each = [match.scores - np.logaddexp.reduce(match.scores) for match in heard.matches]
        parts = {SEVERAL_PART: np.logaddexp.reduce(each)}
    return Match(parts, margins if heard.is_understood else np.minimum(margins, NO_FIT))


def _answer(target: Referent, match: Match, heard: Heard, listener: Listener) -> Answer:
    is_one = target.number == "one"
    chosen = np.flatnonzero(match.rivals if is_one else match.fits)
    best_first = chosen[np.argsort(-match.scores[chosen], kind="stable")].tolist()
    wanted = target.count or (len(best_first) if target.number == "all" else 1)
    if not best_first:
        return Answer("absent", [], f"I see no {heard.unseen[0]}." if heard.unseen else "I see nothing that fits.")
    if len(best_first) < wanted:
        return Answer("absent", [], f"You asked for {wanted}, but I see only {len(best_first)}.")
    if len(best_first) > wanted and target.number != "any":
        return Answer("ambiguous", best_first, question(best_first, target, listener))
    return _found(best_first[:wanted])


def _found(indices: list[int]) -> Answer:
    return Answer("found", indices, "I have found it." if len(indices) == 1 else f"I have found {len(indices)}.")


def _why_not_understood(heard: Heard) -> str:
    def quoted(phrases: list[str]) -> str:
        return ", ".join(f'"{phrase}"' for phrase in dict.fromkeys(phrases) if phrase)

    if heard.request.unread:
        return f"I do not understand {quoted(heard.request.unread)}."
    if unknown := quoted(heard.unreadable):
        return f"I do not know {unknown}."
    if heard.lacks_layout:
        return "I cannot judge places or sizes from separate pictures, so I need the whole frame."
    return "I did not hear which object you want."
