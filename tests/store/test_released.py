"""What earlier releases wrote and documented still works. released/make_format_1.py made the store."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import wordsight
from tests.helpers import ROOT, cli, current, published
from tests.test_docs import run_examples
from wordsight.store import gc, registry, runs
from wordsight.store.store import Store

RELEASE = "03d5324"


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("released") / "format-1.zip", tmp_path)
    return tmp_path


def assert_same_answers(folder, except_for=(), tolerance=1e-3):
    recorded = json.loads((folder / "answers.json").read_text())
    views = [(folder / path, folder / path.replace("_crop", "_depthcrop")) for path in recorded["scene"]]
    scene = wordsight.load(folder / "store", alias="ana").look([*views, folder / recorded["scene"][0]])
    found = {(row["index"], row["word"]): row["probability"] for row in scene.describe(top=100).to_dicts()}
    expected = {(row["index"], row["word"]): row["probability"] for row in recorded["words"]}
    found, expected = (
        {key: value for key, value in each.items() if key[1] not in except_for} for each in (found, expected)
    )
    assert len(expected) >= 40 and found == pytest.approx(expected, abs=tolerance)
    assert scene.resolve("bring me my meds").filter("fits")["index"][0] in (0, 4)


def test_a_released_store_opens_whole_and_gives_the_same_probabilities(released):
    store = Store.open(released / "store")
    assert [registry.is_whole(store, version) for version in registry.versions(store, pytest.fail)] == [True, True]
    assert [run.outcome for run in runs.read_all(store, pytest.fail)] == ["published"]
    assert len(wordsight.load(store.uri, alias="robot").search("blue")) == 10
    cli("report", "--store", store.uri, "--output", released / "report.html")
    gc.collect(store, 0, dry_run=False)
    published(store.uri, current(store.uri)["tables"])
    assert_same_answers(released)


def test_a_new_run_on_a_released_store_encodes_nothing_again_and_fits_the_same_words(released):
    settings = {"encoder.model": str(released / "network"), "encoder.size": 56, "encoder.precision": "float32"}
    run = wordsight.run(
        released / "images", released / "descriptions.csv", released / "store", preset="fast", settings=settings
    )
    assert (run.stages.extract.computed, run.stages.extract.reused) == (0, 16)
    assert run.outcome == "published" and list(run.users) == ["ana"]
    # The taught word is learnt afresh, and `describe` no longer lists a word that is said of every object.
    # The solver stops near the optimum, from which the recorded probabilities are themselves up to 0.004 away.
    assert_same_answers(released, except_for=("My meds", "small"), tolerance=0.005)


@pytest.mark.slow
def test_every_example_in_the_released_docs_runs(after_default_demo, tmp_path):
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True)

    pages = re.findall(r"(?m)^(?:README|docs/\w+)\.md$", git("ls-tree", "-r", "--name-only", RELEASE))
    assert len(pages) == 11
    for page in pages:
        run_examples(git("show", f"{RELEASE}:{page}"), shutil.copytree(after_default_demo, tmp_path / "docs"))
        shutil.rmtree(tmp_path / "docs")
