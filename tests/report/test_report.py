"""The report, in a real browser."""

import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.helpers import cli_here, program, read, write

MARKUP = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def show(browser):
    """Opens a report. A script's error, a dialog or a request to the network fails the test."""
    page, faults = browser.new_page(offline=True), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request))

    def opened(path, width=1280):
        page.set_viewport_size({"width": width, "height": 720})
        page.goto(f"file://{path}")
        return page

    yield opened
    page.close()
    assert not faults


def report_of(project, status=0):
    return f"{project.store}/{project.run_here(status=status).json['report']}"


@pytest.fixture(scope="module")
def second(tiny, tmp_path_factory):
    """The second version's report, where file names and words hold markup."""
    project = tiny.copy(tmp_path_factory.mktemp("report"))
    folder = f"{project.root}/images/ball/ball_1"
    write(f"{folder}/{MARKUP}.png", b"not an image")
    os.rename(f"{folder}/ball_1_1_1_crop.png", f'{folder}/"><!--<script>{MARKUP}.png')
    for role in ("depth", "mask"):
        os.remove(f"{folder}/ball_1_1_1_{role}crop.png")
    lines = [f"ball_1,</script>{MARKUP} café\n"] * 2 + [f"{MARKUP}{n},a hat\n" for n in range(4)]
    write(path := f"{project.root}/descriptions.csv", read(path) + "".join(lines).encode())
    return report_of(project)


@pytest.fixture(scope="module")
def of_uw(uw):
    return min(Path(uw, "reports").iterdir())


def column(page, number):
    return page.locator(f"#words tbody td:nth-child({number})").all_text_contents()


def test_it_opens_with_the_score_the_advice_and_the_datas_shape(show, of_uw, uw):
    page, top1 = show(of_uw), cli_here("models", "--store", uw, "--json").json[0]["top1"]
    summary = page.inner_text("#summary")
    assert f"It was right {top1:.1%} of the time. Guessing would be right 6.6%" in summary
    assert "rgbd-dataset" in summary and "v1 was the current model" in summary
    advice = page.inner_text("#advice")
    assert "44 of 51 categories" in advice and "238 of 300 described objects" in advice
    assert page.locator("#shape tr:nth-child(2) td").all_inner_texts()[:3] == ["Objects in a category", "1", "1"]
    assert page.locator("#tuning tr.chosen").count() == 1 and page.locator("#calibration circle").count() > 3
    assert "no earlier version" in page.inner_text("#change")


def test_a_change_and_rejects_and_users_text_stays_text(show, second):
    page = show(second)
    change = page.inner_text("#change")
    assert "Change from v1" in change and "from 384 to 386: 2 added, in ball." in change and "café" in change
    assert f"{MARKUP}.png" in page.inner_text("#rejects") and MARKUP in page.inner_text("#advice")
    assert page.locator("img[src=x]").count() == 0 and page.locator("img[title*='<!--<script>']").count() > 0
    assert page.evaluate("[...document.querySelectorAll('#words img')].filter(each => each.naturalWidth).length > 50")


@pytest.mark.slow
def test_an_unchanged_run_and_a_held_one(show, tiny, tmp_path):
    project = tiny.copy(tmp_path)
    page = show(report_of(project))
    assert "Nothing has changed" in page.inner_text("#outcome")
    assert "v1 was the current model" in page.inner_text("#standing")

    shutil.rmtree(tmp_path / "images/cone")
    page = show(report_of(project, status=3))
    assert "v2 was not the current model; v1 was" in page.inner_text("#standing")
    for place in ("#outcome", "#change"):
        assert "Objects went from 32 to 24: 8 removed, in cone." in page.inner_text(place)
    cli_here("promote", "v2", "--store", project.store)
    cli_here("report", "--store", project.store, "--output", tmp_path / "again.html")
    assert "v2 was the current model" in show(tmp_path / "again.html").inner_text("#standing")


