"""Ingest: images and descriptions become the `frames`, `descriptions` and `rejects` tables."""

import hashlib
from collections import Counter
from dataclasses import dataclass

import pyarrow as pa

from wordsight.io import files
from wordsight.io.redact import redact
from wordsight.pipelines.ingest import shards
from wordsight.pipelines.ingest.sources import Listing
from wordsight.pipelines.job import Job
from wordsight.schemas.columns import DESCRIPTIONS, REJECTS
from wordsight.schemas.errors import WordsightError
from wordsight.store import tables
from wordsight.store.store import Record, fingerprint
from wordsight.store.tables import Table
from wordsight.transforms.inputs.descriptions import read_descriptions
from wordsight.transforms.inputs.matching import USED, Matcher
from wordsight.transforms.inputs.passed_over import PassedOver
from wordsight.transforms.inputs.records import MAX_TABLE_BYTES

# Raise these when the same input would give other rows.
FRAMES_CODE, DESCRIPTIONS_CODE = 3, 3


@dataclass(frozen=True)
class Ingested:
    frames: Table
    descriptions: Table
    rejects: Table


def ingest(job: Job) -> Ingested:
    with job.stage("ingest") as counts:
        texts = _description_files(job.config.descriptions)
        listing = Listing(job.config.images or "")
        frames = _frames(job, listing, counts)
        job.run["tables"]["frames"] = frames.folder
        facts = frames.facts
        _check_rejects(job, "frames", facts["spoilt"], facts["entries"], facts["rejects"])
        if not frames.rows:
            raise WordsightError(f"no usable image in {redact(job.config.images)}")

        descriptions = _descriptions(job, frames, texts)
        matches, lines = descriptions.facts["matches"], descriptions.facts["rejects"]
        _check_rejects(job, "descriptions", len(lines), len(lines) + descriptions.rows, lines)
        if not any(how in matches for how in USED):
            raise WordsightError(f"no description matches a frame or an object: {descriptions.facts['hint']}")

        rows = facts["rejects"] + lines
        folder = f"tables/rejects/{fingerprint(rows)}"
        rejects = tables.find(job.store, folder) or tables.put(job.store, folder, [tables.from_rows(rows, REJECTS)])
        job.run["tables"] |= {"descriptions": descriptions.folder, "rejects": rejects.folder}
        counts |= {
            "reused": facts["entries"] - counts["computed"],
            "frames": frames.rows,
            "descriptions": descriptions.rows,
        }
        counts |= {
            "with_depth": facts["with_depth"],
            "objects": facts["objects"],
            "rejects": rejects.rows,
            "matches": matches,
        }
        counts["missing_frames"] = descriptions.facts["missing_frames"]
        columns = listing.other_columns | descriptions.facts["passed_over"]
        counts["passed_over"] = {
            "files": dict(sorted((listing.other_files + PassedOver(facts["passed_over"])).kinds.items())),
            "columns": {name: unread for name, unread in columns.items() if unread},
        }
    return Ingested(frames, descriptions, rejects)


