"""Ingest: images and descriptions become the `frames`, `descriptions` and `rejects` tables."""

from dataclasses import dataclass

from wordsight.io.redact import redact
from wordsight.pipelines.ingest.descriptions import DescriptionFacts, build_descriptions, read_files
from wordsight.pipelines.ingest.frames import FrameFacts, build_frames
from wordsight.pipelines.ingest.sources import Listing
from wordsight.pipelines.job import Job
from wordsight.schemas.columns import REJECTS
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Folders
from wordsight.schemas.runs import IngestStage, PassedOver
from wordsight.store.building import build
from wordsight.store.frames import Frames
from wordsight.store.shards import from_rows
from wordsight.store.store import fingerprint
from wordsight.store.tables import Table
from wordsight.transforms.inputs.matching import USED

REJECTS_IN_AN_ERROR = 5


@dataclass(frozen=True)
class Ingested:
    frames: Frames
    descriptions: Table
    folders: Folders
    summary: IngestStage


def ingest(job: Job) -> Ingested:
    description_files = read_files(job.config.descriptions)  # first, so that a mistyped name stops the run at once
    listing = Listing(job.config.images or "")

    frames, frames_read = build_frames(job, listing)
    found = FrameFacts.model_validate(frames.table.facts)
    _check_rejects(job, "frames", found.with_rejects, found.entries, found.rejects)
    if not frames.table.rows:
        raise WordsightError(f"no usable image in {redact(job.config.images)}")

    descriptions = build_descriptions(job, frames, description_files)
    said = DescriptionFacts.model_validate(descriptions.facts)
    _check_rejects(job, "descriptions", len(said.rejects), len(said.rejects) + descriptions.rows, said.rejects)
    if not any(match in USED for match in said.matches):
        raise WordsightError(f"no description matches a frame or an object: {said.hint}")

    rows = found.rejects + said.rejects
    rejects = build(
        job.store, f"tables/rejects/{fingerprint(rows)}", lambda draft: draft.put([from_rows(rows, REJECTS)])
    )

    summary = IngestStage(
        computed=frames_read,
        reused=found.entries - frames_read,
        frames=frames.table.rows,
        with_depth=found.with_depth,
        objects=found.objects,
        descriptions=descriptions.rows,
        matches=said.matches,
        missing_frames=said.missing_frames,
        rejects=rejects.rows,
        passed_over=_passed_over(listing, found, said),
    )
    folders = {"frames": frames.table.folder, "descriptions": descriptions.folder, "rejects": rejects.folder}
    return Ingested(frames, descriptions, folders, summary)


def _check_rejects(job: Job, what: str, affected: int, total: int, rejects: list[tuple[str, str]]) -> None:
    limit = job.config.input.max_rejected
    if affected > limit * total:
        examples = "".join(f"\n  {source}: {reason}" for source, reason in rejects[:REJECTS_IN_AN_ERROR])
        raise WordsightError(
            f"{affected:,} of {total:,} {what} were rejected, in whole or in part, which is more than the limit of "
            f"{limit * 100:g}%. Mend them, or raise input.max_rejected.{examples}"
        )


def _passed_over(listing: Listing, found: FrameFacts, said: DescriptionFacts) -> PassedOver:
    files = dict(sorted((listing.other_files + found.passed_over).kinds.items()))
    columns = {name: unread for name, unread in (listing.other_columns | said.passed_over).items() if unread}
    return PassedOver.model_validate({"files": files, "columns": columns})
