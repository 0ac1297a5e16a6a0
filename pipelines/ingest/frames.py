"""Building the `frames` table."""

from wordsight.io.files import concurrently
from wordsight.pipelines.ingest.shards import plan_frames, rejects_in
from wordsight.pipelines.ingest.sources import Listing
from wordsight.pipelines.job import Job
from wordsight.schemas.records import Value
from wordsight.store.building import Draft, build
from wordsight.store.frames import Frames, frames_in
from wordsight.store.store import fingerprint
from wordsight.transforms.inputs.passed_over import PassedOver

# Raise this when the same files would give other rows.
CODE = 5


class FrameFacts(Value):
    entries: int  # frames that were found, whether or not they could be read
    with_rejects: int  # frames that lost a file, or were lost
    rejects: list[tuple[str, str]]
    passed_over: PassedOver
    with_depth: int
    objects: int
    # Fingerprints: of what the frames are and show, of which shard holds which pixels, and of their files' paths.
    content: str
    layout: str
    sources: str


def build_frames(job: Job, listing: Listing) -> tuple[Frames, int]:
    """Read the frames whose files are new or changed, and carry the others over. Gives how many were read."""
    settings = job.config.input
    family = f"tables/frames/{fingerprint(CODE, settings.depth_unit, settings.max_distance)}-"
    read = 0

    def write(draft: Draft) -> FrameFacts:
        nonlocal read
        job.must_compute("ingest")
        inventory = listing.inventory(job.store)
        listing.require_frames(inventory)
        tasks = plan_frames(draft, family, inventory, settings)
        found = inventory.layout
        entries, strays, lost, passed_over = len(found.entries), found.strays, found.lost_frames, found.passed_over
        del inventory, found  # they are large, and Beam is about to need the room
        listing.release()
        if job.command == "run" and any(task.frames for task in tasks):
            job.cluster.expect_work()
        if tasks:
            from wordsight.pipelines.engines.beam import run_tasks

            run_tasks(job.store, tasks, job.config.engine)
        read = sum(task.frames for task in tasks)

        written = draft.written()
        by_shard = frames_in(written)
        frames = [frame for members in by_shard for frame in members]
        rejects_of_frames = [each for rejects in concurrently(rejects_in, written) for each in rejects.values()]
        splits = [(frame.frame_id, frame.split) for frame in frames if frame.split]
        return FrameFacts(
            entries=entries,
            with_rejects=len(rejects_of_frames) + lost,
            rejects=sorted(reject for rejects in [*rejects_of_frames, strays] for reject in rejects),
            passed_over=passed_over,
            with_depth=sum(frame.has_depth for frame in frames),
            objects=len({frame.object_id for frame in frames}),
            content=fingerprint([(f.frame_id, f.object_id, f.category, f.pixels) for f in frames], *splits),
            layout=fingerprint([[(f.frame_id, f.pixels) for f in members] for members in by_shard]),
            sources=fingerprint([frame.source for frame in frames]),
        )

    return Frames(build(job.store, family + listing.key, write)), read
