"""Which versions are published."""

import pytest

from tests.store.test_store import offer, review_of, version
from wordsight.store import pointers
from wordsight.store.publishing import publish
from wordsight.store.store import Store


@pytest.fixture
def store(place):
    return Store(place)


def test_a_clearly_worse_version_is_held_until_someone_acts_or_a_better_one_comes(store):
    assert offer(store, "a") == ("v1", "published", "v1")
    assert offer(store, "a") == ("v1", "unchanged", "v1")
    assert offer(store, "b", wins=0.89) == ("v2", "published", "v2")
    assert offer(store, "c", wins=0.6) == offer(store, "c", wins=0.6) == ("v3", "held", "v2")
    pointers.promote(store, "v2")
    assert offer(store, "c", wins=0.6) == ("v3", "unchanged", "v2")
    assert offer(store, "d", wins=0.6) == ("v4", "held", "v2")
    assert offer(store, "e", wins=0.95) == ("v5", "published", "v5")


def test_small_falls_add_up_from_the_best_recent_version_until_a_person_accepts_one(store):
    outcomes = [offer(store, str(wins), wins=wins)[1] for wins in (0.88, 0.9, 0.892, 0.884, 0.876)]
    assert outcomes == ["published"] * 4 + ["held"]
    pointers.promote(store, "v5")
    assert [offer(store, str(wins), wins=wins)[1] for wins in (0.862, 0.85)] == ["published", "held"]


def test_a_version_is_reviewed_again_if_another_is_published_meanwhile(store):
    offer(store, "a")
    quick, slow, rivals = version(store, "b", wins=0.99), version(store, "c"), []

    def review(new, old):
        rivals.append(old.model)
        if len(rivals) == 1:
            publish(store, quick, review_of(store))
        return review_of(store)(new, old)

    assert publish(store, slow, review).outcome == "held" and rivals == ["v1", "v3"]
