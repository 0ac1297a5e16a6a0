import pytest

from wordsight.transforms.text.languages import expand_contractions


@pytest.mark.parametrize("mark", [*"'’‘‛´`ʼʻʹ′＇ꞌ", ""])
@pytest.mark.parametrize("verb", ["isn", "aren", "doesn", "don", "can", "won", "hasn", "wasn", "shouldn"])
def test_a_contraction_negates_with_any_apostrophe_or_none(verb, mark):
    assert expand_contractions(f"it {verb}{mark}t red") == "it not red"


def test_a_contraction_that_a_tokeniser_split_still_negates():
    assert expand_contractions("it is n't red and cannot roll") == "it is not red and not roll"


def test_words_that_only_end_alike_are_left_alone():
    text = "an eggplant in front of a bent mint can, a decant, a cantaloupe, a wonton and paint that i want"
    assert expand_contractions(text) == text


def test_an_apostrophe_that_unicode_calls_a_letter_does_not_join_a_word():
    assert expand_contractions("a childʼs toy") == "a child's toy"
