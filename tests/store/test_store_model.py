"""Any order of operations on a store, against a plain model of what must survive and what must go."""

import tempfile
from dataclasses import dataclass, field

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from tests.stores import COLOURS, Clock, night, stored_images, taught_words, teach, use_mean_colour
from wordsight import WordsightError, load
from wordsight.model.teach import carry_lessons
from wordsight.store import aliases, gc, pointers, registry
from wordsight.store.store import Store

USERS, WORDS = st.sampled_from(["ana", "bo"]), st.sampled_from(["my glass", "my glasses"])
CURRENT = None


@dataclass
class Version:
    last_used: int  # day
    user: str | None = None
    images: set = field(default_factory=set)  # (word, colour)


class StoreAgainstModel(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.patch = tempfile.TemporaryDirectory(), pytest.MonkeyPatch()
        use_mean_colour(self.patch)
        self.store, self.clock = Store(self.folder.name), Clock(self.patch)
        self.versions, self.ever = {}, set()
        self.stacks = {CURRENT: []}  # for each pointer, its history and then its version

    def teardown(self):
        """Every order ends with a default `gc`, and then with one when everything is old."""
        try:
            for wait in (0, 40) if self.versions else ():
                self.wait_and_collect(wait, 30)
                self.the_store_agrees()
        finally:
            self.patch.undo()
            self.folder.cleanup()

    def add(self, name, user=None, images=()):
        assert name not in self.ever
        self.ever.add(name)
        self.versions[name] = Version(self.clock.days, user, set(images))
        return name

    def images(self, user):
        return self.versions[self.stacks[user][-1]].images if user in self.stacks else set()

    def note_carried(self):
        for user, stack in self.stacks.items():
            if user and (name := registry.resolve(self.store, alias=user).model) != stack[-1]:
                stack[-1] = self.add(name, user, self.images(user))

    @initialize()
    def start(self):
        self.publish("mean")
        self.teach("ana", "my glass", "red", False)

    @rule(encoder=st.sampled_from(["mean", "other"]))
    def publish(self, encoder):
        self.stacks[CURRENT].append(self.add(night(self.store, encoder)))
        self.note_carried()

    @rule(user=USERS, word=WORDS, colour=st.sampled_from(list(COLOURS)[:2]), replace=st.booleans())
    def teach(self, user, word, colour, replace):
        before = self.images(user)
        after = {image for image in before if not (replace and image[0] == word)} | {(word, colour)}
        name = self.add(teach(self.store, user, word, colour, replace).version, user, after)
        stack = self.stacks.setdefault(user, [])
        if after == before:
            stack.pop()
        stack.append(name)

    @rule(user=USERS, word=WORDS | st.none())
    def forget(self, user, word):
        doomed = {
            name
            for name, version in self.versions.items()
            if version.user == user and (word is None or word in dict(version.images))
        }
        if not doomed:
            with pytest.raises(WordsightError, match="has not taught|no words"):
                load(self.store.uri).forget(word, user=user)
            return
        left = {image for image in self.images(user) if image[0] != word}
        name = load(self.store.uri).forget(word, user=user).version
        self.versions = {other: version for other, version in self.versions.items() if other not in doomed}
        history = [other for other in self.stacks.pop(user)[:-1] if other in self.versions]
        if word:
            while history and self.versions[history[-1]].images == left:
                history.pop()
            self.stacks[user] = [*history, self.add(name, user, left)]

    @rule(data=st.data())
    def promote(self, data):
        name = data.draw(st.sampled_from([name for name, version in self.versions.items() if not version.user]))
        pointers.promote(self.store, name)
        if name != self.stacks[CURRENT][-1]:
            self.stacks[CURRENT].append(name)
        carry_lessons(self.store)
        self.note_carried()

    @rule(data=st.data())
    def rollback(self, data):
        alias = data.draw(st.sampled_from(list(self.stacks)))
        stack = self.stacks[alias]
        if alias and len(stack) == 1 and len(self.images(alias)) == 1:
            stack[0] = self.add(pointers.rollback(self.store, alias).model, alias)
        elif len(stack) > 1 and stack[-2] in self.versions:
            assert pointers.rollback(self.store, alias).model == stack[-2]
            stack.pop()
        else:
            with pytest.raises(WordsightError, match="no earlier version|no version"):
                pointers.rollback(self.store, alias)
        carry_lessons(self.store)
        self.note_carried()

    @rule(data=st.data(), text=st.sampled_from([b"", b"{,}", b"[]", b'{"format": 1}']))
    def damage_and_restore(self, data, text):
        paths = [*map(aliases.path_of, self.stacks), *(f"models/{name}/model.json" for name in self.versions)]
        path = data.draw(st.sampled_from(paths))
        whole = self.store.read(path)
        self.store.write(path, text)
        before = self.store.list("")
        with pytest.raises(WordsightError, match=path):
            gc.collect(self.store, 0, dry_run=False)
        assert self.store.list("") == before
        self.store.write(path, whole)

    @rule(user=USERS)
    def lose_classifiers_and_repair(self, user):
        if self.images(user):
            path = f"{registry.resolve(self.store, alias=user).tables['classifiers']}/part-00000.parquet"
            whole = self.store.read(path)
            self.store.remove(path)
            assert list(carry_lessons(self.store)) == [user]
            self.note_carried()
            self.store.write(path, whole)

    @rule(wait=st.sampled_from([0, 20, 40]), keep_days=st.sampled_from([0, 30]))
    def wait_and_collect(self, wait, keep_days):
        self.clock.days += wait
        for stack in self.stacks.values():
            self.versions[stack[-1]].last_used = self.clock.days
        trained = [name for name, version in self.versions.items() if not version.user]
        kept = {name for stack in self.stacks.values() for name in stack[-2:]} | {list(self.versions)[-1], trained[-1]}
        self.versions = {
            name: version
            for name, version in self.versions.items()
            if name in kept or self.clock.days - version.last_used < keep_days
        }
        gc.collect(self.store, keep_days, dry_run=False)
        assert all(registry.is_whole(self.store, version) for version in registry.versions(self.store))
        assert stored_images(self.store) == set().union(*(version.images for version in self.versions.values()))

    @invariant()
    def the_store_agrees(self):
        assert {version.model for version in registry.versions(self.store)} == set(self.versions)
        assert {CURRENT, *aliases.read_all(self.store)} == set(self.stacks)
        for alias, stack in self.stacks.items():
            model = load(self.store.uri, alias=alias)
            assert model.version == stack[-1] and taught_words(model) == set(dict(self.images(alias)))
            assert (model.record.base or model.version) == self.stacks[CURRENT][-1]


TestStoreAgainstModel = StoreAgainstModel.TestCase
TestStoreAgainstModel.settings = settings(max_examples=14, stateful_step_count=18)
