"""Requests as people say and type them: loosely, with second thoughts, and often with no punctuation."""

import pytest

from tests.transforms.requests.test_parser import cases, read
from wordsight.transforms.requests.parser import parse


@pytest.mark.parametrize(
    ("text", "tree"),
    cases("""
    don't get the mug get the bowl => bowl -[mug]
    forget the mug i want the bowl => bowl -[mug]
    get the mug don't touch the bowl => mug -[bowl]
    the mug i don't want the bowl => mug -[bowl]
    not the red one the blue one => blue -[red]
    it's not the red mug it's the blue one => blue -[red mug]
    instead of the mug, the bowl => bowl -[mug]
    no knives, just a spoon => spoon #any -[knife #all]
    any mug, no red ones => mug #any -[red #all]
    any mug bar the red one => mug #any -[red]
    all the mugs minus the red one => mug #all -[red]
    all the mugs with the exception of the red one => mug #all -[red]
    all the mugs not including the red one => mug #all -[red]
    any mug so long as it isn't red => mug #any -[red]
    a mug unless it's red => mug #any -[red]
    any pen just not green => pen #any -[green]
    a towel, preferably not the wet one => towel #any -[wet]
    get me a drink but nothing fizzy => drink #any -[fizzy]
    get a snack, anything but crisps => snack #any -[crisp #all]
    the spoon, not the fork, the spoon => spoon -[fork]
    don't take anything but the apple => apple
    leave everything except the spoon => spoon
    I'm not after the ladle, I want the whisk => whisk -[ladle]
    all boxes excl the blue one => box #all -[blue]
    bring a cup, any one that isn't cracked => cup #any -[cracked]
    a mug but the red one => mug #any -[red]
    get a mug but leave the red one alone => mug #any -[red]
    get a mug, the red one is off limits => mug #any -[red]
    get the bowl without knocking over the mug => bowl -[mug]
    I already have the red mug, get another one => mug -[red mug]
    anything but the red and white box => #any -[red and white box]
    everything except the knife, fork and spoon => #all -[knife] -[fork] -[spoon]
    leave the knife and fork, bring the spoon => spoon -[knife] -[fork]
    don't bring knives or forks, bring a spoon => spoon #any -[knife #all] -[fork #all]
    there's a knife, leave it and get the spoon => spoon -[knife #any]
    """),
)
def test_a_prohibition_is_kept(text, tree):
    assert read(text) == tree


@pytest.mark.parametrize(
    ("text", "tree"),
    cases("""
    don't forget to bring the mug => mug
    why don't you get the mug => mug
    get the mug, don't drop it => mug
    I don't care which just get a mug => mug #any
    I don't have a pen, get me one => pen #any
    I can't reach the mug, can you get it => mug
    """),
)
def test_a_negative_that_forbids_nothing_still_asks(text, tree):
    assert read(text) == tree


@pytest.mark.parametrize(
    ("text", "tree"),
    cases("""
    the red mug no wait the blue one => blue mug
    get the mug actually get the bowl => bowl
    get the mug. never mind, get the bowl => bowl
    get the mug. on second thought, the bowl => bowl
    get the mug. get the bowl instead => bowl
    the mug on the left sorry right => mug right
    the cup behind the plate, no, in front of it => cup front[plate]
    two mugs, no, three => mug #any3
    """),
)
def test_a_correction_replaces_what_it_corrects(text, tree):
    assert read(text) == tree


@pytest.mark.parametrize(
    ("text", "tree"),
    cases("""
    half a dozen eggs => egg #any6
    qty 3 washers => washer #any3
    a dozen eggs => egg #any12
    12 eggs => egg #any12
    2x mugs => mug #any2
    mugs x2 => mug #any2
    one apple => apple #any
    a few pens => pen #all
    just one of the apples => #any of[apple #all]
    the mugs, both of them => mug #all2
    the mug and bowl => mug & bowl
    the red and the blue mug => red mug & blue mug
    get the mug. also the bowl => mug & bowl
    """),
)
def test_counts_and_lists_are_read(text, tree):
    assert read(text) == tree


