"""What a request asks for. The parser fills these in, and nothing changes them afterwards."""

import re
from dataclasses import dataclass, field
from typing import Literal


@dataclass
class Term:
    """A place or a size.

    A `side` is a part of the scene, as in "on the left". An `extreme` orders the objects, as in "the second tallest",
    perhaps from a landmark, as in "nearest the bowl". A `relation` places one by landmarks, as in "behind the bowl",
    and a `comparison` measures it against one, as in "taller than the bowl".
    """

    kind: Literal["side", "extreme", "relation", "comparison"]
    way: str  # a key of the grammar's `ways`
    said: str = field(compare=False)
    is_speakers: bool = False  # whether it is seen from where the speaker stands, and not the listener
    rank: int = 1
    landmarks: list["Referent"] = field(default_factory=list)


@dataclass
class Referent:
    """The object or objects that a noun phrase means."""

    words: str = ""  # how it looks, for the classifiers and the text encoder. Empty in "the one on the left".
    noun: str = ""  # the word for its kind, in the singular
    colours: list[str] = field(default_factory=list)  # those said of all of it, as keys of `hues.SHADES`
    number: Literal["one", "any", "all"] = "one"  # "the mug", "a mug" or "the mugs"
    count: int | None = None  # as in "both mugs" or "any two mugs"
    is_named: bool = False  # whether any noun or pronoun stands for it, as none does in "not red"
    refers_back: bool = False  # as "it" and "the red one" do
    is_other: bool = False
    terms: list[Term] = field(default_factory=list)
    excluded: list["Referent"] = field(default_factory=list)
    among: "Referent | None" = None  # as in "the smaller of the two bowls"

    @property
    def needs_layout(self) -> bool:
        inner = [*self.excluded, *([self.among] if self.among else [])]
        return bool(self.terms) or any(referent.needs_layout for referent in inner)

    def absorb(self, more: "Referent") -> None:
        """Adds what another phrase says of the same object."""
        own, added = (set(re.findall(r"\w+", words)) for words in (self.words, more.words))
        if own <= added and more.words:
            self.words = more.words
        elif not added <= own:
            self.words = f"{more.words} {self.words}" if more.refers_back else f"{self.words}. {more.words}"
        self.noun = self.noun or more.noun
        self.colours = self.colours or more.colours
        self.terms += more.terms
        self.excluded += more.excluded
        self.among = self.among or more.among


@dataclass
class Request:
    targets: list[Referent]  # none if it only forbids, or asks for nothing
    wants_each: bool = True  # "the mug and the bowl", as against "the mug or the bowl"
    unread: list[str] = field(default_factory=list)  # what matters to the answer but is not understood
