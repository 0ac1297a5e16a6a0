"""Building the `descriptions` table."""

import hashlib
from collections import Counter
from typing import Any

import pyarrow as pa

from wordsight.io import files
from wordsight.pipelines.job import Job
from wordsight.schemas.columns import DESCRIPTIONS
from wordsight.schemas.records import Value
from wordsight.store.building import Draft, build
from wordsight.store.frames import Frame, Frames
from wordsight.store.store import fingerprint
from wordsight.store.tables import Table
from wordsight.transforms.inputs.descriptions import read_descriptions
from wordsight.transforms.inputs.matching import USED, Matcher
from wordsight.transforms.inputs.tabular import MAX_TABLE_BYTES

# Raise this when the same files would give other rows.
CODE = 3


class DescriptionFacts(Value):
    rejects: list[tuple[str, str]]
    passed_over: dict[str, list[str]]  # each file's unread columns
    matches: dict[str, int]
    missing_frames: int
    hint: str  # how the first id was read, for when none matches
    content: str  # a fingerprint of those that are used


def read_files(uris: tuple[str, ...]) -> dict[str, bytes]:
    """Each file's content by its name, numbered where two share one."""
    contents: dict[str, bytes] = {}
    for number, uri in enumerate(dict.fromkeys(map(files.portable, uris)), 1):
        name = files.file_name(uri)
        contents[f"{number}/{name}" if name in contents else name] = files.read(uri, MAX_TABLE_BYTES)
    return contents


def build_descriptions(job: Job, frames: Frames, contents: dict[str, bytes]) -> Table:
    settings = job.config.input
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
    matching = settings.model_dump(include={"id_column", "text_column", "move_to_object"})
    key = fingerprint(CODE, digests, frames.content, frames.table.facts["sources"], matching)

    def write(draft: Draft) -> DescriptionFacts:
        job.must_compute("ingest")
        names = ((frame.frame_id, frame.object_id, frame.category, frame.source) for frame in frames.all)
        matcher = Matcher(names, settings.move_to_object)
        read = {name: read_descriptions(name, data, matcher, settings) for name, data in sorted(contents.items())}
        rows = [row for file in read.values() for row in file.rows]
        draft.put([pa.Table.from_pylist(rows, DESCRIPTIONS)])
        used = [(row["object_id"], row["frame_id"] or "", row["text"]) for row in rows if row["match"] in USED]
        return DescriptionFacts(
            rejects=[reject for file in read.values() for reject in file.rejects],
            passed_over={name: file.passed_over for name, file in read.items()},
            matches=Counter(row["match"] for row in rows),
            missing_frames=len({row["frame_id"] for row in rows if row["match"] == "missing_frame"}),
            hint=_hint(rows, frames.all[0]),
            content=fingerprint(sorted(used)),
        )

    return build(job.store, f"tables/descriptions/{key}", write)


def _hint(rows: list[dict[str, Any]], frame: Frame) -> str:
    example = "there are none"
    if rows:
        first = rows[0]
        example = f"{first['description_id']} is for {first['frame_id'] or first['object_id']}"
    return f"{example}, and the images have ids such as {frame.frame_id} and {frame.object_id}"
