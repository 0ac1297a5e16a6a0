"""Finding a user's taught words and phrases in a request."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import product
from typing import NamedTuple

import regex
from rapidfuzz import fuzz

# A number with its separators, a word, or a symbol. Other punctuation does not tell two phrases apart.
_UNIT = regex.compile(r"\p{N}+(?:[.,:/-]\p{N}+)+|[\p{L}\p{N}][\p{L}\p{M}\p{N}\u200c\u200d]*|[\p{S}#%&@]")
_PIECE = regex.compile(r"[\p{L}\p{M}\p{N}\u200c\u200d]+|\p{So}")
# A full stop is not among these, since it may end an abbreviation.
_CLAUSE_END = regex.compile(r"[;:!?।。，、]|,(?!\p{N})")
MOST_INSERTED = 2


class Mention(NamedTuple):
    phrase: str  # as it was taught
    start: int
    end: int
    inserted: tuple[str, ...] = ()  # words that stand before its last one, as "white" does in "my white mug"


def spelling_key(folded: str) -> tuple[str, ...]:
    """Two taught phrases are the same word only if these are equal."""
    return tuple(_UNIT.findall(folded))


class TaughtPhrases:
    """The phrases to look for.

    `fold` puts text in lower case. `trained` holds the spellings of the model's other words.
    """

    def __init__(
        self, phrases: Iterable[str], fold: Callable[[str], str], stem: Callable[[str], str], trained: Collection[str]
    ) -> None:
        self._fold = fold
        self._stem = stem
        self._trained = trained
        self._by_spelling: dict[tuple[str, ...], str] = {}
        self._by_stems: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for phrase in phrases:
            self._by_spelling[spelling_key(fold(phrase))] = phrase
            self._by_stems[self._stems(fold(phrase))].append(phrase)
        self._most_units = max(map(len, [*self._by_spelling, *self._by_stems]), default=0)

    def mentions(self, folded: str, idioms: list[range], is_content: Callable[[str], bool]) -> list[Mention]:
        """The phrases in a lower-case text, from left to right, the longest first.

        `idioms` gives the positions of fixed expressions. Part of one, like the "can" of "can you", is no mention.
        `is_content` says which words may be inserted into a phrase.
        """
        if not self._most_units:
            return []
        units = list(_UNIT.finditer(folded))
        found: list[Mention] = []
        for position, first in enumerate(units):
            if found and first.start() < found[-1].end:
                continue
            for last in reversed(units[position : position + self._most_units]):
                span = range(first.start(), last.end())
                if any(_is_part_of(span, idiom) for idiom in idioms):
                    continue
                if phrase := self._phrase(folded[span.start : span.stop]):
                    found.append(self._mention(phrase, folded, span))
                    break
            else:
                if mention := self._with_inserted_words(folded, units[position:], is_content):
                    found.append(mention)
        return found

    def _with_inserted_words(
        self, folded: str, units: list[regex.Match[str]], is_content: Callable[[str], bool]
    ) -> Mention | None:
        for before, count in product(range(1, self._most_units), range(1, MOST_INSERTED + 1)):
            if before + count >= len(units):
                continue
            first, gap_start, last = units[0], units[before - 1].end(), units[before + count]
            inserted = tuple(folded[gap_start : last.start()].split())
            if all(map(is_content, inserted)) and (
                phrase := self._phrase(f"{folded[first.start() : gap_start]} {last[0]}")
            ):
                return Mention(phrase, first.start(), last.end(), inserted)
        return None

    def _mention(self, phrase: str, folded: str, span: range) -> Mention:
        """It takes in any punctuation that the phrase begins with, so the full stop of ".NET book" ends no clause."""
        leading_punctuation, *_ = _UNIT.split(self._fold(phrase), 1)
        text_before = folded[: span.start].removesuffix(leading_punctuation)
        return Mention(phrase, start=len(text_before), end=span.stop)

    def _phrase(self, text: str) -> str | None:
        """The phrase with this spelling, or else the nearest one of which the text is another form."""
        exact = self._by_spelling.get(spelling_key(text))
        if exact is None and text in self._trained:
            return None
        forms = [exact] if exact else self._by_stems.get(self._stems(text), [])
        clause_ends = set(_CLAUSE_END.findall(text))
        unbroken = [phrase for phrase in forms if clause_ends <= set(phrase)]
        return max(unbroken, key=lambda phrase: fuzz.ratio(self._fold(phrase), text), default=None)

    def _stems(self, folded: str) -> tuple[str, ...]:
        return tuple(map(self._stem, _PIECE.findall(folded)))


def _is_part_of(span: range, whole: range) -> bool:
    return span != whole and whole.start <= span.start and span.stop <= whole.stop
