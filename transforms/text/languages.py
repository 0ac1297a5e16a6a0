"""What each language contributes: stemming, stop words and negation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import regex
import snowballstemmer
import stop_words

# Snowball's name for each language that it can stem, by ISO 639-1 code.
STEMMERS = {
    "ar": "arabic",
    "ca": "catalan",
    "cs": "czech",
    "da": "danish",
    "de": "german",
    "el": "greek",
    "en": "english",
    "eo": "esperanto",
    "es": "spanish",
    "et": "estonian",
    "eu": "basque",
    "fa": "persian",
    "fi": "finnish",
    "fr": "french",
    "ga": "irish",
    "hi": "hindi",
    "hu": "hungarian",
    "hy": "armenian",
    "id": "indonesian",
    "it": "italian",
    "lt": "lithuanian",
    "nb": "norwegian",
    "ne": "nepali",
    "nl": "dutch",
    "no": "norwegian",
    "pl": "polish",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sr": "serbian",
    "st": "sesotho",
    "sv": "swedish",
    "ta": "tamil",
    "tr": "turkish",
    "uk": "ukrainian",
    "yi": "yiddish",
}

# English words that say nothing of how a thing looks, however often they are said of it.
NOT_VISUAL = frozenset(
    """also appear appears around called could either eat eaten get gets image item kind know like likely look looking
    looks lot made make makes many may maybe might much must object objects often one people perhaps person photo
    picture possibly probably really seem seems shown something sort thing things think type use used uses using
    usually well would human humans""".split()
)
# Other spellings of English words, by stem. Each is learnt as one word with the usual spelling.
VARIANTS = {
    "gray": "grey",
    "grayish": "greyish",
    "color": "colour",
    "multicolor": "multicolour",
    "center": "centr",
    "fiber": "fibr",
    "aluminum": "aluminium",
    "donut": "doughnut",
    "yoghurt": "yogurt",
    "chilli": "chili",
    "tyre": "tire",
    "disk": "disc",
}

# English function words, as the paper's authors removed them: NLTK's list, less "can".
# General lists are no substitute, since they hold "small", "round", "top" and "thin".
ENGLISH = frozenset(
    """a about above after again against ain all am an and any are aren as at be because been before being below
    between both but by couldn d did didn do does doesn doing don down during each few for from further had
    hadn has hasn have haven having he her here hers herself him himself his how i if in into is isn it its
    itself just ll m ma me mightn more most mustn my myself needn no nor not now o of off on once only or
    other our ours ourselves out over own re s same shan she should shouldn so some such t than that the
    their theirs them themselves then there these they this those through to too under until up ve very was
    wasn we were weren what when where which while who whom why will with won wouldn y you your yours
    yourself yourselves""".split()
)

# In an alphabet, a word this short that is on a stop list is grammar. Vietnamese is the exception: every word is short.
LONGEST_GRAMMAR_WORD = 3


class NegationWords(NamedTuple):
    """Each is a list of words with spaces between them."""

    before: str = ""  # these negate the next word
    after: str = ""  # these negate the previous word
    alternatives: str = ""  # these carry a negation on to another word, as "or" does in "not red or blue"


NEGATION = {
    "en": NegationWords(before="not no never without non neither nor except isnt", alternatives="or"),
    "ar": NegationWords(before="ليس ليست غير بدون", alternatives="أو"),
    "bg": NegationWords(before="не без", alternatives="или"),
    "ca": NegationWords(before="no sense ni", alternatives="o"),
    "cs": NegationWords(before="ne není bez ani", alternatives="nebo"),
    "da": NegationWords(before="ikke ingen uden", alternatives="eller"),
    "de": NegationWords(before="nicht kein keine keinen keinem keiner ohne", alternatives="oder"),
    "el": NegationWords(before="δεν όχι χωρίς ούτε", alternatives="ή"),
    "es": NegationWords(before="no sin ni", alternatives="o u"),
    "et": NegationWords(before="ei mitte ilma", alternatives="või"),
    "fa": NegationWords(before="بدون", after="نیست"),
    "fi": NegationWords(before="ei ilman eikä", alternatives="tai"),
    "fr": NegationWords(before="pas non sans ni", alternatives="ou"),
    "he": NegationWords(before="לא שלא בלי ללא שאינו שאינה", alternatives="או"),
    "hi": NegationWords(after="नहीं"),
    "hr": NegationWords(before="ne nije bez", alternatives="ili"),
    "hu": NegationWords(before="nem", after="nélkül nélküli", alternatives="vagy"),
    "id": NegationWords(before="tidak bukan tanpa", alternatives="atau"),
    "it": NegationWords(before="non senza né", alternatives="o"),
    "lt": NegationWords(before="ne nėra be", alternatives="arba"),
    "nb": NegationWords(before="ikke ingen uten", alternatives="eller"),
    "nl": NegationWords(before="niet geen zonder", alternatives="of"),
    "pl": NegationWords(before="nie bez ani", alternatives="lub"),
    "pt": NegationWords(before="não sem nem", alternatives="ou"),
    "ro": NegationWords(before="nu fără nici", alternatives="sau"),
    "ru": NegationWords(before="не нет без ни", alternatives="или"),
    "sk": NegationWords(before="nie bez ani", alternatives="alebo"),
    "sr": NegationWords(before="ne nije bez не није без", alternatives="ili или"),
    "sv": NegationWords(before="inte ingen utan", alternatives="eller"),
    "tr": NegationWords(after="değil olmayan"),
    "uk": NegationWords(before="не без ні", alternatives="або"),
    "vi": NegationWords(before="không", alternatives="hoặc"),
}

# What keyboards, word processors and transcripts put for an apostrophe: quotes, accents, primes and modifier letters.
_APOSTROPHE = regex.compile(
    "[`\u00b4\u02b9\u02bb-\u02bf\u02c8\u02ca\u02cb\u0384\u055a\u05f3\u1fbd\u1fbf\u1fef\u1ffd"
    "\u2018\u2019\u201b\u2032\u2035\u275b\u275c\ua78c\uff07\uff40]"
)
# Without an apostrophe the verbs must be listed, since "plant" and "front" end alike.
_CONTRACTED = regex.compile(
    r"\b(?:\w*n't|cannot|"
    r"(?:ai|are|ca|could|did|do|does|had|has|have|is|might|must|need|sha|should|was|were|wo|would)nt)\b"
)


def plain_apostrophes(text: str) -> str:
    return _APOSTROPHE.sub("'", text)


def expand_contractions(text: str) -> str:
    """Lower-case English with "not" for each negative contraction, whichever apostrophe it has, or none."""
    return _CONTRACTED.sub("not", plain_apostrophes(text))


def contraction_spans(text: str) -> list[range]:
    """Where the negative contractions are in lower-case English."""
    return [range(*found.span()) for found in _CONTRACTED.finditer(plain_apostrophes(text))]


@dataclass(frozen=True)
class Language:
    """The rules by which one language's tokens become words."""

    stem: Callable[[str], str]
    stop: frozenset[str]  # never learnt
    doubtful: frozenset[str]  # on a general stop list, so learnt only if they tell objects apart
    not_visual: frozenset[str]  # learnt, since they help to pick an object, but never listed as its words
    negations: frozenset[str]  # these three are as in NegationWords
    negations_after: frozenset[str]
    alternatives: frozenset[str]


