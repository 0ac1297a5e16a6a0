"""The gate: whether a new version may replace an earlier one."""

from wordsight.pipelines.job import Job
from wordsight.schemas.records import Dated, Version
from wordsight.store import registry
from wordsight.store.publishing import Review
from wordsight.store.store import fingerprint, now

# Raise this when the same two versions would get another review.
CODE = 3


class KeptReview(Dated):
    review: Review


def review(job: Job, new: Version, old: Version) -> Review:
    """The result is kept, so that a version that stays held starts no engine on later runs."""
    if new.tables["classifiers"] == old.tables["classifiers"] and not registry.is_whole(job.store, old):
        return Review(objections=[], is_better=True)  # the same model, with its tables repaired
    path = f"work/{fingerprint('review', CODE, new.key, old.model, old.key, job.config.registry)}.json"
    if kept := job.store.record(path, KeptReview):
        return kept.review
    if not registry.is_whole(job.store, old):
        lost = "it has lost some of its tables or weights, so the two cannot be compared"
        return Review(objections=[lost], is_better=False)
    from wordsight.pipelines.gate.examine import examine

    result = examine(job, new, old)
    job.store.save(path, KeptReview(created=now(), review=result))
    return result
