"""What gc, forgetting and damage take from a store, and what they leave."""

import io
import json
import shutil
import unicodedata

import pyarrow.parquet as pq
import pytest

from tests.helpers import cli, write
from tests.stores import Clock, image, night, picks, stored_images, taught_words, teach, use_mean_colour
from wordsight import WordsightError, load
from wordsight.model.network import Network
from wordsight.schemas.records import Dated
from wordsight.store import aliases, building, gc, pointers, registry, weights
from wordsight.store.store import Store, fingerprint, now


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def store(tmp_path, monkeypatch, clock):
    use_mean_colour(monkeypatch)
    night(store := Store(tmp_path / "store"))
    return store


def collect(store, keep_days=30):
    gc.collect(store, keep_days, dry_run=False)
    return [version.model for version in registry.versions(store)]


def edit(store, path, without=(), **fields):
    kept = {key: value for key, value in json.loads(store.read(path)).items() if key not in without}
    store.write(path, json.dumps(kept | fields).encode())


def lose_images(store, user, *words):
    for word in words:
        for folder in registry.resolve(store, alias=user).lessons[word]:
            store.remove(f"{folder}/part-00000.parquet")


def test_a_young_table_keeps_nothing_but_itself(store, clock):
    digest = weights.remembered(store, fingerprint("old"), lambda: b"unused weights")
    store.save(old_result := f"work/{fingerprint('old')}.json", Dated(created=now()))
    old = registry.resolve(store).tables
    night(store)
    clock.days += 1
    night(store)
    clock.days += 40
    night(store)
    building.Draft(store, young := f"tables/features/{fingerprint('young')}")
    store.save(young_result := f"work/{fingerprint('young')}.json", Dated(created=now()))

    assert collect(store) == ["v3", "v4"]
    left = store.list("")
    assert not [path for path in left if path.startswith((*old.values(), weights.path(digest), old_result))]
    assert f"{young}.begun.json" in left and young_result in left


@pytest.mark.parametrize("text", [b'{"format": 1,}', b"", b"{}", b'{"format": 1}', b"\xff\xfe\xfd"])
def test_gc_stops_at_any_record_that_it_cannot_read(store, text):
    teach(store, "ana", "my mug", "green")
    night(store)
    records = [path for path in store.list("") if path.endswith(".json")]
    one_of_each = {(path.split("/")[0], path.endswith("retired.json")): path for path in records}
    assert len(one_of_each) == 6
    for path in one_of_each.values():
        whole = store.read(path)
        store.write(path, text)
        before = store.list("")
        with pytest.raises(WordsightError, match=f"{path} is damaged"):
            collect(store, 0)
        assert store.list("") == before
        store.write(path, whole)


@pytest.mark.parametrize("path", ["current.json", "models/v2/model.json"])
def test_gc_stops_when_a_pointer_or_its_version_is_missing(store, path):
    teach(store, "ana", "my mug", "green")
    teach(store, "bo", "my cup", "blue")
    store.remove(path)
    with pytest.raises(WordsightError, match=f"{path} is missing"):
        collect(store, 0)
    assert stored_images(store) == {("my mug", "green"), ("my cup", "blue")}


def test_gc_leaves_a_folder_that_is_no_store_as_it_is(place):
    theirs = {"models/v1/model.json": b'{"format": "layers"}', f"weights/{'a' * 64}.safetensors": b"x"}
    for path, data in theirs.items():
        write(f"{place}/{path}", data)
    with pytest.raises(WordsightError, match="is not a wordsight store"):
        collect(Store(place), 0)
    assert set(Store(place).list("")) == set(theirs)


@pytest.mark.parametrize("noted", [True, False])
def test_a_versions_age_counts_from_when_it_stopped_being_current(store, clock, noted):
    clock.days += 90
    for _ in range(3):
        night(store)
    if not noted:
        edit(store, "current.json", without=["notes_retirements"])
        for name in ("v1", "v2", "v3"):
            store.remove(f"models/{name}/retired.json")
    clock.days += 29
    assert collect(store) == ["v1", "v2", "v3", "v4"]
    night(store)
    assert collect(store) == ["v1", "v2", "v3", "v4", "v5"]
    clock.days += 2
    assert collect(store) == ["v4", "v5"]