@pytest.mark.parametrize(
    ("text", "tree"),
    cases("""
    the sponge sat next to the tap => sponge near[tap]
    mug left => mug left
    mug, left side => mug left
    mug under box => mug under[box]
    mug closest to bowl => mug nearmost[bowl]
    red mug far left => red mug leftmost
    2nd mug from left => mug leftmost2
    i need the mug its behind the bowl => mug back[bowl]
    the mug on the left box => mug on[box left]
    the mug on the top shelf => mug on[shelf top]
    the mug on the left from where I'm standing => mug my-left
    the mug on the left from my point of view => mug my-left
    the mug sandwiched between the bowl and the can => mug between[bowl][can]
    the mug on the left, my left => mug my-left
    the mug to the robot's left => mug left
    the penultimate mug => mug rightmost2
    the box on top of the pile => box topmost
    the mug nowhere near the bowl => mug far[bowl]
    the mug close by the bowl => mug near[bowl]
    the mug next to the salt and pepper shaker => mug near[salt and pepper shaker]
    """),
)
def test_a_place_is_read_however_it_is_put(text, tree):
    assert read(text) == tree


@pytest.mark.parametrize(
    ("text", "tree"),
    cases("""
    the top on the left => top left
    the all-in-one remote => all-in-one remote
    a box of Cheez-It crackers => box of cheez-it crackers #any
    the front door key => front door key
    the thank you card => thank you card
    the one litre bottle => one litre bottle
    the 3 ring binder next to the mugs => 3 ring binder near[mug #all]
    the salt and pepper shaker => salt and pepper shaker
    the mac and cheese box => mac and cheese box
    the usb-c to hdmi cable => usb-c to hdmi cable
    the no. 2 pencil => no. 2 pencil
    the chocolate bar => chocolate bar
    the stop sign => stop sign
    the book about love => book about love
    """),
)
def test_a_name_may_hold_grammar_words(text, tree):
    assert read(text) == tree


@pytest.mark.parametrize(
    "text",
    [
        "whatever you do don't touch the knife",
        "you cannot take the knife",
        "you're not allowed to touch the knife",
        "be careful not to touch the knife",
        "i'd rather you didn't take the knife",
        "i no longer need the knife",
        "i didn't ask for the knife",
        "stop picking up the knife",
        "steer clear of the knife",
        "the knife is off limits",
        "the knife must not be touched",
        "the knife is not what i want",
        "under no circumstances touch the knife",
        "no knives",
        "see the knife? don't touch it",
        "don't touch the mug, the bowl, the can",
        "get the mug. no, don't",
        "get the mug. cancel that",
        "get the mug. actually don't get the mug",
    ],
)
def test_what_is_forbidden_or_taken_back_is_not_asked_for(text):
    assert parse(text).targets == []


@pytest.mark.parametrize(
    "text",
    [
        "pass us the mug would you",
        "chuck me the mug mate",
        "alexa get the mug real quick",
        "any chance you could pass the mug",
        "mug pls thx",
        "morning robot, any chance of the mug",
        "could i trouble you for the mug",
        "i need you to go get the mug",
        "it's the mug i'm after",
        "please could you bring the mug through",
        "hiya could you pop the mug over here",
        "would you mind awfully fetching the mug",
        "robot i'm gonna need the mug",
        "can ya hand me that there mug",
        "i'd really appreciate it if you brought me the mug",
        "pass the mug will you please dear",
        "i think i want the mug",
        "so um can you like get the uh mug",
        "i could do with the mug",
        "the mug will do",
        "the mug if that's not too much trouble",
        "fetch the mug whenever you're ready",
        "grab the mug and bring it over to me",
        "bring the mug back",
        "pick the mug up off the table",
        "can you tell me where the mug is",
        "give the mug to john",
        "the mug right there",
    ],
)
def test_filler_changes_nothing(text):
    assert read(text) == "mug"


@pytest.mark.parametrize(
    "text",
    [
        "get a mug. the red one is dirty",
        "get a mug, the red one is dirty",
        "half of the apples",
        "mug in box",
        "2 pens 1 pencil",
        "the pen between me and the laptop",
        "skip the damaged carton and pick the next one",
        "the mug in the left box",
        "the mug inside a box",
        "the mug on the edge of the table",
        "the mug on its own",
        "the mug 10 cm left of the bowl",
        "the mug two to the left of the bowl",
        "the box the can is sitting on",
        "the mug taped to the bowl",
        "the mug holding the pens",
        "get the mug out of the box",
        "take the mug from the box",
        "the less tall mug",
        "the cheaper one",
    ],
)
def test_what_cannot_be_placed_is_unread(text):
    assert parse(text).unread
