"""Reading one clause's noun phrases, with their places, landmarks and exclusions."""

from dataclasses import dataclass, field, replace
from typing import Literal

from wordsight.transforms.requests.grammar import OPPOSITES, Grammar, Token
from wordsight.transforms.requests.tree import Referent, Term

DETERMINERS = ("definite", "possessive", "indefinite", "every", "count", "other", "group")
PRONOUNS = ("thing", "things", "one", "ones", "anything", "everything")
JOINERS = ("comma", "and", "or", "but")
PLACES = ("side", "extreme", "origin", "ordinal", "relation", "weak_relation")
# Phrases within phrases. A request that goes deeper is not understood.
DEEPEST = 6

Role = Literal["target", "landmark", "exclusion"]


@dataclass
class _Draft:
    """A noun phrase that is being read."""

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
    plain: list[str] = field(default_factory=list)  # the words that tell of the whole object
    restated: list[Referent] = field(default_factory=list)

    @property
    def has_head(self) -> bool:
        return bool(self.naming) or self.referent.is_named


class Clause:
    """Reads tokens from left to right. Each step takes at least one, so reading always ends."""

    def __init__(self, tokens: list[Token], text: str, grammar: Grammar, describes: bool = False) -> None:
        """`describes` says that the clause tells of an object that is in hand, as "it is a mug" does."""
        self._tokens, self._text, self._grammar = tokens, text, grammar
        self._position = self._depth = 0
        self.describes = describes or (self._peek(), self._peek(1)) == ("link", "indefinite")
        self.unread: list[str] = []
        self.wants_each = True

    def referents(self) -> list[Referent]:
        """Several for "the mug and the bowl"."""
        found = [self._noun_phrase("target")]
        while self._peek():
            self.wants_each &= self._take().kind != "or"
            found.append(self._noun_phrase("target"))
        return found[:1] + [referent for referent in found[1:] if referent.is_named]

    def _peek(self, ahead: int = 0) -> str:
        """A coming token's kind, or "" past the end."""
        position = self._position + ahead
        return self._tokens[position].kind if 0 <= position < len(self._tokens) else ""

    def _take(self) -> Token:
        self._position += 1
        return self._tokens[self._position - 1]

    def _said_since(self, first: Token) -> str:
        return self._text[first.span.start : self._tokens[self._position - 1].span.stop]

    def _noun_phrase(self, role: Role) -> Referent:
        draft = _Draft(role)
        self._depth += 1
        while self._peek() and not self._ends(draft):
            if self._depth > DEEPEST:
                self.unread.append(self._take().text)
            else:
                self._read(self._take(), draft)
        self._depth -= 1
        return self._finished(draft)

    def _ends(self, draft: _Draft) -> bool:
        kind, following = self._peek(), self._peek(1)
        if draft.role == "target":
            return kind in ("and", "or", "comma") and self._starts_another(draft)
        if kind == "and" and draft.role == "landmark":  # but not in "the red and white box"
            return following != "word" or draft.is_past_noun or not self._is_colour(self._tokens[self._position - 1])
        if kind == "link" and draft.has_head:  # "left of the bowl is a mug"
            return following in ("indefinite", "count")
        return kind in (*JOINERS, "except")

    def _starts_another(self, draft: _Draft) -> bool:
        """Whether a second object is asked for. "The bowl, the red one" and "it is a fruit and a snack" name one."""
        coming = [token.kind for token in self._tokens[self._position + 1 :]]
        if not draft.has_head or draft.in_detail or self.describes or self._tokens[0].kind == "link" or not coming:
            return False
        is_taught = self._tokens[self._position + 1].is_taught
        if self._peek() == "comma":
            return coming[0] == "definite" and "and" in coming and "one" not in coming and self._peek(2) == "word"
        return (is_taught or coming[0] in DETERMINERS) and self._peek(2) != "extreme"

    def _read(self, token: Token, draft: _Draft) -> None:
        kind = token.kind
        if kind in PLACES:
            self._read_place(token, draft)
        elif kind in DETERMINERS:
            self._read_determiner(token, draft)
        elif kind in PRONOUNS:
            self._read_pronoun(token, draft)
        elif kind in ("not", "except") or (kind == "but" and self._means_except(draft)):
            self._read_exclusions(token, draft)
        elif kind in ("anchor", "than"):
            self._read_anchor(token, draft)
        elif kind == "among" and not self._in_detail(draft) and self._picks_from_group(draft):
            draft.referent.among = self._noun_phrase("landmark") if self._peek() else None
        elif kind == "unknown" or (kind == "weak_unknown" and not self._in_detail(draft)):
            self._pass_over(token)
        elif kind in JOINERS or kind == "link":
            self._read_joiner(token, draft)
        else:
            self._add_word(token, draft)

    def _add_word(self, token: Token, draft: _Draft) -> None:
        if token.kind != "word" or token.text == "of":
            draft.is_past_noun |= draft.has_head
            draft.in_detail |= token.kind in ("with", "use")
        elif not draft.is_past_noun:
            draft.naming.append(token)
        if not draft.in_detail and "of" not in draft.plain:
            draft.plain.append(token.text)
        draft.words.append(token)

    def _read_joiner(self, token: Token, draft: _Draft) -> None:
        draft.is_past_noun |= token.kind == "link" and draft.has_head
        if token.kind == "link" and self._peek() in PLACES:
            draft.in_detail = False
        if draft.words and self._peek() not in ("", "not", "except", "definite", *PLACES):
            draft.words.append(token)

    def _read_determiner(self, token: Token, draft: _Draft) -> None:
        referent, kind = draft.referent, token.kind
        if draft.has_head and kind != "other":
            is_restated = kind == "definite" and self._peek(-2) in ("comma", "link")  # "the bowl, the red one"
            if is_restated:
                draft.restated.append(self._noun_phrase("landmark"))
            else:
                self._add_word(token, draft)
        elif kind == "possessive":  # which may begin a taught phrase, as in "my white mug"
            draft.words.append(token)
            draft.is_definite = True
        elif kind == "definite":
            draft.is_definite = True
            if not self._peek():  # "pick that up"
                referent.is_named = referent.refers_back = True
        elif kind == "indefinite":
            referent.number, draft.is_singular = "any", token.text not in ("some", "any")
            if token.text.endswith(" of"):
                draft.words.append(token)
        elif kind == "every":
            referent.number, referent.is_named = "all", self._peek() in ("", "except", "but")
        elif kind == "count":
            is_exact = draft.is_definite or token.text.startswith("both") or referent.number == "all"
            referent.number, referent.count = "all" if is_exact else "any", token.number
            is_joined = self._text[token.span.stop : token.span.stop + 1] == "-"
            if is_joined or (token.text.isdigit() and not self._is_several(self._tokens[self._position :])):
                # "The 3 ring binder" is one binder.
                referent.number, referent.count = "one" if draft.is_definite else "any", None
                self._add_word(replace(token, kind="word"), draft)
        elif kind == "other":
            referent.is_other = True

    def _read_pronoun(self, token: Token, draft: _Draft) -> None:
        referent, kind = draft.referent, token.kind
        if draft.in_detail:
            draft.words.append(token)
            return
        if not draft.is_past_noun:
            referent.is_named, referent.refers_back = True, kind in ("one", "ones")
            draft.is_past_noun = kind != "anything"  # "something red" goes on to name it
            if kind == "anything":
                referent.number = "any"
            elif kind in ("things", "ones", "everything") and not referent.count:
                referent.number = "all"
        if self._peek() in ("use", "with") or (self._peek() in ("link", "definite") and self._peek(1) == "use"):
            draft.words.append(token)  # "something to drink from" reads best whole

    def _read_place(self, token: Token, draft: _Draft) -> None:
        if token.kind == "ordinal":
            draft.ordinal = token
        elif self._is_part_of_description(token, draft):
            draft.in_detail = True
            self._add_word(token, draft)
        elif token.kind in ("relation", "weak_relation"):
            draft.is_past_noun = draft.has_head
            self._read_relation(token, draft)
        else:
            draft.is_past_noun |= bool(draft.naming) and " " in token.text
            # "The last from the left" is the rightmost, and "the last on the left" the leftmost.
            from_the_end = token.kind == "origin" and draft.ordinal is not None and _is_last(draft.ordinal)
            way = OPPOSITES.get(token.way, token.way) if token.is_reversed or from_the_end else token.way or "near"
            is_counted = draft.ordinal is not None
            term = Term("extreme" if is_counted or token.kind == "extreme" else "side", way, token.text)
            term.is_speakers = token.is_speakers
            self._count(term, draft)
            draft.referent.terms.append(term)
            if way == "near" and token.kind == "extreme" and draft.has_head and self._peek() == "definite":
                self._add_landmarks(term, token)  # "the mug nearest the bowl"

    def _is_part_of_description(self, token: Token, draft: _Draft) -> bool:
        """As in "with a label on the front", "with a stem on top of it" and "something to put on the stove"."""
        in_detail = self._in_detail(draft)
        if token.kind == "weak_relation":
            return in_detail or (self._peek() == "indefinite" and not draft.is_definite and token.way == "on")
        if token.kind == "relation":
            return in_detail and token.way in ("top", "on", "under", "middle")
        return in_detail and token.way not in ("left", "right", "near", "far", "")

    def _in_detail(self, draft: _Draft) -> bool:
        return draft.in_detail or (self.describes and draft.role == "target")

    def _count(self, term: Term, draft: _Draft) -> None:
        """Gives a waiting ordinal to the term that says which way to count."""
        if ordinal := draft.ordinal:
            term.rank, term.said, draft.ordinal = max(ordinal.number, 1), f"{ordinal.text} {term.said}", None

    def _read_relation(self, token: Token, draft: _Draft) -> None:
        way = "on" if token.way == "top" and token.kind == "relation" else token.way  # "on top of"
        term = Term("relation", way, token.text, token.is_speakers)
        self._add_landmarks(term, token)
        if way == "between" and self._peek() == "and":
            self._take()
            self._add_landmarks(term, token)
        if term.landmarks:
            draft.referent.terms.append(term)
        while (
            way != "between" and self._peek() == "and" and self._peek(1) in ("indefinite", "other")
        ):  # "by a mug and a bowl"
            draft.referent.terms.append(further := Term("relation", way, token.text, token.is_speakers))
            self._add_landmarks(further, self._take())

    def _add_landmarks(self, term: Term, first: Token) -> None:
        landmark = self._noun_phrase("landmark")
        if landmark.is_named:
            term.landmarks.append(landmark)
            term.said = self._said_since(first)
        else:
            self.unread.append(self._said_since(first))

    def _read_anchor(self, token: Token, draft: _Draft) -> None:
        extremes = [term for term in draft.referent.terms if term.kind == "extreme" and not term.landmarks]
        distances = [term for term in extremes if term.way in ("near", "far")]
        names_person = len(token.text.removeprefix("away ").split()) > 1
        if token.kind == "than" and extremes:
            extremes[-1].kind, said = "comparison", extremes[-1].said
            self._add_landmarks(extremes[-1], token)
            extremes[-1].said = f"{said} {extremes[-1].said}"
        elif token.kind == "than":
            self._pass_over(token)
        elif names_person and distances:
            distances[-1].is_speakers = token.is_speakers
        elif names_person and draft.ordinal:  # "the third from me"
            draft.referent.terms.append(term := Term("extreme", "near", token.text, token.is_speakers))
            self._count(term, draft)
        elif distances or (draft.ordinal and token.text == "from"):  # "the second from the bowl"
            if not distances:
                draft.referent.terms.append(term := Term("extreme", "near", ""))
                self._count(term, draft)
            term = distances[-1] if distances else draft.referent.terms[-1]
            said = term.said
            self._add_landmarks(term, token)
            term.said = f"{said.strip()} {term.said}"
        elif draft.is_definite and not draft.in_detail and token.text == "to":  # where to take it
            self._noun_phrase("landmark")
        elif not names_person:
            draft.in_detail = True
            self._add_word(token, draft)

    def _read_exclusions(self, token: Token, draft: _Draft) -> None:
        draft.is_past_noun = draft.has_head
        while True:
            excluded = self._noun_phrase("exclusion")
            if excluded.is_named or excluded.terms or excluded.words:
                draft.referent.excluded.append(excluded)
            is_list = token.kind != "not" or self._peek() == "and"
            goes_on = self._peek() == "or" or (is_list and self._peek() in ("and", "comma") and self._lists_another())
            if not goes_on:
                return
            self._take()

    def _means_except(self, draft: _Draft) -> bool:
        """As "but" does in "all the mugs but the red one"."""
        is_several = draft.referent.number == "all" or (draft.referent.number == "any" and not draft.is_singular)
        is_bare = not draft.words and not draft.referent.terms  # "anything but red"
        return is_several and not draft.referent.excluded and (is_bare or self._peek() in DETERMINERS)

    def _lists_another(self) -> bool:
        return self._peek(1) in (*DETERMINERS, "or") or (self._peek(1) == "and" and self._peek(2) in DETERMINERS)

    def _picks_from_group(self, draft: _Draft) -> bool:
        """As in "the smaller of the bowls" and "one of the bowls", but not "the lid of the jar"."""
        return not draft.naming or self._is_several(self._tokens[self._position : self._position + 6])

    def _is_several(self, coming: list[Token]) -> bool:
        """Whether these tokens hold a plural, or no noun at all, as after "both"."""
        words = [token.text for token in coming if token.kind == "word"]
        is_counted = any(token.kind in ("count", "things", "ones") for token in coming)
        return is_counted or not words or any(self._grammar.singular(word) != word for word in words)

    def _pass_over(self, token: Token) -> None:
        """What an unknown relation names must not be taken for the target's own words."""
        if self._peek() in DETERMINERS:
            self._noun_phrase("landmark")
        self.unread.append(self._said_since(token))

    def _is_colour(self, token: Token) -> bool:
        return token.text in self._grammar.colours

    def _finished(self, draft: _Draft) -> Referent:
        referent = draft.referent
        if ordinal := draft.ordinal:  # with no direction, people count from the left
            way = "right" if _is_last(ordinal) else "left"
            referent.terms.append(Term("extreme", way, ordinal.text, rank=max(ordinal.number, 1)))
        noun = draft.naming[-1] if draft.naming and not referent.is_named else None
        referent.refers_back |= draft.is_definite and not draft.words and not draft.has_head  # "the biggest"
        referent.is_named |= bool(draft.words or referent.among or (draft.is_definite and referent.terms))
        if noun and not noun.is_taught:
            referent.noun = noun.text if draft.is_singular else self._grammar.singular(noun.text)
            if referent.noun != noun.text and not referent.count:
                referent.number = "all"
        referent.words = self._joined(draft.words, noun if referent.noun else None, referent.noun)
        if not {"not", "non", "no", *self._grammar.not_coloured} & set(draft.plain):
            # An orange may be a fruit, and a green one at that.
            named = [word for word in draft.plain if word in self._grammar.colours]
            referent.colours = [self._grammar.colours[word] for word in named if not word == referent.noun == "orange"]
        for restated in draft.restated:
            referent.absorb(restated)
        return referent

    def _joined(self, words: list[Token], noun: Token | None, singular: str) -> str:
        """The words as they were said, with the noun in the singular, since each candidate is one object."""
        while words and words[-1].kind in (*JOINERS, "link", "possessive"):
            words = words[:-1]
        text = ""
        for before, word in zip([None, *words], words, strict=False):
            gap = self._text[before.span.stop : word.span.start] if before else ""
            if any(character.isalnum() for character in gap):
                gap = " "
            is_auxiliary = word.kind == "use" and word.text.endswith("can")  # no classifier must take it for a tin
            text += gap + (
                singular if word is noun else word.text.replace("can", "could") if is_auxiliary else word.text
            )
        return " ".join(text.split())


def _is_last(ordinal: Token) -> bool:
    return ordinal.is_reversed or ordinal.text == "last"
