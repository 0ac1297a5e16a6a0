"""Members are read in place, with or without what zipfile and tarfile do not document."""

import io
import random
import tarfile
import zipfile

import pytest

from wordsight import WordsightError
from wordsight.pipelines.ingest import archives
from wordsight.transforms.images.pixels import BadImage

CONTENT = {"empty.png": b"", "café/a.png": b"red " * 500, "b.png": random.Random(0).randbytes(3000)}


def write_zip(path, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in CONTENT.items():
            archive.writestr(name, data)
    return path


def read_all(path):
    contents = archives.read_members(str(path), archives.members(str(path)))
    return {member.name: data for member, data in contents.items()}


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_each_compression_of_a_zip_is_unpacked(tmp_path, method):
    assert read_all(write_zip(tmp_path / "set.zip", method)) == CONTENT


def test_a_damaged_member_costs_only_itself(tmp_path):
    path = write_zip(tmp_path / "set.zip", zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(b"red ", b"bed ", 1))
    contents = read_all(path)
    assert isinstance(contents["café/a.png"], BadImage) and "CRC" in str(contents["café/a.png"])
    assert contents["b.png"] == CONTENT["b.png"]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip_is_read_when_zipfile_does_not_say_where_its_index_starts(tmp_path, monkeypatch, method):
    class WithoutStart(zipfile.ZipFile):
        def infolist(self):
            if self.filename:
                del self.start_dir
            return super().infolist()

    path = write_zip(tmp_path / "set.zip", method)
    monkeypatch.setattr(zipfile, "ZipFile", WithoutStart)
    assert read_all(path) == CONTENT


@pytest.mark.parametrize("has_offset", [True, False])
def test_a_tar_that_is_cut_between_members_is_refused(tmp_path, monkeypatch, has_offset):
    class WithoutOffset(tarfile.TarFile):
        def __iter__(self):
            yield from super().__iter__()
            del self.offset

    path = tmp_path / "set.tar"
    with tarfile.open(path, "w") as archive:
        for name, data in CONTENT.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    if not has_offset:
        monkeypatch.setattr(tarfile, "open", WithoutOffset.open)
    assert read_all(path) == CONTENT

    whole = path.read_bytes()
    path.write_bytes(whole[: whole.index(b"b.png")])
    with pytest.raises(WordsightError, match="no end marker"):
        archives.members(str(path))