def test_a_version_that_an_alias_or_a_rollback_has_just_left_is_young(store, clock):
    pointers.promote(store, "v1", "robot")
    for _ in range(4):
        night(store)
    clock.days += 90
    for name in ("v4", "v5"):
        pointers.promote(store, name, "robot")
    assert collect(store) == ["v1", "v4", "v5"]
    night(store), night(store)
    clock.days += 90
    pointers.rollback(store)
    night(store)
    assert "v7" in collect(store)


def test_gc_keeps_the_benchmark_until_a_person_chooses(store):
    for _ in range(3):
        night(store)
    edit(store, "current.json", benchmark="v1")
    assert collect(store, 0) == ["v1", "v3", "v4"] and registry.is_whole(store, registry.resolve(store, "v1"))
    pointers.promote(store, "v4")
    assert collect(store, 0) == ["v3", "v4"]
    edit(store, "current.json", benchmark="v3")
    pointers.rollback(store)
    assert "benchmark" not in json.loads(store.read("current.json"))


@pytest.mark.parametrize("marked", [True, False])
def test_a_number_is_not_used_again_after_its_version_is_forgotten_or_deleted(store, tmp_path, marked):
    def unmark():
        if not marked:
            shutil.rmtree(tmp_path / "store/numbers")

    teach(store, "ana", "my mug", "green")
    unmark()
    load(store.uri).forget(user="ana")
    assert collect(store, 0) == ["v1"]
    assert teach(store, "bo", "my cup", "blue").version == "v3"
    shutil.rmtree(tmp_path / "store/models/v3")
    unmark()
    assert night(store) == "v4"


def test_a_forgotten_user_leaves_no_image_and_takes_nobody_elses(place, monkeypatch):
    use_mean_colour(monkeypatch)
    night(store := Store(place))
    teach(store, "ana", "my mug", "green")
    teach(store, "ana", "my mug", "blue", replace=True)
    teach(store, "bo", "my mug", "blue")
    night(store)
    pointers.promote(store, teach(store, "ana", "my secret", "yellow").version, "robot")
    pointers.rollback(store, "ana")

    assert load(place).forget(user="ana").version == load(place, alias="robot").version == "v5"
    collect(store)
    assert stored_images(store) == {("my mug", "blue")} and picks(store, "bo", "my mug") == "blue"
    assert not any(b"my secret" in store.read(path) for path in store.list(""))
    words = [
        pq.read_table(io.BytesIO(store.read(f"tables/classifiers/{path}")))["word"].to_pylist()
        for path in store.list("tables/classifiers")
        if path.endswith(".parquet")
    ]
    assert words and not any("my secret" in table for table in words)
    with pytest.raises(WordsightError, match="no alias ana"):
        load(place, alias="ana")


def test_a_forgotten_word_leaves_no_image_and_no_rollback_brings_it_back(store):
    for word, colour in (("my cup", "red"), ("my mug", "green"), ("My Mug", "blue"), ("my pen", "yellow")):
        teach(store, "ana", word, colour)
    assert cli("forget", "MY MUG", "--user", "ana", "--store", store.uri, "--json").json["model"] == "v6"
    collect(store)
    assert stored_images(store) == {("my cup", "red"), ("my pen", "yellow")}
    assert (picks(store, "ana", "my mug"), picks(store, "ana", "my pen")) == (None, "yellow")
    assert list(pointers.rollback(store, "ana").lessons) == ["my cup"]
    assert "Forgot the user ana" in cli("forget", "--user", "ana", "--store", store.uri).out


def test_forgetting_a_word_brings_back_the_trained_word_that_it_replaced(store):
    teach(store, "ana", "red", "green")
    assert picks(store, "ana", "red") == "green"
    assert not taught_words(load(store.uri).forget("red", user="ana"))
    assert picks(store, "ana", "red") == "red"


def test_a_run_does_not_bring_back_a_user_who_is_forgotten_while_her_words_are_learnt(store, monkeypatch):
    teach(store, "ana", "my mug", "green")
    encode = Network.encode

    def forget_meanwhile(network, frames):
        load(store.uri).forget(user="ana")
        return encode(network, frames)

    monkeypatch.setattr(Network, "encode", forget_meanwhile)
    night(store)
    assert collect(store) == ["v1", "v3"] and not aliases.read_all(store) and not stored_images(store)


