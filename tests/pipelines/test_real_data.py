"""The real UW sample and the real UMBC set."""

import shutil

import numpy as np
import pytest

import wordsight
from benchmarks.accuracy import taught_accuracy
from tests.helpers import FAST, assert_same_tables, cli_here, filesystem, published

UW = "uw/UW_document_per_instance_english.conf"


def run(images, descriptions, store, *options):
    return cli_here(
        "run", "--images", images, "--descriptions", descriptions, "--store", store, "--json", FAST, *options
    ).json


def test_the_uw_sample_is_published_whole(uw):
    tables = published(uw)
    assert [len(tables[name]) for name in ("frames", "descriptions", "features", "rejects")] == [609, 7455, 609, 0]
    assert (
        sum(tables["frames"]["has_depth"].to_pylist()) == 566
        and len(set(tables["descriptions"]["object_id"].to_pylist())) == 300
    )
    words = set(tables["classifiers"]["word"].to_pylist())
    assert {"small", "round", "can", "top", "apple"} <= words and not {"the", "appl"} & words
    assert {"small", "round", "plastic"} <= set(tables["annotations"]["word"].to_pylist())


@pytest.mark.slow
@pytest.mark.parametrize("zipped", [False, True])
def test_minio_and_a_zip_give_the_same_tables(uw, data, bucket, tmp_path, zipped):
    fs, path = filesystem(bucket)
    images = (
        shutil.make_archive(tmp_path / "uw", "zip", data / "uw", "rgbd-dataset")
        if zipped
        else f"{data}/uw/rgbd-dataset/"
    )
    fs.put(images, f"{path}/{(name := 'uw.zip' if zipped else 'uw')}", recursive=not zipped)
    fs.put(str(data / UW), f"{path}/{UW[3:]}")
    run(f"{bucket}/{name}", f"{bucket}/{UW[3:]}", f"{bucket}/store")
    assert_same_tables(published(f"{bucket}/store"), published(uw))


def test_depth_alone_tells_real_categories_apart(uw):
    result = cli_here("evaluate", "--store", uw, "--protocol", "category", "--json").json["evaluation"]
    assert result["chance"] == 1 / 8 and result["scores"]["depth_by_object"]["mean"] > 0.6


@pytest.mark.slow
def test_official_trials_on_the_sample_say_that_it_is_part_of_the_set(uw, data):
    result = cli_here("evaluate", "--store", uw, "--protocol", "category", "--trials", data / "uw/testinstance_ids.txt")
    assert result.out.count("part of the set: 609 frames") == 3


def test_umbc_picks_one_of_18_unseen_objects(umbc):
    held_out = wordsight.load(umbc).record.held_out
    assert held_out.candidates == 18 and held_out.scores["top1"].mean >= 0.85


@pytest.mark.slow
def test_umbc_over_three_splits(umbc):
    result = cli_here("evaluate", "--store", umbc, "--json").json["evaluation"]
    assert result["repeats"] == 3 and result["scores"]["top1"]["mean"] >= 0.85


@pytest.mark.slow
def test_a_model_that_never_saw_the_objects_picks_them_through_the_public_api(shared_ray, data, tmp_path):
    shutil.copytree(data / "umbc/images", tmp_path / "images", ignore=shutil.ignore_patterns("*_4"))
    run(tmp_path / "images", data / "umbc/english_raw.conf", tmp_path / "store")
    objects = sorted((data / "umbc/images").glob("*/*_4"))
    model, names = wordsight.load(tmp_path / "store"), [f"{path.parent.name}/{path.name}" for path in objects]
    scenes = [model.look([path / f"{path.name}_{view}.png" for path in objects]) for view in range(1, 5)]
    said = [line.split(",", 1) for line in (data / "umbc/english_raw.conf").read_text().splitlines()]
    assert (
        np.mean([names[s.resolve(text)["index"][0]] == key for key, text in said if key in names for s in scenes])
        >= 0.82
    )


@pytest.mark.slow
def test_a_word_taught_from_two_views_picks_the_other_views(umbc, data, tmp_path):
    assert taught_accuracy(wordsight.load(shutil.copytree(umbc, tmp_path / "store")), data)[0] >= 0.9
