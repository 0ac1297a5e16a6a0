"""`advise`, `words` and `diff`, on real data and on small stores."""

import shutil
from collections import Counter

import numpy as np
import pytest

from tests.helpers import FAST, QUICK, ROOT, cli_here, published
from wordsight import WordsightError, load


def ask(command, store, *arguments):
    return cli_here(command, *arguments, "--store", store, "--json").json


def test_advise_names_the_uw_samples_two_causes(uw):
    first, second, *_ = ask("advise", uw)["advice"]
    assert (first["kind"], first["count"], first["total"]) == ("one_object_categories", 44, 51)
    assert (second["kind"], second["count"], second["total"]) == ("objects_without_images", 238, 300)
    assert "1. 44 of 51 categories have only one object" in cli_here("advise", "--store", uw).out


def test_advise_raises_no_alarm_on_umbc(umbc):
    assert ask("advise", umbc)["advice"] == []
    assert cli_here("advise", "--store", umbc).out.startswith("Nothing stands out")
    assert "Minor: " in cli_here("advise", "--store", umbc, "--all").out


@pytest.fixture
def umbc_night(umbc, data, tmp_path):
    """The UMBC descriptions, and a function that makes v2 of other ones and gives the store."""

    def night(lines):
        store = shutil.copytree(umbc, tmp_path / "store")
        (tmp_path / "said.conf").write_text("\n".join(map(",".join, lines)))
        inputs = ["--images", data / "umbc/images", "--descriptions", tmp_path / "said.conf"]
        cli_here("run", *inputs, "--store", store, FAST, *QUICK, status=None)
        return store

    return [line.split(",", 1) for line in (data / "umbc/english_raw.conf").read_text().splitlines()], night


def category(name):
    return name.rpartition("/")[2].rpartition("_")[0]


@pytest.mark.slow
def test_advise_finds_descriptions_that_were_moved_to_other_categories(umbc_night):
    said, night = umbc_night
    names, rng = sorted({name for name, _ in said}), np.random.default_rng(0)
    moved = rng.choice(len(said), round(0.03 * len(said)), replace=False)
    for row in moved:
        said[row][0] = rng.choice([name for name in names if category(name) != category(said[row][0])])
    [advice] = ask("advise", night(said), "--version", "v2")["advice"]
    right = {case["id"] for case in advice["cases"]} & {f"said.conf:{row + 1}" for row in moved}
    assert len(right) >= len(moved) / 2 and len(right) >= advice["count"] / 2


@pytest.mark.slow
@pytest.mark.parametrize("change", ["halved", "reworded", "vague"])
def test_diff_names_the_words_of_the_category_that_changed_first(umbc_night, change):
    said, night = umbc_night
    rewrite = {
        "halved": lambda row, text: text if row % 2 else None,
        "reworded": lambda row, text: text.replace("eggplant", "brinjal"),
        "vague": lambda row, text: "a thing",
    }[change]
    lines = [
        (name, rewrite(row, text) if category(name) == "eggplant" else text) for row, (name, text) in enumerate(said)
    ]
    difference = ask("diff", night([line for line in lines if line[1]]), "v1", "v2")
    assert [list(each["where"]) for each in difference["data"]] == [[], [], ["eggplant"]]
    first = [each["word"] for each in difference["words"][:2]]
    assert "eggplant" in first and set(first) <= {"eggplant", "brinjal", "purple", "thing"}


@pytest.mark.slow
def test_advise_finds_two_objects_whose_images_were_swapped(tiny, tmp_path):
    project = tiny.copy(tmp_path)
    ball, cone, aside = tmp_path / "images/ball/ball_1", tmp_path / "images/cone/cone_8", tmp_path / "aside"
    for source, target in ((ball, aside), (cone, ball), (aside, cone)):
        source.rename(target)
    for folder, old in ((ball, "cone_8"), (cone, "ball_1")):
        for path in list(folder.iterdir()):
            path.rename(folder / path.name.replace(old, folder.name))
    project.run_here(status=None)
    found = {each["kind"]: each for each in ask("advise", project.store, "--version", "v2")["advice"]}
    assert {case["id"] for case in found["unrecognised_objects"]["cases"][:2]} == {"ball_1", "cone_8"}


def test_words_gives_the_support_that_the_scores_rest_on(uw):
    words, tables = ask("words", uw), published(uw, ["descriptions", "classifiers", "metrics"])
    assert {each["word"] for each in words} == set(tables["classifiers"]["word"].to_pylist())
    assert all((each["support"] < 2) == (each["status"] == "too few objects") for each in words)
    used = [row for row in tables["descriptions"].to_pylist() if row["match"] == "object"]
    uses = Counter(row["object_id"] for row in used if "yellow" in row["text"].lower())
    [yellow] = [each for each in words if each["word"] == "yellow"]
    assert (yellow["objects"], yellow["support"]) == (len(uses), sum(count >= 2 for count in uses.values()))

    assert [each["word"] for each in ask("words", uw, "Bananas")] == ["banana"]
    best = [(each["f1"], each["support"]) for each in ask("words", uw, "--sort", "f1", "--min-support", 3)]
    tested = [each for each in best if each[0] is not None]
    assert best[: len(tested)] == sorted(tested, reverse=True) and min(support for _, support in best) == 3
    assert "no such word" in cli_here("words", "zzz", "--store", uw).out


@pytest.mark.slow
def test_diff_of_descriptions_settings_and_a_taught_word(tiny, tmp_path):
    project = tiny.copy(tmp_path)
    said = tmp_path / "descriptions.csv"
    said.write_text(said.read_text().replace(" cone", " funnel"))
    project.run_here("--set=train.views=3", status=None)
    difference = ask("diff", project.store, "v1", "2")
    assert {(each["word"], each["change"]) for each in difference["words"][:2]} == {
        ("cone", "lost"),
        ("funnel", "gained"),
    }
    assert {"key": "train.views", "before": 12, "after": 3} in difference["settings"]
    assert "Words gained: funnel." in cli_here("diff", "v1", "v2", "--store", project.store).out

    same = cli_here("diff", "v1", "v1", "--store", project.store).out
    assert "No word has changed." in same and "The settings are the same." in same
    taught = load(project.store).teach("my toy", [f"{project.root}/images/box/box_1/box_1_1_1_crop.png"], user="ana")
    [word] = ask("diff", project.store, taught.record.base, taught.record.model)["words"]
    assert (word["word"], word["change"]) == ("my toy", "gained")
    assert ask("words", project.store, "--user", "ana")[0]["status"] == "taught"
    for word in ("my toy", "red"):
        earlier, taught = taught, taught.teach(word, [f"{project.root}/images/can/can_1/can_1_1_1_crop.png"], "ana")
        [found] = ask("diff", project.store, earlier.version, taught.version)["words"]
        assert (found["word"], found["change"]) == (word, "taught anew")
    with pytest.raises(WordsightError, match="has no version v9"):
        ask("diff", project.store, "v1", "v9")


def test_they_read_a_released_store_and_write_nothing(tmp_path):
    shutil.unpack_archive(ROOT / "tests/store/released/format-1.zip", tmp_path)

    def files():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    store, before = tmp_path / "store", files()
    assert ask("advise", store)["model"] == "v1" and "blue" in [each["word"] for each in ask("words", store)]
    assert [each["word"] for each in ask("diff", store, "v1", "v2")["words"]] == ["My meds"]
    assert files() == before
