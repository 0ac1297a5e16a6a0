"""Planning and writing the shards of the `frames` table. A shard's content depends on the input alone."""

import pickle
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from wordsight.io.redact import holds_credentials, without_s3_keys
from wordsight.pipelines.ingest.sources import File, Inventory, fetch
from wordsight.schemas.columns import FRAMES
from wordsight.schemas.config import InputConfig
from wordsight.store import tables
from wordsight.store.store import Store, fingerprint
from wordsight.transforms.inputs.frames import read_frame
from wordsight.transforms.inputs.layout import Entry

MAX_SHARD_BYTES = 24 * 2**20


class Frame(NamedTuple):
    """What a shard's notes say of a frame."""

    frame_id: str
    object_id: str
    category: str | None
    source: str
    has_depth: bool
    pixels: str


# A shard's notes map each entry's stamp to its Frame, or None, and its rejects.
Notes = dict[str, Any]


@dataclass(frozen=True)
class ShardTask:
    store: Store
    path: str
    settings: InputConfig
    fresh: dict[str, tuple[Entry, dict[str, File]]]  # by stamp
    kept: dict[str, Notes]  # by the path of the earlier shard that has them


@dataclass(frozen=True)
class Parcel:
    """A task, packed small, since a runner copies its input several times."""

    path: str
    frames: int  # to be read
    packed: bytes

    @classmethod
    def of(cls, task: ShardTask) -> "Parcel":
        return cls(task.path, len(task.fresh), zlib.compress(pickle.dumps(task), 1))

    def unpack(self) -> ShardTask:
        return pickle.loads(zlib.decompress(self.packed))

    def without_credentials(self) -> "Parcel | None":
        """The task for a worker that has S3 keys of its own, or None if it needs a credential of another kind."""
        task = self.unpack()
        store = Store(without_s3_keys(task.store.uri))
        uris = [store.uri]
        for _, files in task.fresh.values():
            for role, file in files.items():
                files[role] = file._replace(base=without_s3_keys(file.base))
                uris.append(files[role].base if file.archive_stamp else f"{files[role].base}/{file.path}")
        return None if any(map(holds_credentials, uris)) else Parcel.of(replace(task, store=store))


def frames_in(notes: Notes) -> list[Frame]:
    return sorted(Frame(*frame) for frame, _ in notes.values() if frame)


def all_frames(table: tables.Table) -> list[Frame]:
    return [frame for notes in table.notes().values() for frame in frames_in(notes)]


def plan(
    store: Store, folder: str, inventory: Inventory, earlier: dict[str, Notes], settings: InputConfig
) -> list[Parcel]:
    """Enough shards to keep workers busy, each small enough to hold in memory."""
    homes = {stamp: path for path, notes in earlier.items() for stamp in notes}
    longest = min(max(len(inventory.layout.entries) // 16, 32), 512)
    tasks: list[ShardTask] = []
    count, size = longest, 0
    for entry in inventory.layout.entries:
        files = {role: inventory.files[path] for role, path in entry.paths.items()}
        if count == longest or size > MAX_SHARD_BYTES:
            tasks.append(ShardTask(store, f"{folder}/{tables.shard_name(len(tasks))}", settings, {}, defaultdict(dict)))
            count, size = 0, 0
        count, size = count + 1, size + sum(file.size for file in files.values())
        stamp = fingerprint(vars(entry), [file.stamp for file in files.values()])
        if home := homes.get(stamp):
            tasks[-1].kept[home][stamp] = earlier[home][stamp]
        else:
            tasks[-1].fresh[stamp] = (entry, files)
    return list(map(Parcel.of, tasks))


def write_frames(parcel: Parcel) -> None:
    task = parcel.unpack()
    table, notes = _read_fresh(task)
    for path, kept in task.kept.items():
        shard = tables.read_shard(task.store, path)
        wanted = pa.array([frame.frame_id for frame in frames_in(kept)], pa.string())
        table = pa.concat_tables([table, shard.filter(pc.field("frame_id").isin(wanted)).cast(FRAMES)])
        notes |= kept
    table = table.sort_by("frame_id")
    tables.write_shard(task.store, task.path, table, dict(sorted(notes.items())))


def _read_fresh(task: ShardTask) -> tuple[pa.Table, Notes]:
    content = fetch([file for _, files in task.fresh.values() for file in files.values()])
    rows, notes = [], {}
    for stamp, (entry, files) in task.fresh.items():
        row, rejects = read_frame(entry, {role: content[file] for role, file in files.items()}, task.settings)
        rows += [row] if row else []
        notes[stamp] = (row and [row[name] for name in Frame._fields], rejects)
    return pa.Table.from_pylist(rows, FRAMES), notes
