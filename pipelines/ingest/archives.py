"""Members of zip and tar files, read in place by their offsets."""

import gzip
import io
import math
import posixpath
import tarfile
import zipfile
import zlib
from dataclasses import dataclass
from itertools import pairwise
from typing import IO, NamedTuple

from wordsight.io import files
from wordsight.io.redact import redact
from wordsight.pipelines.ingest import zip_members
from wordsight.schemas.errors import WordsightError
from wordsight.transforms.images.pixels import MAX_FILE_BYTES, BadImage
from wordsight.transforms.inputs.layout import is_frame_file

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
# Neighbouring members are fetched in one request, unless this much lies between them or the request would be too long.
LONGEST_GAP = 256 * 1024
LONGEST_REQUEST = 16 * 2**20


class Member(NamedTuple):
    """A file in an archive. Its bytes lie from `start` up to `end`, which in a zip takes in its header."""

    name: str
    start: int
    end: int
    size: int  # unpacked
    crc: int
    method: int | None  # a zip's compression, or None in a tar


@dataclass
class _Request:
    """Members that lie near each other, in order, and so are fetched together."""

    members: list[Member]

    @property
    def start(self) -> int:
        return self.members[0].start

    @property
    def end(self) -> int:
        return self.members[-1].end

    def has_room_for(self, member: Member) -> bool:
        return member.start - self.end < LONGEST_GAP and member.end - self.start < LONGEST_REQUEST


def is_archive(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)


def stem(name: str) -> str:
    """An archive's name without its suffix."""
    suffix = next(suffix for suffix in SUFFIXES if name.lower().endswith(suffix))
    return name[: -len(suffix)]


def members(uri: str) -> list[Member]:
    """The members that are files. A tar has no index, so it is read through."""
    is_zip = files.file_name(uri).lower().endswith(".zip")
    try:
        with _open(uri) as file:
            return _zip_members(file) if is_zip else _tar_members(file)
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise WordsightError(f"{redact(uri)}: the archive is damaged or cut short ({error})") from None


def read_members(uri: str, wanted: list[Member]) -> dict[Member, bytes | BadImage]:
    """Each member's content, or the reason why it cannot be unpacked."""
    requests = _requests(wanted)
    contents = {}
    for request, block in zip(requests, _fetch(uri, requests), strict=True):
        for member in request.members:
            stored = block[member.start - request.start : member.end - request.start]
            contents[member] = _unpack(member, stored)
    return contents


def _is_gzipped(uri: str) -> bool:
    return files.file_name(uri).lower().endswith("gz")


def _open(uri: str) -> IO[bytes]:
    fs, path = files.locate(uri)
    return fs.open(path, block_size=8 * 2**20, compression="gzip" if _is_gzipped(uri) else None)


def _clean(name: str) -> str:
    """`./a//b` and `a\\b` as `a/b`."""
    return "/".join(part for part in name.replace("\\", "/").split("/") if part not in ("", "."))


def _zip_members(file: IO[bytes]) -> list[Member]:
    with zipfile.ZipFile(file) as archive:
        infos = sorted(archive.infolist(), key=lambda info: info.header_offset)
        # zipfile does not document `start_dir`. Without it, the zip's index is fetched along with the last member.
        end_of_members = getattr(archive, "start_dir", None) or file.seek(0, io.SEEK_END)
    if any(zip_members.is_encrypted(info) for info in infos):
        raise zipfile.BadZipFile("it is encrypted")
    boundaries = [info.header_offset for info in infos] + [end_of_members]
    return [
        Member(_clean(zip_members.name(info)), start, end, info.file_size, info.CRC, info.compress_type)
        for info, (start, end) in zip(infos, pairwise(boundaries), strict=True)
        if not info.filename.endswith(("/", "\\"))
    ]


def _tar_members(file: IO[bytes]) -> list[Member]:
    found: dict[str, Member] = {}  # a later member replaces one of the same name
    with tarfile.open(fileobj=file, mode="r:") as archive:
        for info in archive:
            name = _clean(info.name)
            if info.isreg():
                end = info.offset_data + info.size
                found[name] = Member(name, info.offset_data, end, info.size, _tar_crc(archive, info), method=None)
            elif info.islnk() or info.issym():
                target = _link_target(info)
                if target in found:
                    found[name] = found[target]._replace(name=name)
                elif is_frame_file(name):
                    raise tarfile.ReadError(f"{name} links to {info.linkname}, which does not come before it")
        # tarfile stops quietly at a cut or a bad header. A whole tar has a block of zeros there.
        file.seek(_end_of_members(archive))
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it has no end marker")
    return list(found.values())


def _tar_crc(archive: tarfile.TarFile, info: tarfile.TarInfo) -> int:
    """A tar holds no checksum of a file's content, so one is computed, but only for a file that may be used."""
    if info.size > MAX_FILE_BYTES or not is_frame_file(_clean(info.name)):
        return 0
    content = archive.extractfile(info)
    return zlib.crc32(content.read()) if content else 0


def _link_target(link: tarfile.TarInfo) -> str:
    """A symbolic link's path starts from the link's own folder, and a hard link's from the top of the archive."""
    folder = posixpath.dirname(_clean(link.name)) if link.issym() else ""
    return _clean(posixpath.normpath(posixpath.join(folder, link.linkname)))


def _end_of_members(archive: tarfile.TarFile) -> int:
    """Where tarfile stopped reading. It does not document `offset`, so without that the last member shows it."""
    if hasattr(archive, "offset"):
        return archive.offset
    if not archive.getmembers():
        return 0
    last = archive.getmembers()[-1]
    blocks = math.ceil(last.size / tarfile.BLOCKSIZE) if last.isreg() else 0
    return last.offset_data + blocks * tarfile.BLOCKSIZE


def _requests(wanted: list[Member]) -> list[_Request]:
    requests: list[_Request] = []
    for member in sorted(set(wanted), key=lambda member: member.start):
        if requests and requests[-1].has_room_for(member):
            requests[-1].members.append(member)
        else:
            requests.append(_Request([member]))
    return requests


def _fetch(uri: str, requests: list[_Request]) -> list[bytes]:
    if _is_gzipped(uri):  # gzip can only be read from its start, so the requests take turns
        blocks = []
        with _open(uri) as file:
            for request in requests:
                file.seek(request.start)
                blocks.append(file.read(request.end - request.start))
        return blocks

    fs, path = files.locate(uri)

    def fetch_one(request: _Request) -> bytes:
        end = max(request.end, request.start + 1)  # an empty file's range would be no valid request
        return fs.cat_file(path, start=request.start, end=end)

    return files.concurrently(fetch_one, requests)


def _unpack(member: Member, stored: bytes) -> bytes | BadImage:
    if member.method is None:
        return stored
    try:
        return zip_members.unpack(stored, member.name, member.method, member.size, member.crc)
    except zipfile.BadZipFile as error:
        return BadImage(f"it cannot be unpacked from the zip ({error})")
