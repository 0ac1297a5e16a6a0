"""From text to words."""

import string
import unicodedata
from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

import regex

from wordsight.schemas.spec import ModelSpec
from wordsight.transforms.text.languages import ENGLISH, contraction_spans, expand_contractions, language
from wordsight.transforms.text.taught import TaughtPhrases, spelling_key

_TOKEN = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}\u200c\u200d]*|[.,;:!?।。，、]")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
# "Hand me" asks for something; it does not describe a hand towel.
_REQUEST = regex.compile(
    r"\b(?:(?:can|could|would) you|(?:hand|give|bring|get|pass|show|find|fetch) (?:me|us)|pick up)\b"
)
_PAPER_PUNCTUATION = str.maketrans("-", " ", string.punctuation.replace("-", ""))


class Word(NamedTuple):
    stem: str
    spelling: str
    negated: bool = False
    taught: bool = False  # if so, both the stem and the spelling are the phrase as it was taught


def paper_words(text: str) -> list[str]:
    """The authors' tokenisation."""
    return [word for word in PaperTokeniser().split(text) if word not in ENGLISH]


@dataclass(frozen=True)
class Tokeniser:
    language: str = "en"

    def fold(self, text: str) -> str:
        """In lower case, with accents composed."""
        text = unicodedata.normalize("NFC", text)
        if self.language in ("tr", "az"):
            text = text.replace("İ", "i").replace("I", "ı")
        return text.lower()

    def split(self, text: str) -> list[str]:
        """Every token in lower case, stop words and the ends of clauses included."""
        text = self.fold(text)
        if self.language == "en":
            text = _REQUEST.sub(" ", expand_contractions(text))
        return _TOKEN.findall(text)

    def stem(self, token: str) -> str:
        return language(self.language).stem(token)

    def phrase_key(self, phrase: str) -> tuple[str, ...]:
        """What two spellings of one taught word share. Case and punctuation do not count, but endings do."""
        return spelling_key(self.fold(phrase))

    def phrase_stem(self, phrase: str) -> str:
        """A taught phrase's entry in the `stem` column, in which no word is a stop word."""
        return " ".join(self.stem(token) for token in self.split(phrase) if token[0].isalnum())

    def description(self, text: str) -> list[Word]:
        """The words that a description asserts."""
        return [word for word in self.words(text) if not word.negated]

    def words(self, text: str, known: Container[str] = (), taught: TaughtPhrases | None = None) -> list[Word]:
        """Words in order, less stop words. A taught phrase is one word, whatever it holds."""
        rules = language(self.language)
        words: list[Word] = []
        negating, whole, after_word = False, False, False
        for token in self._split_round(text, taught) if taught else self.split(text):
            count = len(words)
            if isinstance(token, Word):
                words.append(token._replace(negated=negating))
                negating = False
            elif not token[0].isalnum():
                negating = False
            elif token in rules.negations:
                # "An apple that is not dark green" denies both words, and "a large not green apple" only one.
                negating, whole = True, bool(words) and not (after_word and token in ("not", "non"))
            elif token in rules.negations_after:
                words[-1:] = [word._replace(negated=True) for word in words[-1:]]
            elif token in rules.alternatives:
                negating = bool(words) and words[-1].negated
            elif token in rules.stop:
                negating &= not after_word
            else:
                words += [Word(self.stem(piece), piece, negating) for piece in _pieces(token)]
                negating &= whole or (token in rules.doubtful and self.stem(token) not in known)
            after_word = len(words) > count
        return words

    def _split_round(self, text: str, taught: TaughtPhrases) -> list[str | Word]:
        """As `split`, but taught phrases are found first, since it would drop or change parts of them."""
        text = self.fold(text)
        idioms = []
        if self.language == "en":
            idioms = [range(*found.span()) for found in _REQUEST.finditer(text)] + contraction_spans(text)
        tokens: list[str | Word] = []
        position = 0
        for mention in taught.mentions(text, idioms):
            tokens += [*self.split(text[position : mention.start]), Word(mention.phrase, mention.phrase, taught=True)]
            position = mention.end
        return [*tokens, *self.split(text[position:])]


class PaperTokeniser(Tokeniser):
    """The paper's: ASCII punctuation is deleted, nothing is stemmed, and a description's negations are ignored."""

    def split(self, text: str) -> list[str]:
        return text.lower().translate(_PAPER_PUNCTUATION).split()

    def stem(self, token: str) -> str:
        return token

    def description(self, text: str) -> list[Word]:
        return [Word(word, word) for word in paper_words(text)]


# Each recipe's. They stand here so that a loaded model need not import the training code.
TOKENISERS = {"shares": Tokeniser, "paper": PaperTokeniser}


def tokeniser_of(spec: ModelSpec) -> Tokeniser:
    return TOKENISERS[spec.recipe](spec.language)


def _pieces(token: str) -> list[str]:
    """A script without spaces may run many words together, so its pairs of characters count as words too."""
    if token.isascii() or not _UNSPACED.match(token):
        return [token]
    characters = regex.findall(r"\X", token)
    return [token] + [a + b for a, b in zip(characters, characters[1:], strict=False) if len(characters) > 2]
