"""Building a table of vectors: one shard for each shard of frames."""

from wordsight.io.files import concurrently
from wordsight.pipelines.extract.actors import encode_on_actors
from wordsight.pipelines.extract.shards import FeatureTask
from wordsight.pipelines.job import Job
from wordsight.schemas.records import Value
from wordsight.schemas.runs import ExtractStage
from wordsight.schemas.spec import PREPROCESSING
from wordsight.store.building import Draft, build
from wordsight.store.frames import Frames
from wordsight.store.store import fingerprint
from wordsight.store.tables import Table


class FeatureFacts(Value):
    encoder: str  # equal for equal vectors from equal pixels, apart from rounding


def encode(job: Job, frames: Frames, hashes: dict[str, str], graphs: dict[str, str]) -> tuple[Table, ExtractStage]:
    """Encode every frame, reusing the vectors whose pixels and encoder are unchanged. A CPU runs any `graphs`."""
    spec = job.config.encoder.spec
    encoder = fingerprint(PREPROCESSING, spec, hashes)
    family = f"tables/features/{encoder}-"
    summary = ExtractStage(reused=frames.table.rows)

    def write(draft: Draft) -> FeatureFacts:
        nonlocal summary
        # A shard of frames is empty if all of its files were rejected.
        filled = [
            (shard, members) for shard, members in zip(frames.table.shards, frames.by_shard, strict=True) if members
        ]
        shard_of = {members[0].frame_id: shard for shard, members in filled}
        plans = draft.plan(family, [{frame.frame_id: frame.pixels for frame in members} for _, members in filled])
        tasks = [FeatureTask(plan, shard_of[plan.ids[0]]) for plan in plans]
        if to_encode := [task for task in tasks if task.plan.fresh]:
            job.must_compute("extract")
            workers = encode_on_actors(job.cluster, "Encoding frames", to_encode, spec, hashes | graphs)
            computed = sum(len(task.plan.fresh) for task in to_encode)
            summary = ExtractStage(computed=computed, reused=frames.table.rows - computed, workers=workers)
        concurrently(FeatureTask.write, [task for task in tasks if not task.plan.fresh], 4)
        return FeatureFacts(encoder=encoder)

    return build(job.store, family + frames.table.facts["layout"], write), summary
