"""The report, in a real browser."""

import os

import pytest
from playwright.sync_api import sync_playwright

from tests.helpers import program, read, write

MARKUP = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture(scope="module")
def page(tiny, tmp_path_factory):
    """The second version's report, where file names and words hold markup."""
    browser_path, project = program("chromium"), tiny.copy(tmp_path_factory.mktemp("report"))
    folder = f"{project.root}/images/ball/ball_1"
    write(f"{folder}/{MARKUP}.png", b"not an image")
    os.rename(f"{folder}/ball_1_1_1_crop.png", f'{folder}/"><!--<script>{MARKUP}.png')
    for role in ("depth", "mask"):
        os.remove(f"{folder}/ball_1_1_1_{role}crop.png")
    write(path := f"{project.root}/descriptions.csv", read(path) + f"ball_1,</script>{MARKUP} café\n".encode() * 2)
    report = project.run_here().json["report"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path, args=QUIET).new_page(offline=True)
        page.faults = []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: page.faults.append(fault))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or page.faults.append(request))
        page.goto(f"file://{project.store}/{report}")
        yield page


def column(page, number):
    return page.locator(f"#words tbody td:nth-child({number})").all_text_contents()


def test_it_shows_the_run_with_no_error_and_no_network(page):
    assert "128" in page.inner_text("#read") and "±" in page.inner_text("#scores")
    assert page.locator("#tuning tr.chosen").count() == 1 and page.locator("#calibration circle").count() > 3
    assert "Change from v1" in page.inner_text("#change") and "café" in page.inner_text("#change")
    assert page.evaluate("document.images.length > 50 && [...document.images].every(image => image.naturalWidth > 0)")
    assert not page.faults


def test_users_text_stays_text(page):
    assert f"{MARKUP}.png" in page.inner_text("#rejects")
    assert page.locator("img[src=x]").count() == 0 and page.locator("img[title*='<!--<script>']").count() > 0


def test_words_sort_and_filter(page):
    for descending in (True, False):
        page.get_by_role("button", name="Objects").click()
        counts = list(map(int, column(page, 3)))
        assert counts == sorted(counts, reverse=descending) and len(set(counts)) > 2
    page.fill("#filter", "BL")
    assert sorted(column(page, 1)) == ["block", "blue"]
    page.fill("#filter", "")
