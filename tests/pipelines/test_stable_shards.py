"""One new image rewrites one shard."""

import os
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from benchmarks import fullset
from tests.helpers import read_folder, save_image, settings, write
from wordsight.pipelines.ingest import boundaries
from wordsight.pipelines.run import run
from wordsight.store import tables
from wordsight.store.frames import Frames
from wordsight.store.store import Store


def shards_of(ids):
    return {tuple(ids[position] for position in shard) for shard in boundaries.split(ids, [16_000] * len(ids))}


FULL_SET = sorted(f"thing_{frame % 300}_1_{frame // 300}" for frame in range(41_877))


@pytest.fixture(scope="module")
def full_shards():
    return shards_of(FULL_SET)


@hypothesis_settings(max_examples=15)
@given(st.integers(0, 10**9))
def test_a_new_frame_in_the_full_set_changes_the_shards_of_under_2_percent_of_the_frames(full_shards, seed):
    changed = shards_of(sorted([*FULL_SET, f"thing_{seed % 310}_2_{seed}"])) - full_shards
    assert 0 < sum(map(len, changed)) < 0.02 * len(FULL_SET)


@given(st.lists(st.integers(-1, 40 * 2**20), min_size=1, max_size=200))
def test_shards_hold_every_frame_once_in_order_and_within_the_limits(sizes):
    shards = boundaries.split([f"frame_{number:03}" for number in range(len(sizes))], sizes)
    assert [position for shard in shards for position in shard] == list(range(len(sizes)))
    assert all(len(s) == 1 or (len(s) <= 64 and sum(sizes[s.start : s.stop]) <= 32 * 2**20) for s in shards)


def ingest(images, descriptions, store):
    record = run(settings(images=str(images), descriptions=str(descriptions), store=str(store)), "ingest")
    return record.stages.ingest.computed, f"{store}/{record.tables['frames']}"


def test_a_new_image_in_the_uw_sample_writes_under_a_quarter_of_the_table(data, tmp_path):
    images = shutil.copytree(data / "uw/rgbd-dataset", tmp_path / "images")
    places = images, data / "uw/UW_document_per_instance_english.conf", tmp_path / "store"
    ingest(*places)
    save_image(images / "apple/apple_1/apple_1_1_1000_crop.png")
    computed, folder = ingest(*places)
    files = [entry.stat() for entry in os.scandir(folder)]
    written = sum(file.st_size for file in files if file.st_nlink == 1)
    assert computed == 1 and 0 < written < sum(file.st_size for file in files) / 4
    assert read_folder(folder) == read_folder(ingest(*places[:2], tmp_path / "afresh")[1])


@pytest.mark.slow
def test_a_new_image_among_41877_generated_ones_writes_under_2_percent_of_the_table(data, tmp_path):
    images = fullset.generate(data, tmp_path / "images")
    places = images, data / "uw/UW_document_per_instance_english.conf", tmp_path / "store"
    assert ingest(*places)[0] == 41_877
    save_image(images / "apple/apple_1/apple_1_1_1000_crop.png")
    computed, folder = ingest(*places)
    files = [entry.stat() for entry in os.scandir(folder)]
    print(share := sum(file.st_size for file in files if file.st_nlink == 1) / sum(file.st_size for file in files))
    assert computed == 1 and 0 < share < 0.02


def test_on_object_storage_unchanged_shards_are_copied_by_the_server(shapes, bucket, tmp_path, monkeypatch):
    project = shapes.copy(bucket, ["images", "descriptions.csv"])
    places = f"{bucket}/images", f"{bucket}/descriptions.csv", project.store
    ingest(*places)
    write(f"{bucket}/images/can/can_1/can_1_2_1_crop.png", save_image(tmp_path / "new.png").read_bytes())
    uploaded, create = [], Store.create
    monkeypatch.setattr(Store, "create", lambda store, path, data: uploaded.append(path) or create(store, path, data))
    _, folder = ingest(*places)
    assert len(read_folder(folder)) == 129
    assert 0 < sum("tables/frames" in path for path in uploaded) <= 2 < len(Store(folder).list(""))


def test_ids_and_one_frames_image_are_read_without_the_rest(tmp_path, monkeypatch):
    for number in range(200):
        save_image(
            tmp_path / f"images/{number}.png", np.random.default_rng(number).integers(0, 256, (64, 64, 3), np.uint8)
        )
    (tmp_path / "said.conf").write_text("7,red")
    _, folder = ingest(tmp_path / "images", tmp_path / "said.conf", tmp_path / "store")
    table = tables.open_table(Store(tmp_path), folder.removeprefix(f"{tmp_path}/"))
    fetched, read = [], Store.read
    monkeypatch.setattr(Store, "read", lambda *arguments: fetched.append(read(*arguments)) or fetched[-1])

    frames, whole = Frames(table), sum(shard.size for shard in table.shards)
    assert len(frames.all) == 200 and sum(map(len, fetched)) < 0.08 * whole
    [(frame, [colour])] = frames.images({"7"}, ["colour"])
    assert colour == (tmp_path / "images/7.png").read_bytes() and sum(map(len, fetched)) < 0.45 * whole
