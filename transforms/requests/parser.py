"""A whole request: its clauses, which of them asks, and what "it" and "the red one" refer to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.requests.grammar import JOINERS, VERBS, Grammar, Token, grammar_of
from wordsight.transforms.requests.noun_phrases import Clause
from wordsight.transforms.requests.refused import refused_in
from wordsight.transforms.requests.tree import Referent, Request

LONGEST_REQUEST = 1000  # characters

# Gives the positions of taught phrases in a text, less any that is only a part of one of the given expressions.
FindTaught = Callable[[str, list[range]], list[range]]


@dataclass
class _Sentence:
    mood: str = "state"  # or "ask", "mention", "forbid", "cancel" or "aside"
    corrects: bool = False
    tokens: list[Token] = field(default_factory=list)


def parse(text: str, language: str = "en", find_taught: FindTaught | None = None) -> Request:
    """`text` is in lower case."""
    if len(text) > LONGEST_REQUEST:
        raise WordsightError(f"the request has {len(text):,} characters; the limit is {LONGEST_REQUEST:,}")
    grammar = grammar_of(language)
    if grammar is None:
        return Request([Referent(words=text, is_named=True)] if text.strip() else [], unread=refused_in(text, language))
    tokens = grammar.tokens(text)
    if find_taught and (taught := find_taught(text, [token.span for token in tokens if token.kind != "word"])):
        tokens = grammar.tokens(text, taught)
    discourse = _Discourse(text, grammar)
    for sentence in _sentences(tokens):
        discourse.hear(sentence)
    request = discourse.request()
    if any(token.kind == "view" and token.is_speakers for token in tokens):
        for referent in _all_referents(request.targets):
            for term in referent.terms:
                term.is_speakers = True
    return request


def _sentences(tokens: list[Token]) -> Iterator[_Sentence]:
    """A sentence ends at a full stop, and before a verb."""
    sentences = [_Sentence()]
    for token in tokens:
        current = sentences[-1]
        if token.kind in ("polite", "view") or (token.kind in JOINERS and not current.tokens):
            continue
        if token.kind in ("stop", "aside", *VERBS) and current.tokens:
            sentences.append(current := _Sentence())
        if token.kind in ("correct", "instead"):
            current.corrects = True
        elif token.kind == "cancel":
            current.mood = "cancel"
            sentences.append(_Sentence(corrects=True))
        elif token.kind == "spurn":
            sentences[-1:] = [*_split_before_spurning(current), _Sentence()]
        elif token.kind in ("aside", *VERBS):
            current.mood = "forbid" if current.mood == "forbid" else token.kind
        elif token.kind != "stop":
            current.tokens.append(token)
    for sentence in sentences:
        while sentence.tokens and sentence.tokens[-1].kind in JOINERS:
            sentence.tokens.pop()
        if sentence.mood == "cancel" or (sentence.tokens and sentence.mood != "aside"):
            yield from _split_after_forbidding(sentence)


def _split_before_spurning(sentence: _Sentence) -> list[_Sentence]:
    """In "Get a mug, the red one is off limits", only what follows the pause is forbidden."""
    pauses = [index for index, token in enumerate(sentence.tokens) if token.kind in ("comma", "but")]
    if not pauses:
        return [replace(sentence, mood="forbid")]
    before, spurned = sentence.tokens[: pauses[-1]], sentence.tokens[pauses[-1] + 1 :]
    return [replace(sentence, tokens=before), _Sentence("forbid", tokens=spurned)]


def _split_after_forbidding(sentence: _Sentence) -> list[_Sentence]:
    """ "I don't want the mug, the bowl please" asks for the bowl. A list with "and" or "or" forbids all of it."""
    kinds = [token.kind for token in sentence.tokens]
    pause = next((index for index, kind in enumerate(kinds) if kind in ("comma", "but")), None)
    if sentence.mood != "forbid" or pause is None:
        return [sentence]
    goes_on_listing = kinds[pause] == "comma" and kinds[pause:].count("comma") > 1 and "one" not in kinds[pause:]
    if goes_on_listing or {"and", "or"} & set(kinds[pause:]):
        return [sentence]
    return [replace(sentence, tokens=sentence.tokens[:pause]), _Sentence(tokens=sentence.tokens[pause + 1 :])]


class _Discourse:
    """What has been said so far."""

    def __init__(self, text: str, grammar: Grammar) -> None:
        self._text, self._grammar = text, grammar
        self._asked = Request([])
        self._is_firm = False  # whether a verb has asked for the targets, which were otherwise only spoken of
        self._is_describing = False
        self._forbidden: list[Referent] = []
        self._setting = Referent()  # places and exclusions that came before any object, as in "on your left, take"

    def hear(self, sentence: _Sentence) -> None:
        if sentence.mood == "cancel":
            self._asked.targets = []
            return
        if self._is_describing and sentence.mood == "mention":  # "This is a mug. There is a logo on it."
            sentence = replace(sentence, mood="state")
        clause = Clause(sentence.tokens, self._text, self._grammar, self._is_describing and sentence.mood == "state")
        self._is_describing = clause.describes and not self._is_firm
        heard, asked = clause.referents(), self._asked
        first, previous = heard[0], asked.targets[-1] if asked.targets else None
        self._fill_in_landmarks(first, _last_landmark(previous) if previous and sentence.corrects else previous)
        if sentence.mood == "forbid":
            self._forbid(heard, sentence)
        elif not first.is_named and not (previous and sentence.corrects and (first.terms or first.count)):
            (previous or self._setting).absorb(first)
        elif previous and sentence.corrects:
            asked.targets[-1:] = [_corrected(previous, first), *heard[1:]]
        elif previous and sentence.mood == "state" and self._is_firm and _remarks_on_one(sentence, previous):
            asked.unread.append(self._text[sentence.tokens[0].span.start : sentence.tokens[-1].span.stop])
        elif previous and sentence.mood == "state":
            previous.absorb(first)
        elif previous and self._is_firm and sentence.mood == "mention":
            pass  # "Take the mug. There is a cloth under the sink."
        elif previous and _speaks_again_of(first, previous):
            asked.targets[-1] = _narrowed(previous, first)
        else:
            asked.targets = [*asked.targets, *heard] if self._is_firm else heard
            asked.wants_each = clause.wants_each
        self._is_firm |= sentence.mood == "ask"
        asked.unread += clause.unread

    def _forbid(self, heard: list[Referent], sentence: _Sentence) -> None:
        """In "See the knife? Don't touch it", the knife is forbidden."""
        targets = self._asked.targets
        if targets and _is_only_a_pronoun(heard[0]) and (sentence.corrects or not self._is_firm):
            heard = [targets.pop(), *heard[1:]]
        self._forbidden += heard
        self._asked.targets = [target for target in targets if target not in heard]

    def _fill_in_landmarks(self, referent: Referent, previous: Referent | None) -> None:
        """In "Find the bowl. Take the mug behind it", the landmark is the bowl."""
        for term in referent.terms:
            for index, landmark in enumerate(term.landmarks):
                if landmark.refers_back and not (landmark.words or landmark.terms or landmark.is_other):
                    if previous:
                        term.landmarks[index] = replace(previous, terms=list(previous.terms))
                    else:
                        self._asked.unread.append(term.said)

    def request(self) -> Request:
        for target in self._asked.targets:
            target.absorb(self._setting)
            target.excluded += self._forbidden
            # Nobody can see what "that one" points at, which matters only if nothing else says what is wanted.
            pointed_at = [each for each in target.excluded if _is_only_a_pronoun(each)]
            target.excluded = [each for each in target.excluded if each not in pointed_at]
            if pointed_at and not (target.words or target.terms):
                self._asked.unread.append("that one")
            # In "not the yellow bowl, the other one", the other one is a bowl too.
            for excluded in target.excluded:
                if target.refers_back and not target.words and (excluded.terms or excluded.words != excluded.noun):
                    target.words = target.noun = excluded.noun
        return self._asked


def _last_landmark(referent: Referent) -> Referent:
    """In "behind the plate, no, in front of it", "it" is the plate. With no landmark, it is the referent."""
    landmarks = [landmark for term in referent.terms for landmark in term.landmarks]
    return landmarks[-1] if landmarks else referent


def _is_only_a_pronoun(referent: Referent) -> bool:
    return referent.refers_back and not (referent.words or referent.terms)


def _remarks_on_one(sentence: _Sentence, previous: Referent) -> bool:
    """After "Get a mug", "The red one is dirty" warns against it and "The red one is clean" recommends it."""
    kinds = [token.kind for token in sentence.tokens]
    if kinds[0] != "definite" or "link" not in kinds:
        return False
    subject = sentence.tokens[1 : kinds.index("link")]
    is_of_that_kind = any(token.kind in ("one", "ones") or token.text == previous.noun for token in subject)
    return is_of_that_kind and any(token.kind != "one" and token.text not in previous.words for token in subject)


def _speaks_again_of(new: Referent, previous: Referent) -> bool:
    is_placed_by_it = any(landmark.words == previous.words for term in new.terms for landmark in term.landmarks)
    if is_placed_by_it and new.words not in ("", previous.words):
        return False
    return new.refers_back or (new.noun == previous.noun and set(new.colours) <= set(previous.colours or new.colours))


def _narrowed(previous: Referent, new: Referent) -> Referent:
    """ "There are three mugs. Take the middle one" picks among them. "Find the mug and take it" adds to it."""
    if any(landmark.words == previous.words for term in new.terms for landmark in term.landmarks):
        return _with_noun(new, previous) if new.words else replace(new, words=previous.words, noun=previous.noun)
    if (previous.number == "all" or previous.count) and new.number != "all":
        return replace(new, among=new.among or previous)
    previous.absorb(new)
    if new.number == "one" and previous.number == "any" and (new.terms or not new.refers_back):
        previous.number = "one"
    return previous


def _corrected(previous: Referent, new: Referent) -> Referent:
    """ "The blue mug, no, the red one" keeps the noun. "The mug on the left, no, on the right" keeps the words too."""
    if new.is_named and not new.refers_back:
        return new
    if not new.words:
        kept = replace(previous, terms=new.terms or previous.terms, excluded=previous.excluded + new.excluded)
        if new.count:
            kept = replace(kept, number=new.number, count=new.count)
        return replace(_with_noun(new, previous), excluded=[previous]) if new.is_other else kept
    return replace(
        _with_noun(new, previous), terms=new.terms or previous.terms, excluded=previous.excluded + new.excluded
    )


def _with_noun(new: Referent, previous: Referent) -> Referent:
    return new if new.noun else replace(new, words=f"{new.words} {previous.noun}".strip(), noun=previous.noun)


def _all_referents(referents: list[Referent]) -> Iterator[Referent]:
    for referent in referents:
        yield referent
        landmarks = [landmark for term in referent.terms for landmark in term.landmarks]
        yield from _all_referents([*landmarks, *referent.excluded, *([referent.among] if referent.among else [])])