@cache
def language(code: str) -> Language:
    """The rules for an ISO 639-1 code. A language that has no stemmer or no list here goes without."""
    if code == "no":
        code = "nb"  # the lists know Norwegian as Bokmål
    if code == "en":
        stop = ENGLISH | {"please"}
        doubtful: frozenset[str] = frozenset()
    else:
        listed = frozenset(stop_words.safe_get_stop_words(code))
        stop = frozenset(word for word in listed if _is_grammar(word, code))
        doubtful = listed - stop
    negation = NEGATION.get(code, NegationWords())
    return Language(
        stem=_stemmer(code),
        stop=stop,
        doubtful=doubtful,
        not_visual=NOT_VISUAL if code == "en" else doubtful,
        negations=frozenset(negation.before.split()),
        negations_after=frozenset(negation.after.split()),
        alternatives=frozenset(negation.alternatives.split()),
    )


def _is_grammar(listed_word: str, code: str) -> bool:
    in_alphabet = listed_word.islower()  # other scripts have no letter case
    return in_alphabet and len(listed_word) <= LONGEST_GRAMMAR_WORD and code != "vi"


def _stemmer(code: str) -> Callable[[str], str]:
    @lru_cache(100_000)
    def stem(word: str) -> str:
        if code not in STEMMERS:
            return word
        stemmer = snowballstemmer.stemmer(STEMMERS[code])  # it keeps state, so threads cannot share one
        stemmed = stemmer.stemWord(word) or word
        return VARIANTS.get(stemmed, stemmed) if code == "en" else stemmed

    return stem
