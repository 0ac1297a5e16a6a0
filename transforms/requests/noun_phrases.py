"""Reading one clause's noun phrases, with their places, landmarks and exclusions."""

from dataclasses import replace
from itertools import takewhile

from wordsight.transforms.requests.draft import Draft, Role
from wordsight.transforms.requests.grammar import DETERMINERS, JOINERS, OPPOSITES, PLACES, PRONOUNS, Grammar, Token
from wordsight.transforms.requests.tree import Referent, Term

# Phrases within phrases. A request that goes deeper is not understood.
DEEPEST = 6


class Clause:
    """Reads tokens from left to right. Each step takes at least one, so reading always ends."""

    def __init__(self, tokens: list[Token], text: str, grammar: Grammar, describes: bool = False) -> None:
        """`describes` says that the clause tells of an object that is in hand, as "it is a mug" does."""
        self._tokens, self._text, self._grammar = tokens, text, grammar
        self._kinds = [token.kind for token in tokens]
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
        for referent, following in zip(found, found[1:], strict=False):
            if referent.noun in self._grammar.colours and referent.colours and following.colours:
                referent.words = f"{referent.words} {following.noun}".strip()  # "the red and the blue mug"
                referent.noun = following.noun
        return found[:1] + [referent for referent in found[1:] if referent.is_named]

    def _peek(self, ahead: int = 0) -> str:
        """A coming token's kind, or "" past the end."""
        position = self._position + ahead
        return self._kinds[position] if 0 <= position < len(self._tokens) else ""

    def _coming(self, ahead: int = 0) -> list[str]:
        return self._kinds[self._position + ahead :]

    def _plain_words(self, ahead: int = 0) -> list[Token]:
        """The coming words, up to the next piece of grammar."""
        return list(takewhile(lambda token: token.kind == "word", self._tokens[self._position + ahead :]))

    def _take(self) -> Token:
        self._position += 1
        return self._tokens[self._position - 1]

    def _said_since(self, first: Token) -> str:
        return self._text[first.span.start : self._tokens[self._position - 1].span.stop]

    def _noun_phrase(self, role: Role) -> Referent:
        draft = Draft(role)
        self._depth += 1
        while self._peek() and not self._ends(draft):
            if self._depth > DEEPEST:
                self.unread.append(self._take().text)
            else:
                self._read(self._take(), draft)
        self._depth -= 1
        return draft.finished(self._text, self._grammar)

    def _ends(self, draft: Draft) -> bool:
        kind, following = self._peek(), self._peek(1)
        if draft.role == "target":
            return kind in ("and", "or", "comma") and self._starts_another(draft)
        if kind == "and" and following == "word" and draft.naming and not draft.is_past_noun:
            # "The red and white box" is one object, and so is the landmark in "by the salt and pepper shaker".
            joins_colours = self._is_colour(draft.naming[-1]) and (draft.is_definite or draft.role != "exclusion")
            return not (joins_colours or (draft.role == "landmark" and len(self._plain_words(1)) > 1))
        if kind == "definite" and draft.role == "exclusion" and not draft.in_detail:  # "not the mug the bowl"
            kind_words = self._kind_words(draft.naming)
            return self._peek(-1) == "one" or (
                self._peek(-1) == "word" and (len(kind_words) == 1 or self._one_follows(1))
            )
        if kind == "not" and draft.role == "landmark" and following == "indefinite":
            return bool(draft.naming)  # "something next to the can that is not a bowl"
        if kind == "link" and draft.has_head:  # "left of the bowl is a mug"
            is_corrected = following == "definite" and self._kinds[0] == "not"  # "it's not the mug, it's the bowl"
            return is_corrected or following in ("indefinite", "count")
        return kind in (*JOINERS, "except")

    def _one_follows(self, ahead: int = 0) -> bool:
        """Whether the coming words end as "red one" does."""
        return self._peek(ahead + len(self._plain_words(ahead))) in ("one", "ones")

    def _starts_another(self, draft: Draft) -> bool:
        """Whether a second object is asked for. "The bowl, the red one" and "it is a fruit and a snack" name one."""
        coming = self._coming(1)
        if not draft.has_head or draft.in_detail or self.describes or self._tokens[0].kind == "link" or not coming:
            return False
        is_taught = self._tokens[self._position + 1].is_taught
        if self._peek() == "comma":
            has_several_pauses = self._kinds.count("comma") > 1 and not {"link", "not"} & set(self._kinds)
            is_list = has_several_pauses or bool({"and", "or"} & set(coming))
            is_counted = coming[0] == "count" or (coming[0] == "indefinite" and bool(draft.referent.count))
            return (
                is_list and (coming[0] == "definite" or is_counted) and "one" not in coming and self._peek(2) == "word"
            )
        if coming[0] == "word" and not is_taught:
            return self._shares_determiner(draft)
        return (is_taught or coming[0] in DETERMINERS) and self._peek(2) != "extreme"

    def _shares_determiner(self, draft: Draft) -> bool:
        """As in "the mug and red bowl", but not "the red and white box" or "the salt and pepper shaker"."""
        if not draft.naming or draft.is_past_noun or self._is_colour(draft.naming[-1]):
            return False
        if not (draft.is_definite or (self._is_several(draft.naming) and self._is_several(self._plain_words(1)))):
            return False
        is_brief = len(self._kind_words(draft.naming)) <= 2 and len(self._kind_words(self._plain_words(1))) == 1
        return is_brief and not {"link", *PRONOUNS} & set(self._coming())

    def _read(self, token: Token, draft: Draft) -> None:
        kind = token.kind
        if kind in PLACES:
            self._read_place(token, draft)
        elif kind in DETERMINERS:
            self._read_determiner(token, draft)
        elif kind == "tally":
            draft.referent.number = "all" if "exact" in token.marks or draft.is_definite else "any"
            draft.referent.count = token.number or None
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
            draft.add_word(token)

    def _read_joiner(self, token: Token, draft: Draft) -> None:
        draft.is_past_noun |= token.kind == "link" and draft.has_head
        if token.kind == "link" and self._peek() in PLACES:
            draft.in_detail = False
        if draft.words and self._peek() not in ("", "not", "except", "definite", "tally", *PLACES):
            draft.words.append(token)

    def _read_determiner(self, token: Token, draft: Draft) -> None:
        referent, kind = draft.referent, token.kind
        if draft.has_head and kind != "other":
            is_restated = kind == "definite" and self._peek(-2) in ("comma", "link")  # "the bowl, the red one"
            if is_restated or (kind == "definite" and self._peek(-2) in ("word", "side") and self._restates(draft)):
                draft.restated.append(self._noun_phrase("landmark"))
            elif kind == "definite" and "pointing" not in token.marks and self._names_something_else(draft):
                before = self._tokens[self._position - 2]
                self._noun_phrase("landmark")
                self.unread.append(self._said_since(before))
            else:
                draft.add_word(token)
        elif kind == "possessive":  # which may begin a taught phrase, as in "my white mug"
            draft.words.append(token)
            draft.is_definite = True
        elif kind == "definite":
            draft.is_definite = True
            if not self._peek():  # "pick that up"
                referent.is_named = referent.refers_back = True
        elif kind == "indefinite":
            referent.number, draft.is_singular = "any", "plural" not in token.marks
            if "kept" in token.marks:
                draft.words.append(token)
        elif kind == "every":
            referent.number, referent.is_named = "all", self._peek() in ("", "except", "but")
        elif kind == "count":
            is_exact = draft.is_definite or "exact" in token.marks or referent.number == "all"
            referent.number, referent.count = "all" if is_exact else "any", token.number
            if token.text.isdigit() and not self._one_follows() and not self._is_several(self._plain_words()):
                # "The 3 ring binder" is one binder.
                referent.number, referent.count = "one" if draft.is_definite else "any", None
                draft.add_word(replace(token, kind="word"))
        elif kind == "other":
            referent.is_other = True

    def _restates(self, draft: Draft) -> bool:
        """As "the red one" does in "the mug the red one", which was said with no comma."""
        return len(draft.naming) == 1 and not draft.in_detail and self._one_follows()

    def _names_something_else(self, draft: Draft) -> bool:
        """As "the pens" does in "the mug holding the pens". It is tied to the object in some way that is not known."""
        before = self._tokens[self._position - 2]
        nearby = self._kinds[: self._position] if draft.is_definite else self._kinds
        is_described = draft.in_detail or self.describes or "link" in nearby
        return not is_described and "of" not in before.marks and before.kind in ("word", "among", "definite")

    def _read_pronoun(self, token: Token, draft: Draft) -> None:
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

    def _read_place(self, token: Token, draft: Draft) -> None:
        if token.kind == "ordinal":
            draft.ordinal = token
        elif self._is_part_of_description(token, draft):
            draft.in_detail = True
            draft.add_word(token)
        elif token.kind in ("relation", "weak_relation"):
            draft.is_past_noun = draft.has_head
            self._read_relation(token, draft)
        elif token.kind == "side" and "preposition" in token.marks and draft.has_head and self._names_a_landmark():
            self._read_landmark_on_a_side(token, draft)
        else:
            draft.is_past_noun |= bool(draft.naming) and " " in token.text
            # "The last from the left" is the rightmost, and "the last on the left" the leftmost.
            from_the_end = token.kind == "origin" and draft.ordinal is not None and "last" in draft.ordinal.marks
            is_reversed = "reversed" in token.marks or from_the_end
            way = OPPOSITES.get(token.way, token.way) if is_reversed else token.way or "near"
            is_counted = draft.ordinal is not None
            term = Term("extreme" if is_counted or token.kind == "extreme" else "side", way, token.text)
            term.is_speakers = token.is_speakers
            draft.count_along(term)
            draft.referent.terms.append(term)
            if way == "near" and token.kind == "extreme" and draft.has_head and self._peek() == "definite":
                self._add_landmarks(term, token)  # "the mug nearest the bowl"

    def _names_a_landmark(self) -> bool:
        return self._peek() == "one" or bool(self._kind_words(self._plain_words()))

    def _read_landmark_on_a_side(self, token: Token, draft: Draft) -> None:
        """In "the mug on the left box", it is the box that is on the left."""
        draft.is_past_noun = True
        if not token.relation:
            self._noun_phrase("landmark")
            self.unread.append(self._said_since(token))
            return
        draft.referent.terms.append(term := Term("relation", token.relation, token.text))
        self._add_landmarks(term, token)
        for landmark in term.landmarks:
            landmark.terms.append(Term("side", token.way, token.text, token.is_speakers))

    def _is_part_of_description(self, token: Token, draft: Draft) -> bool:
        """As in "with a label on the front", "with a stem on top of it" and "something to put on the stove"."""
        in_detail = self._in_detail(draft)
        if token.kind == "weak_relation":
            return in_detail or (self._peek() == "indefinite" and not draft.is_definite and token.way == "on")
        if token.kind == "relation":
            return in_detail and token.way in ("top", "on", "under", "middle")
        return in_detail and token.way not in ("left", "right", "near", "far", "")

    def _kind_words(self, words: list[Token]) -> list[Token]:
        return [word for word in words if not self._is_colour(word)]

    def _in_detail(self, draft: Draft) -> bool:
        return draft.in_detail or (self.describes and draft.role == "target")

    def _read_relation(self, token: Token, draft: Draft) -> None:
        way = "on" if token.way == "top" and token.kind == "relation" else token.way  # "on top of"
        term = Term("relation", way, token.text, token.is_speakers)
        self._add_landmarks(term, token, "first_landmark" if way == "between" else "landmark")
        if way == "between" and self._peek() == "and" and self._peek(1) not in PLACES:
            self._take()
            self._add_landmarks(term, token)
        if term.landmarks:
            draft.referent.terms.append(term)
        while (
            way != "between" and self._peek() == "and" and self._peek(1) in ("indefinite", "other")
        ):  # "by a mug and a bowl"
            draft.referent.terms.append(further := Term("relation", way, token.text, token.is_speakers))
            self._add_landmarks(further, self._take())

    def _add_landmarks(self, term: Term, first: Token, role: Role = "landmark") -> None:
        landmark = self._noun_phrase(role)
        if landmark.is_named:
            term.landmarks.append(landmark)
            term.said = self._said_since(first)
        else:
            self.unread.append(self._said_since(first))

    def _read_anchor(self, token: Token, draft: Draft) -> None:
        extremes = [term for term in draft.referent.terms if term.kind == "extreme" and not term.landmarks]
        distances = [term for term in extremes if term.way in ("near", "far")]
        names_person = "person" in token.marks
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
            draft.count_along(term)
        elif distances or (draft.ordinal and "source" in token.marks):  # "the second from the bowl"
            if not distances:
                draft.referent.terms.append(term := Term("extreme", "near", ""))
                draft.count_along(term)
            term = distances[-1] if distances else draft.referent.terms[-1]
            said = term.said
            self._add_landmarks(term, token)
            term.said = f"{said.strip()} {term.said}"
        elif "destination" in token.marks and not draft.in_detail:
            self._noun_phrase("landmark")
        elif draft.is_definite and not (names_person or self._in_detail(draft) or "link" in self._kinds):
            self._pass_over(token)  # "the mug from the box"
        elif not names_person:
            draft.in_detail = True
            draft.add_word(token)

    def _read_exclusions(self, token: Token, draft: Draft) -> None:
        draft.is_past_noun = draft.has_head
        while True:
            excluded = self._noun_phrase("exclusion")
            if excluded.is_named or excluded.terms or excluded.words:
                draft.referent.excluded.append(excluded)
            is_list = token.kind != "not" or self._peek() == "and"
            if self._peek() == "comma" and not draft.has_head:  # "instead of the mug, the bowl"
                is_list &= bool({"and", "or"} & set(self._coming()))
            lists_another = self._lists_another() or (
                self._peek(1) == "word" and self._lists_bare_nouns(token, excluded)
            )
            goes_on = self._peek() == "or" or (is_list and self._peek() in ("and", "comma") and lists_another)
            if not goes_on:
                return
            self._take()

    def _means_except(self, draft: Draft) -> bool:
        """As "but" does in "all the mugs but the red one"."""
        is_several = draft.referent.number == "all" or (draft.referent.number == "any" and not draft.is_singular)
        is_bare = not draft.words and not draft.referent.terms  # "anything but red"
        if draft.referent.excluded:
            return False
        if self._peek() == "definite" and self._one_follows(1) and "link" not in self._coming():
            return True  # "a mug but the red one"
        return is_several and (is_bare or self._peek() in DETERMINERS)

    def _lists_bare_nouns(self, first: Token, excluded: Referent) -> bool:
        """As in "except the knife, fork and spoon". "Not red and round" rules out only the red."""
        return first.kind != "not" or bool(excluded.noun and not excluded.colours and self._peek(-3) == "definite")

    def _lists_another(self) -> bool:
        return self._peek(1) in (*DETERMINERS, "or") or (self._peek(1) == "and" and self._peek(2) in DETERMINERS)

    def _picks_from_group(self, draft: Draft) -> bool:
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
