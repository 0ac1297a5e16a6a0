import unicodedata

import pytest

from wordsight.transforms.words import Tokeniser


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


def test_a_taught_phrase_keeps_its_stop_words():
    tokeniser = Tokeniser()
    found = tokeniser.words("not my meds, the other meds", taught={tokeniser.phrase_stem("My Meds")}, longest=2)
    assert [(word.spelling, word.negated) for word in found] == [("my meds", True), ("meds", False)]