@pytest.mark.slow
def test_a_quiet_night_keeps_the_comparison_and_outlasts_damage_to_what_it_does_not_need(tiny, tmp_path):
    project, said = tiny.copy(tmp_path), tmp_path / "descriptions.csv"
    whole = said.read_text()
    said.write_text("".join(line for line in whole.splitlines(True) if not line.startswith("cone")))
    project.run_here(status=3)
    said.write_text(f"{whole}ball_1,a round thing\n")
    assert all("Change from v1" in read(report_of(project)).decode() for _ in range(2))

    for path in tmp_path.glob("store/work/*.json"):
        if "advice" in json.loads(path.read_text()):
            path.write_text("{")
    record = json.loads((path := tmp_path / "store/models/v1/model.json").read_text())
    record["config"]["train"]["from_a_later_release"] = 1
    path.write_text(json.dumps(record))
    assert (
        "cannot be compared: configuration: unknown key train.from_a_later_release" in read(report_of(project)).decode()
    )


def test_a_version_with_no_score(show, tiny, tmp_path):
    project = tiny.copy(tmp_path, ["images"])
    (tmp_path / "descriptions.csv").write_text("id,text\n" + "ball_1,a red ball\nbox_8,a yellow box\n" * 2)
    page = show(report_of(project))
    assert "There is no score" in page.inner_text("#summary") and page.locator("#scores").count() == 0
    assert "30 of 32 objects have images but fewer than two descriptions" in page.inner_text("#advice")
    assert set(column(page, 5)) == {"not tested: too few objects"}


def test_words_sort_with_ties_by_support_and_filter(show, of_uw):
    page = show(of_uw)
    page.fill("#support", "2")
    page.get_by_role("button", name="F1", exact=True).click()
    rows = [row.split("\t") for row in page.locator("#words tbody tr").all_inner_texts() if "not tested" not in row]
    ranks = [(float(row[6]), int(row[2])) for row in rows]
    assert ranks == sorted(ranks, reverse=True) and min(support for _, support in ranks) == 2
    page.fill("#support", "")
    page.fill("#filter", "Bananas")
    assert column(page, 1) == ["banana"]


def test_the_filter_outlasts_back_and_the_focus_outlasts_show_more(show, of_uw, second):
    page = show(of_uw)
    page.locator("#more").press("Enter")
    assert page.evaluate("document.activeElement.parentElement.sectionRowIndex") == 100
    page.fill("#filter", "yellow")
    found = column(page, 1)
    show(second).go_back()
    assert page.input_value("#filter") == "yellow" and column(page, 1) == found and len(found) < 5


def test_a_picture_enlarges_by_key_or_click_and_one_under_the_threshold_says_so(show, of_uw):
    page = show(of_uw)
    page.locator("#more").click()
    for kind, open_it in (("best", lambda button: button.press("Enter")), ("under", lambda button: button.click())):
        button = page.locator(f"#words button:has(img.{kind})").first
        open_it(button)
        assert page.inner_text("#frame") == button.locator("img").get_attribute("title")
        assert ("under the threshold" in page.inner_text("#caption")) == (kind == "under")
        assert page.locator("#enlarged img").bounding_box()["width"] > 200
        page.keyboard.press("Escape")
        assert button.evaluate("button => button === document.activeElement")


def test_on_a_phone_the_header_and_the_word_stay_in_view(show, of_uw):
    page = show(of_uw, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator("#scroller").evaluate("box => { box.scrollIntoView(); box.scrollTo(300, 2000); }")
    box, header = (page.locator(name).first.bounding_box() for name in ("#scroller", "#words th"))
    word = page.locator("#words tbody td:first-child").nth(40).bounding_box()
    assert header["y"] == pytest.approx(box["y"], abs=1) and word["x"] == pytest.approx(box["x"], abs=1)
    assert page.evaluate("document.getElementById('scroller').scrollLeft") == 300 and word["width"] < 180
