"""Planning and writing the shards of the `frames` table. A shard's content depends on the input alone."""

import json
import multiprocessing
import pickle
import zlib
from dataclasses import dataclass, replace

import cv2
import pyarrow as pa
import pyarrow.compute as pc

from wordsight.io.redact import holds_credentials, without_s3_keys
from wordsight.pipelines.ingest import boundaries
from wordsight.pipelines.ingest.collector import collector_paused
from wordsight.pipelines.ingest.sources import File, Inventory, fetch
from wordsight.schemas.columns import FRAMES
from wordsight.schemas.config import InputConfig
from wordsight.store import shards
from wordsight.store.building import Draft
from wordsight.store.reuse import ShardPlan
from wordsight.store.shards import Shard
from wordsight.store.store import Store, fingerprint
from wordsight.transforms.inputs.frames import read_frame
from wordsight.transforms.inputs.layout import Entry

# The path and reason of each file left out, by its frame's id. A frame that is left out has no row to hold them,
# so they travel in the shard's footer.
Rejects = dict[str, list[tuple[str, str]]]


@dataclass(frozen=True)
class Source:
    """A frame that must be read."""

    entry: Entry
    files: dict[str, File]  # by role

    def stamp(self) -> str:
        """Changes whenever one of the files does."""
        return fingerprint(vars(self.entry), [file.stamp for file in self.files.values()])


@dataclass(frozen=True)
class FramesTask:
    store: Store
    plan: ShardPlan
    sources: list[Source]  # of the plan's fresh frames
    settings: InputConfig


@dataclass(frozen=True)
class PackedTask:
    """A FramesTask, packed small, since a runner copies its input several times."""

    path: str
    frames: int  # to be read
    packed: bytes

    @classmethod
    def of(cls, task: FramesTask) -> "PackedTask":
        return cls(task.plan.path, len(task.sources), zlib.compress(pickle.dumps(task), 1))

    def unpack(self) -> FramesTask:
        return pickle.loads(zlib.decompress(self.packed))

    def without_credentials(self) -> "PackedTask | None":
        """The task for a worker that has S3 keys of its own, or None if it needs a credential of another kind."""
        task = self.unpack()
        store = Store(without_s3_keys(task.store.uri))
        uris = [store.uri]
        for source in task.sources:
            for role, file in source.files.items():
                source.files[role] = public = file._replace(base=without_s3_keys(file.base))
                uris.append(public.base if public.archive_stamp else f"{public.base}/{public.path}")
        if any(map(holds_credentials, uris)):
            return None
        kept = [replace(rows, shard=replace(rows.shard, store=store)) for rows in task.plan.kept]
        return PackedTask.of(replace(task, store=store, plan=replace(task.plan, kept=kept)))

    def run(self) -> None:
        if multiprocessing.parent_process():  # other workers have the other cores, where OpenCV's threads would spin
            cv2.setNumThreads(1)
        write_frames(self.unpack())


@collector_paused()
def plan_frames(draft: Draft, family: str, inventory: Inventory, settings: InputConfig) -> list[PackedTask]:
    """A task for each shard that is neither written nor carried over whole."""
    sources = {
        entry.frame_id: Source(entry, {role: inventory.files[path] for role, path in entry.paths.items()})
        for entry in inventory.layout.entries
    }
    ids = list(sources)
    sizes = [sum(file.size for file in source.files.values()) for source in sources.values()]
    stamps = [{ids[i]: sources[ids[i]].stamp() for i in positions} for positions in boundaries.split(ids, sizes)]
    return [
        PackedTask.of(FramesTask(draft.store, plan, [sources[frame_id] for frame_id in plan.fresh], settings))
        for plan in draft.plan(family, stamps)
    ]


def write_frames(task: FramesTask) -> None:
    fresh, rejects = _read_sources(task)
    parts = [fresh]
    for kept in task.plan.kept:
        wanted = pa.array(list(kept.earlier_ids), pa.string())
        parts.append(kept.shard.read().filter(pc.field("frame_id").isin(wanted)).cast(FRAMES))
        rejects |= {frame_id: each for frame_id, each in rejects_in(kept.shard).items() if frame_id in kept.earlier_ids}
    rows = pa.concat_tables(parts).sort_by("frame_id")
    shards.write(task.store, task.plan.path, rows, {"rejects": json.dumps(rejects, sort_keys=True)})


def rejects_in(shard: Shard) -> Rejects:
    written = json.loads(shard.footer().metadata[b"rejects"])
    return {frame_id: [(path, reason) for path, reason in rejects] for frame_id, rejects in written.items()}


def _read_sources(task: FramesTask) -> tuple[pa.Table, Rejects]:
    content = fetch([file for source in task.sources for file in source.files.values()])
    rows, rejects = [], {}
    for source in task.sources:
        files = {role: content[file] for role, file in source.files.items()}
        row, left_out = read_frame(source.entry, files, task.settings)
        if row:
            rows.append(row)
        if left_out:
            rejects[source.entry.frame_id] = left_out
    return pa.Table.from_pylist(rows, FRAMES), rejects
