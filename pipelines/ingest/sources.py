"""Where each frame's files lie: in a folder, in archives, or wherever a manifest says."""

import posixpath
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

from wordsight.io import files
from wordsight.io.redact import redact
from wordsight.pipelines.ingest import archives
from wordsight.pipelines.ingest.collector import collector_paused
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Dated
from wordsight.store.store import Store, fingerprint, now
from wordsight.transforms.images.pixels import MAX_FILE_BYTES, BadImage
from wordsight.transforms.inputs.folders import is_shard_name, split_name
from wordsight.transforms.inputs.layout import Entry, Layout, file_type, find_frames, is_frame_file, is_hidden
from wordsight.transforms.inputs.manifest import read_manifest
from wordsight.transforms.inputs.passed_over import PassedOver
from wordsight.transforms.inputs.roles import IMAGE_SUFFIXES
from wordsight.transforms.inputs.tabular import MAX_TABLE_BYTES, TABLE_SUFFIXES

# Raise this when an archive would give another list of members.
MEMBERS_CODE = 2


class MemberIndex(Dated):
    members: list[archives.Member]


class File(NamedTuple):
    base: str  # the URI of its folder tree, or of its archive
    path: str | archives.Member
    size: int  # -1 if a manifest names it but it is missing
    stamp: str
    archive_stamp: str = ""


@dataclass(frozen=True)
class Inventory:
    layout: Layout
    files: dict[str, File]  # by the paths in the entries


class Listing:
    """One look at the image set. Its key changes whenever a file does; archives are opened only by `inventory`."""

    def __init__(self, uri: str) -> None:
        self.single, self.uri = files.stat(uri), files.portable(uri)
        name = files.file_name(uri)
        self.manifest = None
        # These are not in the key, so they are counted on every run.
        self.other_files = PassedOver()
        self.other_columns: dict[str, list[str]] = {}
        if self.single is None:
            self.stats = self._walk(uri)
            self.key = fingerprint(self.stats)
        elif archives.is_archive(name):
            self.stats = {name: self.single}
            self.key = fingerprint(self.stats, "archive")
        elif name.lower().endswith(TABLE_SUFFIXES):
            manifest = read_manifest(name, files.read(uri, MAX_TABLE_BYTES))
            self.manifest = _from_manifest(self.uri, manifest.entries)
            self.other_columns[name] = manifest.passed_over
            stamps = {path: file.stamp for path, file in self.manifest.files.items()}
            self.key = fingerprint([vars(entry) for entry in self.manifest.layout.entries], stamps)
        else:
            raise WordsightError(
                f"{redact(uri)} is not a folder, a zip, a tar or a manifest ({', '.join(TABLE_SUFFIXES)})"
            )

    def _walk(self, uri: str) -> dict[str, files.Stat]:
        others = []

        def keep(path: str) -> bool:
            if is_frame_file(path) or (archives.is_archive(path) and not is_hidden(path)):
                return True
            others.append(path)
            return False

        with collector_paused():
            stats = files.walk(uri, keep, large=True)
        for path in others:
            self.other_files.add(file_type(path), path)
        return stats

    def inventory(self, store: Store) -> Inventory:
        if self.manifest:
            return self.manifest
        with collector_paused():
            found = {
                path: File(self.uri, path, *stat) for path, stat in self.stats.items() if not archives.is_archive(path)
            }
        packed = [path for path in self.stats if archives.is_archive(path)]
        listed = files.concurrently(lambda path: self._members(store, path), packed, 4)
        others, inside = PassedOver(), {}
        for archive, members in zip(packed, listed, strict=True):
            inside[archive] = [member for member in members if is_frame_file(member.name)]
            for member in members:
                if not is_frame_file(member.name):
                    others.add(file_type(member.name), f"{archive}/{member.name}")
        folders = dict.fromkeys(packed, "") if self.single else _archive_folders(inside)
        for archive, members in inside.items():
            uri, stamp = self._archive_uri(archive), self.stats[archive].stamp
            for member in members:
                if (path := posixpath.join(folders[archive], member.name)) in found:
                    raise WordsightError(
                        f"two frames share an id: {path} is in {archive}, and is there again; remove one"
                    )
                found[path] = File(uri, member, member.size, f"{member.size}:{member.crc}", stamp)
        found = _unwrapped(found, archives.stem(packed[0]) if self.single else None)
        with collector_paused():
            layout = find_frames(found)
        return Inventory(replace(layout, passed_over=layout.passed_over + others), found)

    def release(self) -> None:
        """Free the list of files, which is large, once the shards are planned. Beam is about to need the room."""
        self.stats, self.manifest = {}, None

    def require_frames(self, inventory: Inventory) -> None:
        layout = inventory.layout
        if not layout.entries:
            kinds = (self.other_files + layout.passed_over).kinds
            seen = [f"{path}: {reason}" for path, reason in layout.strays[:3]]
            seen += [
                f"passed over {found['count']:,} {kind}, such as {found['example']}" for kind, found in kinds.items()
            ]
            raise WordsightError("\n  ".join([f"no image (PNG, JPEG or WebP) found in {redact(self.uri)}", *seen[:8]]))

    def _archive_uri(self, path: str) -> str:
        return self.uri if self.single else f"{self.uri}/{path}"

    def _members(self, store: Store, path: str) -> list[archives.Member]:
        index = f"work/{fingerprint('members', MEMBERS_CODE, path, self.stats[path].stamp)}.json"
        if record := store.record(index, MemberIndex):
            return record.members
        members = archives.members(self._archive_uri(path))
        if not path.lower().endswith(".zip"):  # a zip has an index of its own
            store.save(index, MemberIndex(created=now(), members=members))
        return members


