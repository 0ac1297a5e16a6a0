"""Members of zip and tar files, read in place by their offsets."""

import gzip
import io
import posixpath
import struct
import tarfile
import zipfile
import zlib
from contextlib import suppress
from typing import IO, NamedTuple

from wordsight.io import files
from wordsight.io.redact import redact
from wordsight.schemas.errors import WordsightError
from wordsight.transforms.images.pixels import MAX_FILE_BYTES, BadImage
from wordsight.transforms.inputs.layout import is_frame_file

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
# Neighbouring members are fetched in one request unless this much lies between them.
GAP = 256 * 1024


class Member(NamedTuple):
    name: str
    start: int
    end: int
    size: int  # unpacked
    crc: int
    method: int | None  # a zip's compression


def is_archive(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)


def stem(name: str) -> str:
    return next(name[: -len(suffix)] for suffix in SUFFIXES if name.lower().endswith(suffix))


def _open(uri: str) -> IO[bytes]:
    fs, path = files.locate(uri)
    packed = files.file_name(uri).lower().endswith("gz")
    return fs.open(path, block_size=8 * 2**20, compression="gzip" if packed else None)


def members(uri: str) -> list[Member]:
    """The members that are files. A tar has no index, so it is read through."""
    try:
        with _open(uri) as file:
            found = _zip_members(file) if files.file_name(uri).lower().endswith(".zip") else _tar_members(file)
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise WordsightError(f"{redact(uri)}: the archive is damaged or cut short ({error})") from None
    return found


def _clean(name: str) -> str:
    return "/".join(part for part in name.replace("\\", "/").split("/") if part not in ("", "."))


def _zip_name(info: zipfile.ZipInfo) -> str:
    """macOS and `zip` write UTF-8 without setting the flag that says so."""
    with suppress(UnicodeError):
        return info.filename if info.flag_bits & 0x800 else info.filename.encode("cp437").decode()
    return info.filename


def _zip_members(file: IO[bytes]) -> list[Member]:
    with zipfile.ZipFile(file) as archive:
        infos = sorted(archive.infolist(), key=lambda info: info.header_offset)
        ends = [info.header_offset for info in infos[1:]] + [archive.start_dir]
    if any(info.flag_bits & 1 for info in infos):
        raise zipfile.BadZipFile("it is encrypted")
    return [
        Member(_clean(_zip_name(info)), info.header_offset, end, info.file_size, info.CRC, info.compress_type)
        for info, end in zip(infos, ends, strict=False)
        if not info.filename.endswith(("/", "\\"))
    ]


def _tar_members(file: IO[bytes]) -> list[Member]:
    found: dict[str, Member] = {}  # a later member replaces one of the same name
    with tarfile.open(fileobj=file, mode="r:") as archive:
        for info in archive:
            name = _clean(info.name)
            if info.isreg():
                content = archive.extractfile(info) if info.size <= MAX_FILE_BYTES and is_frame_file(name) else None
                crc = zlib.crc32(content.read()) if content else 0
                found[name] = Member(name, info.offset_data, info.offset_data + info.size, info.size, crc, None)
            elif info.islnk() or info.issym():
                target = _clean(
                    posixpath.normpath(posixpath.join(posixpath.dirname(name) if info.issym() else "", info.linkname))
                )
                if target in found:
                    found[name] = found[target]._replace(name=name)
                elif is_frame_file(name):
                    raise tarfile.ReadError(f"{name} links to {info.linkname}, which does not come before it")
        file.seek(archive.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):  # tarfile stops quietly at a cut or a bad header
            raise tarfile.ReadError("it has no end marker")
    return list(found.values())


def read_members(uri: str, wanted: list[Member]) -> dict[Member, bytes | BadImage]:
    runs: list[list[Member]] = []
    for member in sorted(set(wanted), key=lambda member: member.start):
        if runs and member.start - runs[-1][-1].end < GAP and member.end - runs[-1][0].start < 16 * 2**20:
            runs[-1].append(member)
        else:
            runs.append([member])
    if files.file_name(uri).lower().endswith("gz"):  # gzip can only be read from its start
        with _open(uri) as file:
            blocks = [file.read(run[-1].end - file.seek(run[0].start)) for run in runs]
    else:
        fs, path = files.locate(uri)
        blocks = files.concurrently(
            lambda run: fs.cat_file(path, start=run[0].start, end=max(run[-1].end, run[0].start + 1)), runs
        )
    return {
        member: _unpack(member, block[member.start - run[0].start : member.end - run[0].start])
        for run, block in zip(runs, blocks, strict=True)
        for member in run
    }


def _unpack(member: Member, data: bytes) -> bytes | BadImage:
    if member.method is None:
        return data
    info = zipfile.ZipInfo(member.name)
    try:
        header = 30 + sum(struct.unpack_from("<HH", data, 26))  # the fixed part, the name and the extra field
        info.compress_type, info.compress_size, info.file_size, info.CRC = (
            member.method,
            len(data) - header,
            member.size,
            member.crc,
        )
        return zipfile.ZipExtFile(io.BytesIO(data[header:]), "r", info).read(member.size + 1)
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, NotImplementedError) as error:
        return BadImage(f"it cannot be unpacked from the zip ({error})")
