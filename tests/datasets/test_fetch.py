"""`fetch`, against a server on loopback."""

import io
import os
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.helpers import cli, read
from wordsight import WordsightError
from wordsight.datasets import download, fetch
from wordsight.store.store import Store

ZIP = "/rgbd-dataset_eval/rgbd-dataset_eval.zip"


def tar(names):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name in names:
            (info := tarfile.TarInfo(f"rgbd-dataset/apple/apple_1/{name}")).size = len(name)
            archive.addfile(info, io.BytesIO(name.encode()))
    return buffer.getvalue()


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        site, data = self.server, self.server.files.get(self.path)
        if site.errors:
            return self.send_error(site.errors.pop(0))
        if data is None:
            return self.send_error(404)
        ranged = site.ranges and self.headers["Range"]
        start, last = map(int, ranged[6:].split("-")) if ranged else (0, len(data) - 1)
        body = data[start : last + 1]
        site.served.append((self.path, start, len(body)))
        self.send_response(206 if ranged else 200)
        self.send_header("Content-Range", f"bytes {start}-{last}/{len(data)}")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", str(hash(data)))
        self.end_headers()
        return self.wfile.write(body[: len(body) // 2] if site.drops(start) else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(download, "PART_BYTES", 1000)
    monkeypatch.setattr(download, "ATTEMPTS", 2)
    monkeypatch.setattr(download, "FIRST_WAIT_SECONDS", 0.01)
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.served = []
        server.ranges = True
        server.drops = lambda _: False
        server.errors = []  # the statuses with which to answer the next requests
        server.files = {f"/{folder}/{name}": b"apple/apple_1_1_2,red\n" for name, folder in fetch.DESCRIPTIONS.items()}
        server.files |= {ZIP: os.urandom(4500), "/rgbd-dataset_eval/testinstance_ids.txt": b"apple_1"}
        server.files["/rgbd-dataset/apple_1.tar"] = server.files["/rgbd-dataset/rgbd-dataset.tar"] = tar(
            f"apple_1_1_{frame}_{ending}" for frame in (2, 20) for ending in ("crop.png", "depthcrop.png", "loc.txt")
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_broken_copy_resumes_and_a_finished_one_is_not_repeated(site, place):
    site.drops = lambda start: start >= 3000
    with pytest.raises(WordsightError, match="resumes"):
        fetch.fetch(place, "40k", site.url, site.url)
    assert "rgbd-dataset_eval.zip" not in Store(place).list("")
    for expected in ([3000, 4000], []):
        site.drops, site.served = lambda _: False, []
        images, _ = fetch.fetch(place, "40k", site.url, site.url)
        assert [start for _, start, length in site.served if length > 1] == expected
    assert read(images) == site.files[ZIP] and len(Store(place).list("")) == 4


def test_parts_of_a_file_that_has_since_changed_are_not_used(site, tmp_path):
    site.drops = lambda start: start >= 3000
    with pytest.raises(WordsightError):
        fetch.fetch(tmp_path, "40k", site.url, site.url)
    site.files[ZIP], faults = os.urandom(4500), iter([True])
    site.drops = lambda start: start == 2000 and next(faults, False)  # a passing fault is retried
    assert read(fetch.fetch(tmp_path, "40k", site.url, site.url)[0]) == site.files[ZIP]


def test_a_server_without_ranges_and_a_wrong_size(site, tmp_path, monkeypatch):
    site.ranges = False
    assert read(fetch.fetch(tmp_path, "all", site.url, site.url)[0]) == site.files["/rgbd-dataset/rgbd-dataset.tar"]
    monkeypatch.setitem(fetch.KNOWN_SIZES, site.url + ZIP, 5000)
    with pytest.raises(WordsightError, match="has 4,500 bytes; expected 5,000"):
        fetch.fetch(tmp_path, "40k", site.url, site.url)


def test_the_papers_frames_are_taken_from_each_objects_tar(site, place):
    result = cli("fetch", place, "--frames", "paper", "--images-url", site.url, "--descriptions-url", site.url)
    assert "non-commercial" in result.err and "--preset paper" in result.out
    endings = ("crop.png", "depthcrop.png", "loc.txt")
    assert sorted(Store(place).list("described")) == [f"apple/apple_1/apple_1_1_2_{ending}" for ending in endings]


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_busy_server_is_asked_again_but_not_for_ever(site, status):
    site.errors = [status]
    assert download.get(site.url + ZIP).content == site.files[ZIP]
    site.errors = [status] * 3
    with pytest.raises(WordsightError, match=f"cannot fetch .*{status}"):
        download.get(site.url + ZIP)
    assert site.errors == [status]


@pytest.mark.parametrize("status", [403, 404])
def test_a_refusal_is_not_retried(site, status):
    site.errors = [status]
    with pytest.raises(WordsightError, match=f"cannot fetch .*{status}"):
        download.get(site.url + ZIP)
