"""From text to words."""

import string
import unicodedata
from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import regex

from wordsight.schemas.spec import ModelSpec
from wordsight.transforms.text.languages import ENGLISH, contraction_spans, expand_contractions, language
from wordsight.transforms.text.negation import Negation
from wordsight.transforms.text.taught import Mention, TaughtPhrases, spelling_key

# A run of letters and digits, or a mark that ends a clause.
_TOKEN = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}\u200c\u200d]*|[.,;:!?।。，、]")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
# "Hand me" asks for something; it does not describe a hand towel.
_REQUEST = regex.compile(
    r"\b(?:(?:can|could|would) you|(?:hand|give|bring|get|pass|show|find|fetch) (?:me|us)|pick up)\b"
)
# A hyphen becomes a space, and other ASCII punctuation is deleted.
_PAPER_PUNCTUATION = str.maketrans("-", " ", string.punctuation.replace("-", ""))


class Word(NamedTuple):
    """A word as it was found in a text. Its stem names its classifier."""

    stem: str
    spelling: str
    negated: bool = False
    taught: bool = False  # if so, both the stem and the spelling are the phrase as it was taught


def paper_words(text: str) -> list[str]:
    """The authors' tokenisation."""
    return [word for word in PaperTokeniser().split(text) if word not in ENGLISH]


@dataclass(frozen=True)
class Tokeniser:
    """Splits text into tokens, which are words and punctuation as written, and makes stemmed Words of them."""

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
        return " ".join(self.stem(token) for token in self.split(phrase) if not _is_punctuation(token))

    def description(self, text: str) -> list[Word]:
        """The words that a description asserts."""
        return [word for word in self.words(text) if not word.negated]

    def asserted_text(self, text: str, taught: TaughtPhrases | None = None) -> str:
        """A phrase for a text encoder, which reads lower case, and would take "not red" to mean red."""
        words = self.words(text, taught=taught)
        if any(word.negated for word in words):
            return " ".join(word.spelling for word in words if not word.negated)
        folded = self.fold(text)
        return " ".join((_REQUEST.sub(" ", folded) if self.language == "en" else folded).split())

    def words(self, text: str, known: Container[str] = (), taught: TaughtPhrases | None = None) -> list[Word]:
        """Words in order, less stop words, each marked if it is negated.

        `known` holds the stems that have classifiers. A taught phrase is one word, whatever it holds.
        """
        rules = language(self.language)
        tokens = self._split_round_taught(text, taught) if taught else self.split(text)
        words: list[Word] = []
        negation = Negation()
        follows_word = False  # whether the previous token gave a word
        for token in tokens:
            count_before = len(words)
            if isinstance(token, Mention):
                words.append(Word(token.phrase, token.phrase, negation.is_active, taught=True))
                if not negation.is_active:
                    words += [Word(self.stem(inserted), inserted) for inserted in token.inserted]
                negation.end()
            elif _is_punctuation(token):
                negation.end()
            elif token in rules.negations:
                negation.begin(token, opens_sentence=not words, follows_word=follows_word)
            elif token in rules.negations_after:
                if words:
                    words[-1] = words[-1]._replace(negated=True)
            elif token in rules.alternatives:
                if words and words[-1].negated:
                    negation.resume()
                else:
                    negation.end()
            elif token in rules.stop:
                # In "not a ball on a box", the negation passes over "a" and ends at "on".
                if follows_word:
                    negation.end()
            else:
                words += [Word(self.stem(piece), piece, negation.is_active) for piece in _pieces(token)]
                is_probably_grammar = token in rules.doubtful and self.stem(token) not in known
                if not is_probably_grammar:
                    negation.pass_word()
            follows_word = len(words) > count_before
        return words

    def _is_content(self, token: str) -> bool:
        rules = language(self.language)
        return token.isalpha() and token not in rules.stop and token not in rules.negations

    def _split_round_taught(self, text: str, taught: TaughtPhrases) -> list[str | Mention]:
        """As `split`, but taught phrases are found first, since it would drop or change parts of them."""
        text = self.fold(text)
        idioms = []
        if self.language == "en":
            idioms = [range(*found.span()) for found in _REQUEST.finditer(text)] + contraction_spans(text)
        tokens: list[str | Mention] = []
        position = 0
        for mention in taught.mentions(text, idioms, self._is_content):
            tokens += self.split(text[position : mention.start])
            tokens.append(mention)
            position = mention.end
        tokens += self.split(text[position:])
        return tokens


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


def _is_punctuation(token: str) -> bool:
    return not token[0].isalnum()


def _pieces(token: str) -> list[str]:
    """A script without spaces may run many words together, so its pairs of characters count as words too."""
    if token.isascii() or not _UNSPACED.match(token):
        return [token]
    characters = regex.findall(r"\X", token)
    if len(characters) <= 2:
        return [token]
    return [token] + [first + second for first, second in pairwise(characters)]