def test_only_what_was_taught_can_be_forgotten(store):
    teach(store, "ana", "my glasses", "green")
    pointers.promote(store, "v1", "robot")
    for word, user, message in (
        ("my glass", "ana", "'my glasses'"),
        ("", "ana", "not taught"),
        (None, "robot", "no words"),
        (None, "bo", "no words"),
    ):
        with pytest.raises(WordsightError, match=message):
            load(store.uri).forget(word, user=user)
    assert set(aliases.read_all(store)) == {"ana", "robot"} and picks(store, "ana", "my glasses") == "green"


def test_a_rollback_undoes_a_first_lesson(store):
    teach(store, "ana", "my mug", "green")
    night(store)
    pointers.rollback(store, "ana")
    assert load(store.uri, alias="ana").words == ["red", "glass"]
    with pytest.raises(WordsightError, match="no earlier version"):
        pointers.rollback(store, "ana")
    assert taught_words(teach(store, "ana", "my cup", "blue")) == {"my cup"}


@pytest.mark.parametrize("text", [b"{,", b'{"format": 1}', None])
@pytest.mark.parametrize("path", ["models/v3/model.json", "aliases/ana.json"])
def test_one_users_damage_stops_neither_a_run_nor_another_user(store, caplog, path, text):
    for user, word in (("ana", "my mug"), ("ana", "my cup"), ("bo", "my pen")):
        teach(store, user, word, "green")
    store.remove(path) if text is None else store.write(path, text)
    assert night(store) == registry.resolve(store, alias="bo").base
    assert text is None or path in caplog.text
    if path.startswith("models"):
        with pytest.raises(WordsightError, match="rollback --user ana"):
            teach(store, "ana", "my hat", "red")
        assert list(pointers.rollback(store, "ana").lessons) == ["my mug"]
    load(store.uri).forget(user="ana")
    assert taught_words(teach(store, "ana", "my hat", "red")) == {"my hat"}


def test_words_whose_images_are_lost_last_as_long_as_the_encoder(store):
    teach(store, "ana", "my mug", "green")
    teach(store, "ana", "my cup", "blue")
    lose_images(store, "ana", "my mug", "my cup")
    assert night(store) == registry.resolve(store, alias="ana").base
    teach(store, "ana", "my pen", "yellow")
    assert [picks(store, "ana", word) for word in ("my mug", "my cup", "my pen")] == ["green", "blue", "yellow"]


def test_two_lost_lessons_can_be_taught_again_one_at_a_time(store, caplog):
    for word, colour in (("my mug", "green"), ("my cup", "blue"), ("my pen", "yellow")):
        teach(store, "ana", word, colour)
    lose_images(store, "ana", "my mug", "my cup")
    night(store, "another encoder")
    assert "ana's words stay on v4" in caplog.text and picks(store, "ana", "my cup") == "blue"

    assert taught_words(teach(store, "ana", "my mug", "red")) == {"my mug", "my pen"}
    assert "'my cup' is left out" in caplog.text
    teach(store, "ana", "my cup", "green", replace=True)
    assert [picks(store, "ana", word) for word in ("my mug", "my cup", "my pen")] == ["red", "green", "yellow"]


def test_taught_words_resolve_and_do_not_merge(store):
    lessons = {"my glass": "red", "my glasses": "green", "Mr. Bear": "blue", "1.5 l bottle": "yellow"}
    lessons |= {"glasses": "yellow", "not red": "red", "^a.*$": "green"}
    for word, colour in lessons.items():
        teach(store, "ana", word, colour)
    assert {word: picks(store, "ana", f"bring me {word}, please") for word in lessons} == lessons
    assert picks(store, "ana", "the glass") == "blue"
    parts = load(store.uri, alias="ana").look([image("red")]).resolve("not red, never red")["parts"]
    assert parts.struct.fields == ["not red"]


@pytest.mark.parametrize("user", ["अनु", "José", "민수", "சுதா"])
def test_a_user_is_the_same_however_the_name_is_composed(store, user):
    teach(store, unicodedata.normalize("NFD", user), "my mug", "green")
    teach(store, user, "my cup", "blue")
    assert list(aliases.read_all(store)) == [user]
    assert picks(store, unicodedata.normalize("NFD", user), "my cup") == "blue"
    assert json.loads(store.read(f"aliases/{user}.json"))["history"] == ["v2"]
    load(store.uri).forget(user=unicodedata.normalize("NFD", user))
    assert not aliases.read_all(store)
