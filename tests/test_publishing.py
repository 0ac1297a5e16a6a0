"""Which versions are published."""

import pytest

from tests.test_store import offer
from wordsight.store import registry
from wordsight.store.store import Store


@pytest.fixture
def store(place):
    return Store(place)


def test_a_clearly_worse_version_is_held_until_someone_acts_or_a_better_one_comes(store):
    assert offer(store, "a") == ("v1", "published", "v1")
    assert offer(store, "a") == ("v1", "unchanged", "v1")
    assert offer(store, "b", wins=0.89) == ("v2", "published", "v2")
    assert offer(store, "c", wins=0.6) == offer(store, "c", wins=0.6) == ("v3", "held", "v2")
    registry.promote(store, "v2")
    assert offer(store, "c", wins=0.6) == ("v3", "unchanged", "v2")
    assert offer(store, "d", wins=0.6) == ("v4", "held", "v2")
    assert offer(store, "e", wins=0.95) == ("v5", "published", "v5")


def test_versions_are_compared_on_the_objects_that_both_have(store):
    offer(store, "a")
    assert offer(store, "harder", wins=lambda a, b: 0.9 if max(a, b) < 12 else 0.5, objects=range(30))[1] == "published"
    assert offer(store, "nothing shared", wins=0.1, objects=range(50, 60))[1] == "published"
