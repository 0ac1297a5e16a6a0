"""The registry, on disk and on MinIO, with versions that are made up and tables that are real."""

import json
import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from tests.helpers import cli, current, read, read_folder, write
from tests.stores import Counter, made_up
from wordsight import WordsightError, load
from wordsight.schemas.columns import RIVALS
from wordsight.schemas.runs import Run
from wordsight.store import building, gc, leases, pointers, registry, tables
from wordsight.store.publishing import Review, publish
from wordsight.store.shards import from_rows
from wordsight.store.store import Store, fingerprint, now


def version(store, key, wins=0.9, objects=range(12), started=None):
    rng = np.random.default_rng(0)
    rates = wins if callable(wins) else lambda a, b: wins
    rows = [(f"o{a}", f"o{b}", rates(a, b) + rng.normal(0, 0.01)) for a in objects for b in objects if a != b]
    parts = [from_rows(half, RIVALS) for half in (rows[::2], rows[1::2])]
    folder = building.put(store, f"tables/rivals/{fingerprint(key)}", parts).folder
    return made_up(key, {"rivals": folder}, run=f"run-{now()}", started=started or now())


def review_of(store):
    """Objects to a fall of more than two points in the made-up wins."""

    def review(new, old):
        after, before = (np.mean(tables.open_table(store, v.tables["rivals"]).read()["wins"]) for v in (new, old))
        return Review(objections=["it wins more often"] if after < before - 0.02 else [], is_better=after >= before)

    return review


def offer(store, *arguments, **options):
    verdict = publish(store, version(store, *arguments, **options), review_of(store))
    return verdict.model, verdict.outcome, current(store.uri)["model"]


@pytest.fixture
def store(place):
    return Store(place)


def test_a_rollback_holds_until_the_next_new_version(store):
    for key in "abc":
        offer(store, key)
    assert [pointers.rollback(store).model for _ in range(2)] == ["v2", "v1"]
    with pytest.raises(WordsightError, match="no earlier version"):
        pointers.rollback(store)
    assert offer(store, "c") == ("v3", "unchanged", "v1")
    assert offer(store, "b") == ("v4", "published", "v4")


def test_an_older_run_does_not_replace_a_newer_ones_result(store):
    early = now()
    offer(store, "newer")
    assert offer(store, "older", started=early) == ("v2", "superseded", "v1")
    assert offer(store, "newer") == ("v1", "unchanged", "v1")


def test_a_later_run_that_found_nothing_new_also_overtakes_an_older_one(store):
    offer(store, "a")
    slow = version(store, "b").changed(run="20270101T000000Z-aaaaaa")
    later = Run(run="20270101T000001Z-bbbbbb", command="run", outcome="unchanged", started=now(), model="v1", tables={})
    store.save(f"runs/{later.run}.json", later)
    assert publish(store, slow, review_of(store)).outcome == "superseded"
    assert offer(store, "a") == ("v1", "unchanged", "v1")


def test_renaming_a_file_does_not_undo_a_rollback(store):
    for key in "ab":
        offer(store, key)
    pointers.rollback(store)
    for _ in range(2):
        assert publish(store, version(store, "b").changed(key="renamed"), review_of(store)).outcome == "unchanged"


def test_a_run_that_died_between_registering_and_publishing_is_finished_by_the_next(store):
    registry.register(store, version(store, "a"))
    assert offer(store, "a") == ("v1", "published", "v1")


def test_aliases_move_on_their_own(store):
    for key in "ab":
        offer(store, key)
    for name in ("v1", "2"):
        cli("promote", name, "--alias", "robot", "--store", store.uri)
    assert "robot is now v1" in cli("rollback", "--alias", "robot", "--store", store.uri).out
    assert json.loads(read(f"{store.uri}/aliases/robot.json"))["model"] == "v1" and current(store.uri)["model"] == "v2"
    for bad, message in (
        ({"alias": "../current"}, "cannot be an alias"),
        ({"version": "v9"}, "no version"),
        ({"alias": "x"}, "no alias"),
    ):
        with pytest.raises(WordsightError, match=message):
            registry.resolve(store, **bad)


def race(uri, key, barrier):
    record = version(store := Store(uri), key)
    barrier.wait()
    return publish(store, record, review_of(store)).model, record.started


