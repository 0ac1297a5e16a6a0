import unicodedata

import pytest

from wordsight.transforms.text.taught import TaughtPhrases
from wordsight.transforms.text.words import PaperTokeniser, Tokeniser


def words(text, language="en"):
    return ["-" * word.negated + word.spelling for word in Tokeniser(language).words(text)]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "It's a small, thin can with an EMPTY top.", ["small", "thin", "can", "empty", "top"]),
        ("en", "Can you hand me the blue hand-towel, please?", ["blue", "hand", "towel"]),
        ("en", "the apple that is not green", ["apple", "-green"]),
        ("en", "a mug that isn’t very red or blue but tall", ["mug", "-red", "-blue", "tall"]),
        ("en", "red or blue, no. A ball without spots", ["red", "blue", "ball", "-spots"]),
        ("en", "an apple that is not dark green and small", ["apple", "-dark", "-green", "small"]),
        ("en", "a mug without a red handle", ["mug", "-red", "-handle"]),
        ("en", "the large not green apple", ["large", "-green", "apple"]),
        ("es", "Un limón pequeño que no es verde", ["limón", "pequeño", "-verde"]),
        ("es", unicodedata.normalize("NFD", "LIMÓN"), ["limón"]),
        ("de", "Die Größe, nicht grün", ["größe", "-grün"]),
        ("el", "κούπα, όχι κόκκινη", ["κούπα", "-κόκκινη"]),
        ("hu", "bögre fül nélkül", ["bögre", "-fül"]),
        ("he", "ספל לא אדום", ["ספל", "-אדום"]),
        ("hi", "लाल टमाटर। पीला नहीं", ["लाल", "टमाटर", "-पीला"]),
        ("ta", "சிவப்பு தக்காளி", ["சிவப்பு", "தக்காளி"]),
        ("ar", "تُفَّاحَة حمراء", ["تُفَّاحَة", "حمراء"]),
        ("tr", "KIRMIZI İNCİR", ["kırmızı", "incir"]),
        ("zh", "红色 红苹果", ["红色", "红苹果", "红苹", "苹果"]),
        ("sw", "ndizi mbivu", ["ndizi", "mbivu"]),
    ],
)
def test_words_stay_whole_and_negation_is_marked(language, text, expected):
    assert words(text, language) == [unicodedata.normalize("NFC", word) for word in expected]


@pytest.mark.parametrize(
    ("language", "text"), [("en", "apple apples"), ("es", "rojo roja rojas"), ("ru", "красный красная")]
)
def test_forms_of_a_word_share_a_stem(language, text):
    assert len({word.stem for word in Tokeniser(language).words(text)}) == 1


def test_a_description_does_not_assert_what_it_denies():
    assert [word.spelling for word in Tokeniser().description("a red apple, not a tomato")] == ["red", "apple"]


def read(text, taught, trained=("red", "mug"), tokeniser=None):
    tokeniser = tokeniser or Tokeniser()
    phrases = TaughtPhrases(taught, tokeniser.fold, tokeniser.stem, trained)
    return ["-" * word.negated + word.spelling for word in tokeniser.words(text, taught=phrases)]


def test_a_taught_phrase_keeps_its_stop_words():
    assert read("not my meds, the other meds", ["My Meds"]) == ["-My Meds", "meds"]


@pytest.mark.parametrize("tokeniser", [Tokeniser(), PaperTokeniser()])
@pytest.mark.parametrize(
    "phrase",
    """Mr. Bear|1.5 l bottle|1,5 l bottle|No. 5|salt, coarse|Yahoo! cap|R2-D2|Ana's mug|C++ book|50% cocoa|../=zorp
    |hand me down|pick up truck|can you|no sugar cola|forget me not|don't touch box|this or that|my 🧸|3:1 oil""".split(
        "|"
    ),
)
def test_a_taught_phrase_is_found_whatever_it_holds(phrase, tokeniser):
    phrase = phrase.strip()
    assert read(phrase.upper(), [phrase], tokeniser=tokeniser) == [phrase]
    assert read(f"the red {phrase}, please.", [phrase], tokeniser=tokeniser) == ["red", phrase]
    assert read(f"a mug, not {phrase}", [phrase], tokeniser=tokeniser) == ["mug", f"-{phrase}"]


@pytest.mark.parametrize(
    "phrases",
    [
        ("my glass", "my glasses"),
        ("1.5 l bottle", "15 l bottle", "5 l bottle", "1/5 l bottle"),
        ("C book", "C++ book", "C# book"),
        ("pick up truck", "truck"),
        ("don't touch", "can't touch"),
        ("my 🧸", "my 🚗"),
    ],
)
def test_taught_words_that_differ_stay_apart(phrases):
    assert len({Tokeniser().phrase_key(phrase) for phrase in phrases}) == len(phrases)
    assert [read(f"bring me {phrase}", phrases) for phrase in phrases] == [[phrase] for phrase in phrases]


@pytest.mark.parametrize(
    ("text", "taught", "expected"),
    [
        ("my mugs", "my mug", ["my mug"]),
        ("mr bear", "Mr. Bear", ["Mr. Bear"]),
        ("Mr. Bear", "mr bear", ["mr bear"]),
        ("Ana’s mug", "Ana's mug", ["Ana's mug"]),
        (unicodedata.normalize("NFD", "José's mug"), "josé's mug", ["josé's mug"]),
        ("the mug", "mugs", ["mug"]),
        ("my mug", "my 🧸", ["mug"]),
        ("not red, mug", "red mug", ["-red", "mug"]),
        ("can you hand me the mug", "can", ["mug"]),
        ("can you hand me the can", "can", ["can"]),
        ("a mug that isn't red", "T", ["mug", "-red"]),
    ],
)
def test_other_forms_of_a_taught_phrase_are_found_but_not_other_words(text, taught, expected):
    assert read(text, [taught]) == expected
