import asyncio

import fsspec
import pytest
from fsspec.asyn import AsyncFileSystem
from fsspec.implementations.memory import MemoryFileSystem

from tests.helpers import write
from wordsight import WordsightError
from wordsight.io import files, s3


def test_many_files_are_read_in_order_whatever_their_names(place):
    content = {name: name.encode() for name in ("b.png", "a[1].png", "a*.png", "é +%20&#?/x y.png")} | {"empty": b""}
    for name, data in content.items():
        write(f"{place}/{name}", data)
    assert files.read_many(place, list(content)) == list(content.values())
    assert {name: found.size for name, found in files.walk(place).items()} == {n: len(d) for n, d in content.items()}


@pytest.mark.parametrize("most", [1, 500])
def test_a_listing_split_by_folder_misses_nothing(bucket, monkeypatch, most):
    monkeypatch.setattr(s3, "MOST_FOLDERS", most)
    names = {"top.png", "a/1.png", "a/b/2.png", "ab/3.png", "c [1]/4.png"}
    for name in names:
        write(f"{bucket}/{name}", name.encode())
    write(f"{bucket}-beside/5.png", b"")
    assert set(found := files.walk(bucket, large=True)) == names and found == files.walk(bucket)


def test_a_file_that_has_gone_is_named(bucket):
    with pytest.raises(WordsightError, match="was listed, but has gone"):
        files.read_many(bucket, ["missing.png"])


def test_reading_stops_at_the_first_failure():
    asked = []

    class Down(AsyncFileSystem):
        async def _cat_file(self, path):
            asked.append(path)
            await asyncio.sleep(0.01)
            raise ConnectionError("down")

    fsspec.register_implementation("down", Down, clobber=True)
    with pytest.raises(ConnectionError, match="down"):
        files.read_many("down://set", [f"{number}.png" for number in range(2000)])
    assert 0 < len(asked) <= 2 * files.CONNECTIONS


def test_files_are_read_if_fsspec_renames_its_coroutine():
    class Renamed(MemoryFileSystem):
        async_impl = True

    fsspec.register_implementation("renamed", Renamed, clobber=True)
    fs, root = files.locate("renamed://set")
    for name in "abc":
        fs.pipe_file(f"{root}/{name}", name.encode())
    assert files.read_many("renamed://set", ["c", "a", "b"]) == [b"c", b"a", b"b"]
    with pytest.raises(WordsightError, match="was listed, but has gone"):
        files.read_many("renamed://set", ["a", "missing"])