@pytest.mark.slow
def test_eight_racing_publishers_get_a_version_each_and_a_reader_sees_only_whole_tables(store):
    offer(store, "first")
    seen, stop, spawn = [], threading.Event(), multiprocessing.get_context("spawn")

    def poll():
        while not stop.wait(0.005):
            try:
                seen.append(len(read_folder(f"{store.uri}/{current(store.uri)['tables']['rivals']}")))
            except Exception as error:
                seen.append(error)

    (reader := threading.Thread(target=poll)).start()
    try:
        with spawn.Manager() as manager, ProcessPoolExecutor(8, spawn) as pool:
            started = dict(pool.map(race, [store.uri] * 8, "abcdefgh", [manager.Barrier(8)] * 8))
    finally:
        stop.set()
        reader.join()
    assert sorted(started) == [f"v{number}" for number in range(2, 10)] and set(seen) == {132}
    assert sorted(v.key for v in registry.versions(store)[1:] if registry.is_whole(store, v)) == list("abcdefgh")
    assert current(store.uri)["model"] == max(started, key=started.get)


def test_an_update_is_made_again_when_another_writer_gets_in_first(bucket):
    store, seen = Store(bucket), []

    def change(record):
        seen.append(record and record.n)
        if len(seen) < 3:
            write(f"{bucket}/x.json", json.dumps({"format": 1, "n": 10 * len(seen)}).encode())
        return Counter(n=(seen[-1] or 0) + 1)

    store.update("x.json", Counter, change)
    assert seen == [None, 10, 20] and store.record("x.json", Counter).n == 21


def test_any_fsspec_file_system_can_hold_a_store(tmp_path):
    store = Store(f"memory://{tmp_path.name}")
    assert [offer(store, key)[0] for key in "aab"] == ["v1", "v1", "v2"]


def test_a_table_that_is_not_whole_is_never_opened_or_published(store):
    offer(store, "a")
    record = version(store, "b")
    folder = record.tables["rivals"]
    write(f"{store.uri}/{folder}/part-00001.parquet", b"PAR1")
    with pytest.raises(WordsightError, match="not whole"):
        tables.open_table(store, folder).read()
    with pytest.raises(WordsightError, match="lost a table"):
        publish(store, record, review_of(store))
    assert current(store.uri)["model"] == "v1"
    assert offer(store, "b") == ("v2", "published", "v2")


def test_a_flipped_bit_is_noticed(store):
    table = building.put(store, "tables/x/y", [pa.table({"n": np.arange(1000)})])
    data = bytearray(store.read(table.shards[0].path))
    data[4000] ^= 1
    store.write(table.shards[0].path, bytes(data))
    with pytest.raises(WordsightError, match="part-00000.parquet is damaged"):
        table.read()


def test_a_newer_format_is_refused_and_left_alone(place, shapes):
    write(f"{place}/current.json", b'{"format": 3}')
    with pytest.raises(WordsightError, match="format 3, newer than"):
        load(place)
    for command in (["gc"], ["run", "--images", shapes.root, "--descriptions", "x"]):
        assert "upgrade wordsight" in cli(*command, "--store", place, status=1).err
    assert list(Store(place).list("")) == ["current.json"]


def test_gc_removes_only_what_it_wrote_and_nothing_needs(store):
    for key in "abcde":
        offer(store, key)
    pointers.promote(store, "v1", "robot")
    old = registry.resolve(store, "v2").tables["rivals"]
    foreign = [
        "notes.txt",
        "tables/mine.parquet",
        f"{old}/mine.txt",
        "models/v2/notes.json",
        "runs/mine.json",
        "tmp/mine",
    ]
    for path in foreign:
        write(f"{store.uri}/{path}", b"{}")
    before = store.list("")

    assert not gc.collect(store, 1, dry_run=False).files
    with leases.lease(store, "run", "nightly"):
        assert gc.collect(store, 0, dry_run=False) == gc.Sweep({}, ["nightly"])
    planned = cli("gc", "--store", store.uri, "--keep-days", 0, "--dry-run", "--json").json["files"]
    assert store.list("") == before
    assert gc.collect(store, 0, dry_run=False).files == planned

    assert set(store.list("")) == set(before) - set(planned) >= set(foreign) and f"{old}/part-00000.parquet" in planned
    assert [v.model for v in registry.versions(store) if registry.is_whole(store, v)] == ["v1", "v4", "v5"]
    assert pointers.rollback(store).model == "v4"


def test_a_writer_waits_for_gc(store):
    entered = threading.Event()

    def writer():
        with leases.lease(store, "run"):
            entered.set()

    with leases.lease(store, "gc"):
        (thread := threading.Thread(target=writer)).start()
        assert not entered.wait(0.5)
    thread.join()
    assert entered.is_set()
