"""Building the `descriptions` table."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import pyarrow as pa

from wordsight.io import files
from wordsight.pipelines.ingest.sorted_rows import SortedRows, Texts
from wordsight.pipelines.job import Job
from wordsight.schemas.columns import DESCRIPTIONS
from wordsight.schemas.records import Value
from wordsight.store.building import Draft, build
from wordsight.store.frames import Frame, Frames
from wordsight.store.shards import to_rows
from wordsight.store.store import fingerprint
from wordsight.store.tables import Table
from wordsight.transforms.inputs.descriptions import Descriptions, read_descriptions
from wordsight.transforms.inputs.matching import USED, Matcher
from wordsight.transforms.inputs.tabular import MAX_TABLE_BYTES

# Raise this when the same files would give other rows.
CODE = 3
# A shard is held whole while it is written.
MOST_ROWS_IN_A_SHARD = 2**17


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
        tally = _Tally()

        def parts() -> Iterator[pa.Table]:
            for name, data in sorted(contents.items()):
                for part in read_descriptions(name, data, matcher, settings):
                    tally.add(name, part)
                    yield part.rows

        draft.put(_in_shards(parts()))
        return tally.facts(frames.all[0])

    return build(job.store, f"tables/descriptions/{key}", write)


def _in_shards(parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """At least one, even if it is empty."""
    shard = DESCRIPTIONS.empty_table()
    for part in parts:
        if shard.num_rows + part.num_rows > MOST_ROWS_IN_A_SHARD:
            yield shard
            shard = part
        else:
            shard = pa.concat_tables([shard, part])
    yield shard


class _Tally:
    """Gathers the table's facts as its rows go by, since a million rows are too many to keep."""

    def __init__(self) -> None:
        self.rejects: list[tuple[str, str]] = []
        self.passed_over: dict[str, list[str]] = defaultdict(list)
        self.matches: Counter[str] = Counter()
        self.missing_frames: set[str] = set()
        self.example = ""
        self.used = SortedRows()

    def add(self, name: str, part: Descriptions) -> None:
        self.rejects += part.rejects
        self.passed_over[name] += part.passed_over
        used: list[Texts] = []
        for description_id, object_id, frame_id, text, match in to_rows(part.rows.drop_columns(["source", "line"])):
            self.example = self.example or f"{description_id} is for {frame_id or object_id}"
            self.matches[match] += 1
            if match in USED:
                used.append((object_id, frame_id or "", text))
            elif match == "missing_frame":
                self.missing_frames.add(frame_id)
        self.used.add(used)

    def facts(self, frame: Frame) -> DescriptionFacts:
        """`frame` is any one of the set's."""
        ids = f"the images have ids such as {frame.frame_id} and {frame.object_id}"
        return DescriptionFacts(
            rejects=self.rejects,
            passed_over=self.passed_over,
            matches=self.matches,
            missing_frames=len(self.missing_frames),
            hint=f"{self.example or 'there are none'}, and {ids}",
            content=self.used.fingerprint(),
        )