def _frames(job: Job, listing: Listing, counts: Record) -> Table:
    """Read the frames whose files are new or changed, and carry the others over."""
    store, settings = job.store, job.config.input
    prefix = f"tables/frames/{fingerprint(FRAMES_CODE, settings.depth_unit, settings.max_distance)}-"
    if table := tables.find(store, folder := prefix + listing.key):
        return table
    job.must_compute("ingest")
    inventory = listing.inventory(store)
    listing.require_frames(inventory)
    finished = tables.begin(store, folder)
    tasks = shards.plan(store, folder, inventory, tables.earlier_shards(store, prefix, folder), settings)
    entries, strays = len(inventory.layout.entries), inventory.layout.strays
    lost_frames, passed_over = inventory.layout.lost_frames, inventory.layout.passed_over
    del inventory
    listing.release()
    if pending := [task for task in tasks if task.path.rpartition("/")[2] not in finished]:
        from wordsight.pipelines.engines.beam import write_all

        write_all(store, pending, job.config.engine)
    counts["computed"] = sum(task.frames for task in pending)

    finished = tables.finished_shards(store, folder)
    layout = [shards.frames_in(shard.notes) for shard in finished.values()]
    frames = [frame for shard in layout for frame in shard]
    spoilt = [rejects for shard in finished.values() for _, rejects in shard.notes.values() if rejects]
    facts = {
        "entries": entries,
        "spoilt": len(spoilt) + lost_frames,
        "passed_over": passed_over.kinds,
        "rejects": sorted([list(reject) for rejects in [*spoilt, strays] for reject in rejects]),
        "with_depth": sum(frame.has_depth for frame in frames),
        "objects": len({frame.object_id for frame in frames}),
        # Later stages depend on these, not on where the files lay or when they were touched.
        "content": fingerprint([(f.frame_id, f.object_id, f.category, f.pixels) for f in frames]),
        "layout": fingerprint([[(f.frame_id, f.pixels) for f in shard] for shard in layout]),
        "sources": fingerprint([frame.source for frame in frames]),
    }
    return tables.seal(store, folder, len(tasks), facts, finished)


def _description_files(uris: tuple[str, ...]) -> dict[str, bytes]:
    """Each file's content by its name, numbered where two share one."""
    texts: dict[str, bytes] = {}
    for number, uri in enumerate(dict.fromkeys(map(files.portable, uris)), 1):
        name = files.file_name(uri)
        texts[f"{number}/{name}" if name in texts else name] = files.read(uri, MAX_TABLE_BYTES)
    return texts


def _descriptions(job: Job, frames: Table, texts: dict[str, bytes]) -> Table:
    settings, digests = (job.config.input, {name: hashlib.sha256(data).hexdigest() for name, data in texts.items()})
    key = fingerprint(
        DESCRIPTIONS_CODE,
        digests,
        frames.facts["content"],
        frames.facts["sources"],
        settings.model_dump(exclude={"max_rejected", "depth_unit", "max_distance"}),
    )
    if table := tables.find(job.store, folder := f"tables/descriptions/{key}"):
        return table
    job.must_compute("ingest")
    known = shards.all_frames(frames)
    matcher = Matcher((frame[:4] for frame in known), settings.move_to_object)
    read = {name: read_descriptions(name, data, matcher, settings) for name, data in sorted(texts.items())}
    rows = [row for file in read.values() for row in file.rows]
    example = (
        f"{rows[0]['description_id']} is for {rows[0]['frame_id'] or rows[0]['object_id']}"
        if rows
        else "there are none"
    )
    facts = {
        "rejects": [list(reject) for file in read.values() for reject in file.rejects],
        "passed_over": {name: file.passed_over for name, file in read.items()},
        "matches": dict(Counter(row["match"] for row in rows)),
        "missing_frames": len({row["frame_id"] for row in rows if row["match"] == "missing_frame"}),
        "hint": f"{example}, and the images have ids such as {known[0].frame_id} and {known[0].object_id}",
        "content": fingerprint(
            sorted((r["object_id"], r["frame_id"] or "", r["text"]) for r in rows if r["match"] in USED)
        ),
    }
    return tables.put(job.store, folder, [pa.Table.from_pylist(rows, DESCRIPTIONS)], facts)


def _check_rejects(job: Job, what: str, spoilt: int, total: int, rejects: list[list[str]]) -> None:
    if spoilt > (limit := job.config.input.max_rejected) * total:
        examples = "".join(f"\n  {source}: {reason}" for source, reason in rejects[:5])
        raise WordsightError(
            f"{spoilt:,} of {total:,} {what} were rejected, in whole or in part, which is more than the limit of "
            f"{limit * 100:g}%. Mend them, or raise input.max_rejected.{examples}"
        )
