"""Where each frame's files lie: in a folder, in archives, or wherever a manifest says."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

from wordsight import files
from wordsight.pipelines import archives
from wordsight.redact import redact
from wordsight.schemas.errors import WordsightError
from wordsight.store.store import Store, dump, fingerprint, now
from wordsight.transforms.layout import Entry, find_frames, is_frame_file, is_hidden
from wordsight.transforms.manifest import read_manifest
from wordsight.transforms.pixels import MAX_FILE_BYTES, BadImage
from wordsight.transforms.records import MAX_TABLE_BYTES, TABLE_SUFFIXES


class File(NamedTuple):
    base: str  # the URI of its folder tree, or of its archive
    path: str | archives.Member
    size: int  # -1 if a manifest names it but it is missing
    stamp: str
    archive_stamp: str = ""


@dataclass(frozen=True)
class Inventory:
    entries: list[Entry]
    strays: list[tuple[str, str]]
    files: dict[str, File]  # by the paths in the entries


class Listing:
    """One look at the image set. Its key changes whenever a file does; archives are opened only by `inventory`."""

    def __init__(self, uri: str) -> None:
        self.single, self.uri = files.stat(uri), files.portable(uri)
        name = files.file_name(uri)
        self.manifest = None
        if self.single is None:
            self.stats = files.walk(
                uri, lambda path: is_frame_file(path) or (archives.is_archive(path) and not is_hidden(path)), large=True
            )
            self.key = fingerprint(self.stats)
        elif archives.is_archive(name):
            self.stats = {name: self.single}
            self.key = fingerprint(self.stats, "archive")
        elif name.lower().endswith(TABLE_SUFFIXES):
            self.manifest = _from_manifest(self.uri, read_manifest(name, files.read(uri, MAX_TABLE_BYTES)))
            stamps = {path: file.stamp for path, file in self.manifest.files.items()}
            self.key = fingerprint([vars(entry) for entry in self.manifest.entries], stamps)
        else:
            raise WordsightError(
                f"{redact(uri)} is not a folder, a zip, a tar or a manifest ({', '.join(TABLE_SUFFIXES)})"
            )

    def inventory(self, store: Store) -> Inventory:
        if self.manifest:
            return self.manifest
        found = {
            path: File(self.uri, path, *stat) for path, stat in self.stats.items() if not archives.is_archive(path)
        }
        packed = [path for path in self.stats if archives.is_archive(path)]
        for archive, inside in zip(
            packed, files.concurrently(lambda path: self._expand(store, path), packed, 4), strict=True
        ):
            for path, file in inside:
                if found.setdefault(path, file) is not file:
                    raise WordsightError(
                        f"two frames share an id: {path} is in {archive}, and is there again; remove one"
                    )
        found = _unwrapped(found, archives.stem(packed[0]) if self.single else None)
        return Inventory(*find_frames(found), found)

    def _expand(self, store: Store, path: str) -> list[tuple[str, File]]:
        uri, stamp = self.uri if self.single else f"{self.uri}/{path}", self.stats[path].stamp
        index = f"work/{fingerprint('members', path, stamp)}.json"
        if record := store.record(index):
            members = [archives.Member(*member) for member in record["members"]]
        else:
            members = archives.members(uri)
            if not path.lower().endswith(".zip"):  # a zip has an index of its own
                store.write(index, dump({"created": now(), "members": members}))
        folder, name = posixpath.split(archives.stem(path))
        # `mug.tar` holding `1/img.png` stands for the folder `mug`.
        named = not self.single and all(m.name.count("/") < 2 and name not in m.name.split("/")[:-1] for m in members)
        prefix = posixpath.join(folder, name if named else "", "")
        return [(prefix + m.name, File(uri, m, m.size, f"{m.size}:{m.crc}", stamp)) for m in members]


def _unwrapped(found: dict[str, File], archive: str | None) -> dict[str, File]:
    """Drop folders that only wrap the set, so that a zip of a folder reads like the folder."""
    while len(tops := {path.partition("/")[0] if "/" in path else None for path in found}) == 1 and None not in tops:
        # A lone folder of files is a flat set, unless they are named for it.
        depth, top = max(path.count("/") for path in found), next(iter(tops))
        flat = depth == 1 and not any(path.startswith(f"{top}/{top}_") for path in found)
        if top != archive and depth <= 2 and not flat:
            break
        found, archive = {path.partition("/")[2]: file for path, file in found.items()}, None
    return found


def _from_manifest(uri: str, entries: list[Entry]) -> Inventory:
    """Paths are relative to the manifest. Each folder is listed once, rather than each file asked for."""
    scheme, separator, home = posixpath.dirname(uri).rpartition("://")
    places = {}
    for path in {path for entry in entries for path in entry.paths.values()}:
        absolute = "://" in path or path.startswith("/")
        places[path] = posixpath.split(path if absolute else scheme + separator + posixpath.normpath(f"{home}/{path}"))
    folders = sorted({folder for folder, _ in places.values()})
    listings = files.concurrently(lambda folder: files.walk(folder, lambda path: "/" not in path), folders)
    listed = dict(zip(folders, listings, strict=True))
    found = {path: File(folder, name, *listed[folder].get(name, (-1, ""))) for path, (folder, name) in places.items()}
    shown = {path: redact(path) for path in found}  # paths reach the tables
    entries = [replace(entry, paths={role: shown[path] for role, path in entry.paths.items()}) for entry in entries]
    return Inventory(entries, [], {shown[path]: file for path, file in found.items()})


def fetch(wanted: list[File]) -> dict[File, bytes | BadImage]:
    """Each file's content, or why it can never be used. A storage fault is raised, so that it is never a reject."""
    content: dict[File, bytes | BadImage] = {}
    groups = defaultdict(list)
    for file in wanted:
        if file.size < 0:
            content[file] = BadImage("the manifest names it, but there is no such file")
        elif file.size > MAX_FILE_BYTES:
            content[file] = BadImage(f"the file is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
        else:
            groups[file.base, file.archive_stamp].append(file)
    for (base, archive_stamp), group in groups.items():
        if archive_stamp:
            unpacked = archives.read_members(base, [f.path for f in group if isinstance(f.path, archives.Member)])
            after = files.stat(base)
            if not (after and (after.stamp == archive_stamp or archive_stamp.endswith(files.UNKNOWN))):
                raise WordsightError(f"{redact(base)} changed while it was being read; run again")
            content |= {file: unpacked[file.path] for file in group if isinstance(file.path, archives.Member)}
        else:
            content |= zip(group, files.read_many(base, [str(file.path) for file in group]), strict=True)
    return content
