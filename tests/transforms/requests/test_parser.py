import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordsight import WordsightError
from wordsight.transforms.requests.parser import LONGEST_REQUEST, parse


def written(referent):
    """Words, then number, then each term as way[landmark], exclusions as -[...] and the group as of[...]."""
    pieces = [referent.words, "" if referent.number == "one" else f"#{referent.number}{referent.count or ''}"]
    for term in referent.terms:
        way = {"side": "{}", "extreme": "{}most", "relation": "{}", "comparison": "more-{}"}[term.kind].format(term.way)
        landmarks = "".join(f"[{written(landmark)}]" for landmark in term.landmarks)
        pieces.append(f"{'my-' * term.is_speakers}{way}{term.rank if term.rank > 1 else ''}{landmarks}")
    pieces += [f"-[{written(excluded)}]" for excluded in referent.excluded]
    pieces.append(f"of[{written(referent.among)}]" if referent.among else "")
    return " ".join(filter(None, pieces))


def read(text):
    request = parse(text.lower())
    assert not request.unread
    return (" & " if request.wants_each else " | ").join(map(written, request.targets))


def cases(table):
    return [tuple(part.strip() for part in line.split("=>")) for line in table.strip().splitlines()]


@pytest.mark.parametrize(
    ("text", "tree"),
    cases("""
    can I have the stapler => stapler
    Can you pass me that can? => can
    can I have a can => can #any
    a thing that can hold water => thing that could hold water #any
    hey robot, could you please hand me the hand towel? thanks! => hand towel
    I'm thirsty, get me the can => can
    bring the mug to the kitchen => mug
    the toy robot => toy robot
    the top hat => top hat
    the bottle with the black top => bottle with the black top
    the mug with a logo on the front => mug with a logo on the front
    the mug without a handle => mug without a handle
    This is a bulb, flat on top. There is writing on it. => bulb, flat on top. writing on it #any
    the 3 ring binder => 3 ring binder
    I'd like the bowl, the yellow one => yellow bowl
    the pen, the open one => open pen
    something next to the can that is not a bowl => #any near[can] -[bowl #any]
    the bowl on my side => bowl my-near
    anything but the apple => #any -[apple]
    anything but red => #any -[red]
    all but the red mug => #all -[red mug]
    all of the mugs but the red one => mug #all -[red]
    everything except the mug, the bowl and the can => #all -[mug] -[bowl] -[can]
    anything that is neither red nor green => #any -[red] -[green]
    bring the bowl but don't touch the mug => bowl -[mug]
    I don't want the mug, the bowl please => bowl -[mug]
    not the yellow bowl, the other one => bowl -[yellow bowl]
    the mug that is not next to the bowl => mug -[near[bowl]]
    the mug next to the bowl that is not yellow => mug near[bowl -[yellow]]
    the blue mug, no, the red one => red mug
    get the blue mug. sorry, I meant the red one => red mug
    the mug on the left, no, on the right => mug right
    the mug. actually, the bowl => bowl
    the red mug, no, the other one => mug -[red mug]
    both bowls => bowl #all2
    two apples => apple #any2
    the knives => knife #all
    the scissors => scissors
    the box of crackers => box of crackers
    the mug, the bowl and the can => mug & bowl & can
    the mug or the bowl => mug | bowl
    the mug next to the red and white box => mug near[red and white box]
    the hat in front of the cereal box => hat front[cereal box]
    the mug right next to the bowl => mug near[bowl]
    the mug right of the bowl and behind the can => mug right[bowl] back[can]
    the mug between the bowl and the can => mug between[bowl][can]
    the mug on top of the box on the left => mug on[box left]
    the mug on my left => mug my-left
    from my point of view, the mug on the left => mug my-left
    the closest mug to me => mug my-nearmost
    the closest mug to the bowl => mug nearmost[bowl]
    the mug nearest the bowl => mug nearmost[bowl]
    the third mug from the right => mug rightmost3
    the mug farthest from the left => mug rightmost
    the second biggest box => box bigmost2
    the mug that is taller than the can => mug more-tall[can]
    the smaller of the two yellow things => smallmost of[yellow #all2]
    There are three mugs on the left. Take the middle one. => middle of[mug #any3 left]
    Find the bowl. Take the mug behind it. => mug back[bowl]
    On your left, grab the mug => mug left
    """),
)
def test_a_request_gives_its_tree(text, tree):
    assert read(text) == tree


