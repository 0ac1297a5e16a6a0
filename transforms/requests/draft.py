"""A noun phrase that is being read, and the referent that it comes to."""

from dataclasses import dataclass, field
from typing import Literal

from wordsight.transforms.requests.grammar import JOINERS, Grammar, Token
from wordsight.transforms.requests.tree import Referent, Term

# A `first_landmark` is the one before "and" in "between the bowl and the can".
Role = Literal["target", "landmark", "first_landmark", "exclusion"]


@dataclass
class Draft:
    role: Role
    referent: Referent = field(default_factory=Referent)
    words: list[Token] = field(default_factory=list)
    # The words up to the noun, as against "with a handle" or "to drink from", which follow it.
    naming: list[Token] = field(default_factory=list)
    is_past_noun: bool = False
    is_definite: bool = False
    is_singular: bool = False
    # Whether the words now being read tell of a part or a use, to which "on the front" would then belong.
    in_detail: bool = False
    ordinal: Token | None = None
    plain: list[Token] = field(default_factory=list)  # the words that tell of the whole object
    restated: list[Referent] = field(default_factory=list)

    @property
    def has_head(self) -> bool:
        return bool(self.naming) or self.referent.is_named

    def add_word(self, token: Token) -> None:
        if token.kind != "word":
            self.is_past_noun |= self.has_head
            self.in_detail |= token.kind in ("with", "use")
        elif not self.is_past_noun:
            self.naming.append(token)
        if not self.in_detail and not any("of" in word.marks for word in self.plain):
            self.plain.append(token)
        self.words.append(token)

    def count_along(self, term: Term) -> None:
        """Gives a waiting ordinal to the term that says which way to count."""
        if ordinal := self.ordinal:
            term.rank, term.said, self.ordinal = max(ordinal.number, 1), f"{ordinal.text} {term.said}", None

    def finished(self, text: str, grammar: Grammar) -> Referent:
        referent = self.referent
        if ordinal := self.ordinal:  # with no direction, people count from the left
            way = "right" if "last" in ordinal.marks else "left"
            referent.terms.append(Term("extreme", way, ordinal.text, rank=max(ordinal.number, 1)))
        noun = self.naming[-1] if self.naming and not referent.is_named else None
        referent.refers_back |= self.is_definite and not self.words and not self.has_head  # "the biggest"
        referent.is_named |= bool(self.words or referent.among or (self.is_definite and referent.terms))
        if noun and not noun.is_taught:
            referent.noun = noun.text if self.is_singular else grammar.singular(noun.text)
            if referent.noun != noun.text and not referent.count:
                referent.number = "all"
        referent.words = self._joined(text, grammar, noun if referent.noun else None)
        referent.colours = self._colours(grammar)
        for restated in self.restated:
            referent.absorb(restated)
        return referent

    def _colours(self, grammar: Grammar) -> list[str]:
        said = [word.text for word in self.plain]
        if grammar.hides_colours.intersection(said):
            return []
        if self.referent.noun in grammar.colours_too:
            said = [word for word in said if word != self.referent.noun]
        return [grammar.colours[word] for word in said if word in grammar.colours]

    def _joined(self, text: str, grammar: Grammar, noun: Token | None) -> str:
        """The words as they were said, with the noun in the singular, since each candidate is one object."""
        words = self.words
        while words and words[-1].kind in (*JOINERS, "link", "possessive"):
            words = words[:-1]
        joined = ""
        for before, word in zip([None, *words], words, strict=False):
            gap = text[before.span.stop : word.span.start] if before else ""
            joined += " " if any(character.isalnum() for character in gap) else gap
            if word is noun:
                joined += self.referent.noun
            elif "modal" in word.marks:
                joined += " ".join(grammar.modals.get(each, each) for each in word.text.split())
            else:
                joined += word.text
        return " ".join(joined.split())