def _archive_folders(inside: dict[str, list[archives.Member]]) -> dict[str, str]:
    """The folder that each archive's members are taken to lie in."""
    images = {
        archive: [member.name for member in members if member.name.lower().endswith(IMAGE_SUFFIXES)]
        for archive, members in inside.items()
    }
    uses = Counter((posixpath.dirname(archive), path) for archive, paths in images.items() for path in paths)
    # A shard's keys are unique in the set, whereas each numbered object may have its own 0.png.
    with_repeats = {folder for (folder, _), count in uses.items() if count > 1}
    folders = {}
    for archive, paths in images.items():
        folder, name = posixpath.split(archives.stem(archive))
        named_for_it = any(path.startswith(f"{name}_") for path in paths)
        is_shard = is_shard_name(name) and folder not in with_repeats and not named_for_it
        holds_itself = any(name in path.split("/")[:-1] for path in paths)
        # `mug.tar` holding `1/img.png` stands for the folder `mug`.
        is_folder = bool(split_name(name)) or all(path.count("/") < 2 for path in paths)
        folders[archive] = posixpath.join(folder, name) if is_folder and not (is_shard or holds_itself) else folder
    return folders


def _unwrapped(found: dict[str, File], archive: str | None) -> dict[str, File]:
    """Drop folders that only wrap the set, so that a zip of a folder reads like the folder."""
    while top := _wrapper(list(found), archive):
        found, archive = {path.removeprefix(f"{top}/"): file for path, file in found.items()}, None
    return found


def _wrapper(paths: list[str], archive: str | None) -> str | None:
    # A stray array, such as a camera's intrinsics, says nothing of the layout. Depth in a folder of its own does.
    images = [path for path in paths if path.lower().endswith(IMAGE_SUFFIXES) or "/" in path]
    tops = {path.partition("/")[0] if "/" in path else None for path in images}
    if len(tops) != 1 or not (top := tops.pop()):
        return None
    depth = max(path.count("/") for path in images)
    # A lone folder of files is a flat set, unless they are named for it.
    is_flat = depth == 1 and not any(path.startswith(f"{top}/{top}_") for path in images)
    holds_splits = all(split_name(path.split("/")[1]) for path in images)
    return top if top == archive or depth > 2 or is_flat or holds_splits else None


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
    return Inventory(Layout(entries, [], 0, PassedOver()), {shown[path]: file for path, file in found.items()})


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