@pytest.mark.parametrize("apostrophe", ["'", "’", "‘", "´", "`", "ʼ", "′", ""])
def test_every_apostrophe_reads_alike(apostrophe):
    assert read(f"the one that isn{apostrophe}t red") == "-[red]"
    assert read(f"I{apostrophe}d like the mug, but don{apostrophe}t take the bowl") == "mug -[bowl]"


@pytest.mark.parametrize(
    "text",
    [
        "don't take the bowl",
        "never give me the mug",
        "stay away from the knife",
        "not the mug",
        "thanks, that's all",
        "",
    ],
)
def test_a_request_that_only_forbids_or_thanks_asks_for_nothing(text):
    assert parse(text).targets == []


@pytest.mark.parametrize(
    ("text", "unread"),
    cases("""
    the apple in the bowl => in the bowl
    the mug across from the bowl => across from the bowl
    the mug that matches the bowl => matches the bowl
    the mug or the can, whichever is bigger => whichever is
    the heaviest mug => heaviest
    the mug heavier than the bowl => than the bowl
    the bowl with a mug behind it => behind it
    the mug to the left of => to the left of
    put the mug on the plate => put the mug on the plate
    anything but that one => that one
    """),
)
def test_what_is_not_understood_is_named_and_never_dropped(text, unread):
    assert parse(text).unread == [unread]


def test_a_taught_phrase_is_one_word_whatever_grammar_it_holds():
    text = "the left over bits on the box, left of the mug"
    [target] = parse(text, find_taught=lambda *_: [range(4, 29)]).targets
    assert written(target) == "left over bits on the box left[mug]"


@pytest.mark.parametrize(
    ("text", "language", "unread"),
    [
        ("la taza de la izquierda", "es", ["izquierda"]),
        ("die tasse neben der schüssel", "de", ["neben"]),
        ("чашка слева", "ru", ["слева"]),
        ("muki vasemmalla", "fi", ["vasemmalla"]),
        ("बाईं ओर का कप", "hi", ["बाईं"]),
        ("左边的杯子", "zh", ["左"]),
        ("赤くないカップ", "ja", ["くない"]),
        ("红色的杯子", "zh", []),
        ("un palo derecho", "es", []),
        ("die rechteckige dose", "de", []),
    ],
)
def test_a_place_in_another_language_is_not_passed_over(text, language, unread):
    assert parse(text, language).unread == unread


def test_another_language_is_read_as_one_description():
    assert [target.words for target in parse("la taza que no es roja", "es").targets] == ["la taza que no es roja"]


OPENINGS = ["", "please ", "can you get me ", "Robot, I need ", "could you please hand me ", "um, may I have ", "grab "]
OPENINGS += ["would you mind passing me ", "I’d like ", "excuse me, can I get ", "I was wondering if you could fetch "]
CLOSINGS = ["", ".", "?", ", please", " please", ", thanks!", " for me", ", if you can", ". Thank you so much."]
REQUESTS = [
    "the red can",
    "anything but the apple",
    "the second mug from the left",
    "both bowls",
    "the mug on my right",
]
REQUESTS += ["the cap between the mug and the can", "the one that isn't red", "something to drink from"]


@given(st.sampled_from(OPENINGS), st.sampled_from(REQUESTS), st.sampled_from(CLOSINGS))
@settings(max_examples=300)
def test_politeness_changes_nothing(opening, plain, closing):
    assert parse((opening + plain + closing).lower()) == parse(plain)


GRAMMAR_WORDS = """the a my not no , . but and or except of to from than left right on in front next between closest
    second last both all two one it thing mug mugs red with is that take don't find other § 's 99th 0 -""".split()


@given(st.one_of(st.text(max_size=200), st.lists(st.sampled_from(GRAMMAR_WORDS), max_size=40).map(" ".join)))
@settings(max_examples=600)
def test_no_text_makes_it_raise(text):
    assert all(target.is_named for target in parse(text).targets)


@pytest.mark.parametrize("piece", ["next to the mug ", "not ", "the ", "a", ", the mug", "no, the other one, ", "1"])
def test_the_longest_text_is_read_and_a_longer_one_is_refused(piece):
    text = (piece * LONGEST_REQUEST)[:LONGEST_REQUEST]
    assert len(str(parse(text))) < 300 * LONGEST_REQUEST
    with pytest.raises(WordsightError, match="1,001 characters; the limit is 1,000"):
        parse(text + "x")
