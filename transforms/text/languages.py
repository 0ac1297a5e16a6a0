"""What each language contributes: stemming, stop words and negation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import regex
import snowballstemmer
import stop_words

STEMMERS = dict(
    pair.split(":")
    for pair in """ar:arabic ca:catalan cs:czech da:danish de:german el:greek en:english eo:esperanto es:spanish
    et:estonian eu:basque fa:persian fi:finnish fr:french ga:irish hi:hindi hu:hungarian hy:armenian id:indonesian
    it:italian lt:lithuanian nb:norwegian ne:nepali nl:dutch no:norwegian pl:polish pt:portuguese
    ro:romanian ru:russian sr:serbian st:sesotho sv:swedish ta:tamil tr:turkish uk:ukrainian yi:yiddish""".split()
)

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

# Words that negate the next word, and the words that carry a negation on to another.
NEGATION = {
    "en": ("not no never without non neither nor except isnt", "or"),
    "ca": ("no sense ni", "o"),
    "cs": ("ne není bez ani", "nebo"),
    "da": ("ikke ingen uden", "eller"),
    "de": ("nicht kein keine keinen keinem keiner ohne", "oder"),
    "es": ("no sin ni", "o u"),
    "fi": ("ei ilman eikä", "tai"),
    "fr": ("pas non sans ni", "ou"),
    "id": ("tidak bukan tanpa", "atau"),
    "it": ("non senza né", "o"),
    "nb": ("ikke ingen uten", "eller"),
    "nl": ("niet geen zonder", "of"),
    "pl": ("nie bez ani", "lub"),
    "pt": ("não sem nem", "ou"),
    "ro": ("nu fără nici", "sau"),
    "ru": ("не нет без ни", "или"),
    "sv": ("inte ingen utan", "eller"),
    "uk": ("не без ні", "або"),
    "vi": ("không", "hoặc"),
}
# Words that negate the word before them.
NEGATION_AFTER = {"hi": "नहीं", "tr": "değil olmayan"}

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


def expand_contractions(text: str) -> str:
    """Lower-case English with "not" for each negative contraction, whichever apostrophe it has, or none."""
    return _CONTRACTED.sub("not", _APOSTROPHE.sub("'", text))


def contraction_spans(text: str) -> list[range]:
    return [range(*found.span()) for found in _CONTRACTED.finditer(_APOSTROPHE.sub("'", text))]


@dataclass(frozen=True)
class Language:
    stem: Callable[[str], str]
    stop: frozenset[str]  # never learnt
    doubtful: frozenset[str]  # on a general stop list, so learnt only if they tell objects apart
    negations: frozenset[str]
    negations_after: frozenset[str]
    alternatives: frozenset[str]


@cache
def language(code: str) -> Language:
    """A language that has no stemmer or no list here goes without."""
    code = {"no": "nb"}.get(code, code)
    listed = frozenset(() if code == "en" else stop_words.safe_get_stop_words(code))
    # In an alphabet a listed word this short is grammar, except in Vietnamese, where every word is short.
    short = frozenset(word for word in listed if len(word) <= 3 and word.islower() and code != "vi")
    stop = ENGLISH | {"please"} if code == "en" else short
    negations, alternatives = NEGATION.get(code, ("", ""))

    @lru_cache(100_000)
    def stem(word: str) -> str:
        # A stemmer keeps state, so threads cannot share one.
        return (snowballstemmer.stemmer(STEMMERS[code]).stemWord(word) or word) if code in STEMMERS else word

    lists = (negations, NEGATION_AFTER.get(code, ""), alternatives)
    return Language(stem, stop, listed - stop, *(frozenset(words.split()) for words in lists))
