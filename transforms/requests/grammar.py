"""A language's grammar words, read from its file in `grammars/`, and a request as a list of tokens."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import accumulate
from typing import Any

import regex

from wordsight.transforms.text.languages import expand_contractions, plain_apostrophes

# A negative contraction, a number with its separators, a word, an ending such as 's, a dash, or another mark.
_UNIT = regex.compile(
    r"\w*n't\b|\p{N}+(?:[.,:/]\p{N}+)+|[\p{L}\p{N}][\p{L}\p{M}\p{N}\u200c\u200d]*|(?<=\w)'(?:s|d|m|ll|re|ve)\b"
    r"|(?<=\s)-(?=\s)|[.,;:!?…–—&\p{S}%#]"
)
TAUGHT = "§"
VERBS = ("ask", "mention", "forbid", "correct", "cancel")
DETERMINERS = ("definite", "possessive", "indefinite", "every", "count", "other", "group")
PRONOUNS = ("thing", "things", "one", "ones", "anything", "everything")
JOINERS = ("comma", "and", "or", "but")
PLACES = ("side", "extreme", "origin", "ordinal", "relation", "weak_relation")
# Within a hyphenated name, such as "all-in-one" or "stick-on", these are plain words.
_PLAIN_BY_A_HYPHEN = (*DETERMINERS, *PRONOUNS, *JOINERS, *VERBS, "polite", "use", "weak_relation", "tally")
# A clause may start after a token of one of these kinds.
_BEFORE_A_CLAUSE = ("stop", "comma", "and", "but", "or", *VERBS)
OPPOSITES = {"left": "right", "front": "back", "top": "bottom"}
OPPOSITES |= {opposite: way for way, opposite in OPPOSITES.items()}


@dataclass(frozen=True)
class Token:
    kind: str  # a key of the grammar's `patterns`; a word that is no grammar is a `word` too
    text: str  # as it was said, in lower case
    span: range
    way: str = ""
    number: int = 0
    relation: str = ""  # the way that a side's preposition places by, should a landmark follow, as in "on the left box"
    marks: frozenset[str] = frozenset()  # the names of the pattern's groups that matched
    is_taught: bool = False

    @property
    def is_speakers(self) -> bool:
        return "speaker" in self.marks


@dataclass(frozen=True)
class _Pattern:
    kind: str
    anywhere: regex.Pattern[str]  # less the alternatives that need the start of a clause
    at_start: regex.Pattern[str]


class Grammar:
    def __init__(self, written: dict[str, Any]) -> None:
        self._fragments = written["fragments"]
        self._patterns = [self._compile(kind, each) for kind, own in written["patterns"].items() for each in own]
        self._ways, self._numbers = _by_word(written["ways"]), _by_word(written["numbers"])
        self.colours = _by_word(written["colours"])
        nouns = written["nouns"]
        self.hides_colours = {*nouns["not_coloured"].split(), *nouns["denials"].split()}
        self.colours_too = nouns["colours_too"].split()
        self.modals: dict[str, str] = nouns["modals"]
        self._singulars = [(regex.compile(f"(?:{end})$"), new) for end, new in nouns["singulars"]]

    def _compile(self, kind: str, pattern: str) -> _Pattern:
        while (filled := regex.sub(r"\{([a-z_]+)\}", lambda name: self._fragments[name[1]], pattern)) != pattern:
            pattern = filled
        pattern = regex.sub(r"\(\?<[=!](?=[\w(])", r"\g<0>(?<![^ ])", pattern)

        def with_start(meaning: str) -> regex.Pattern[str]:
            alternatives = regex.sub(r"(?<=^|\|)\^(?!\))", meaning, pattern)
            return regex.compile(f"(?:{alternatives})(?= |$)", regex.POSIX)  # POSIX takes the longest alternative

        return _Pattern(kind, with_start("(?!)"), with_start(""))

    def singular(self, word: str) -> str:
        for ending, replacement in self._singulars:
            if ending.search(word):
                return ending.sub(replacement, word)
        return word

    def tokens(self, text: str, taught: Sequence[range] = ()) -> list[Token]:
        """`text` is in lower case. Each span in `taught` is one word, whatever it holds."""
        plain = plain_apostrophes(text)
        spans = [range(*unit.span()) for unit in _UNIT.finditer(plain)]
        spans = [span for span in spans if not any(span.start in phrase for phrase in taught)]
        spans = sorted([*spans, *taught], key=lambda span: span.start)
        units = [TAUGHT if span in taught else expand_contractions(plain[span.start : span.stop]) for span in spans]
        line, offsets = " ".join(units), [0, *accumulate(len(unit) + 1 for unit in units)]

        tokens: list[Token] = []
        position, starts_clause = 0, True
        while position < len(units):
            kind, found = self._longest(line, offsets[position], starts_clause)
            end = offsets.index(found.end() + 1) if found else position + 1
            span = range(spans[position].start, spans[end - 1].stop)
            groups = found.groupdict() if found else {}
            if kind in _PLAIN_BY_A_HYPHEN and _is_hyphenated(text, span):
                kind, groups = "word", {}
            tokens.append(self._token(kind, text[span.start : span.stop], span, groups, span in taught))
            if kind != "polite":
                starts_clause = kind in _BEFORE_A_CLAUSE
            position = end
        return tokens

    def _longest(self, line: str, offset: int, starts_clause: bool) -> tuple[str, regex.Match[str] | None]:
        kind, longest = "word", None
        for pattern in self._patterns:
            found = (pattern.at_start if starts_clause else pattern.anywhere).match(line, offset)
            if found and found.end() > (longest.end() if longest else offset):
                kind, longest = pattern.kind, found
        return kind, longest

    def _token(self, kind: str, text: str, span: range, groups: dict[str, str | None], is_taught: bool) -> Token:
        number = groups.get("number") or "0"
        return Token(
            kind,
            text,
            span,
            way=self._ways.get(groups.get("way") or "", ""),
            number=int(self._numbers.get(number) or number.rstrip("stndrh")),
            relation=self._ways.get(groups.get("relation") or "", ""),
            marks=frozenset(name for name, said in groups.items() if said is not None),
            is_taught=is_taught,
        )


def _is_hyphenated(text: str, span: range) -> bool:
    before, after = text[max(span.start - 2, 0) : span.start], text[span.stop : span.stop + 2]
    return bool(regex.fullmatch(r"\w-", before) or regex.fullmatch(r"-\w", after))


def _by_word(lists: dict[str, str]) -> dict[str, str]:
    return {word: meaning for meaning, words in lists.items() for word in words.split()}


@cache
def grammar_of(language: str) -> Grammar | None:
    """None for a language whose requests are read as plain descriptions."""
    file = files(__package__) / "grammars" / f"{language}.toml"
    return Grammar(tomllib.loads(file.read_text("utf-8"))) if file.is_file() else None
