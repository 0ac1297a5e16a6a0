"""The gate: every reason why a new version should not replace an earlier one."""

from dataclasses import asdict
from functools import partial

from wordsight.pipelines.gate.shifts import find_shifts
from wordsight.pipelines.job import Job
from wordsight.pipelines.train.fit import chosen_setting, load_dataset
from wordsight.schemas.config import Config
from wordsight.store import tables
from wordsight.store.publishing import Comparison, Review
from wordsight.store.store import Record, Store
from wordsight.store.tables import Table
from wordsight.transforms.gate import exam
from wordsight.transforms.gate.objections import weigh
from wordsight.transforms.grounding.classifiers import Classifiers

# A version with this many times the descriptions is the better benchmark, even if it is a little worse.
OUTGROWN = 1.25


def examine(job: Job, new: Record, old: Record) -> Review:
    store, limits = job.store, job.config.registry
    earlier, later = _candidate(store, old), _candidate(store, new)
    findings, picks = weigh(earlier, later, limits, partial(job.cluster.map, "Comparing versions"))
    old_frames, new_frames = _table(store, old, "frames"), _table(store, new, "frames")
    shifts = find_shifts(old_frames, new_frames, job.config.encoder.focal_length, limits.max_loss)

    has_outgrown = len(later.data.said) >= OUTGROWN * len(earlier.data.said)
    return Review(
        objections=[finding.sentence for finding in findings if finding.is_serious] + shifts,
        is_better=has_outgrown or not findings,
        comparison=Comparison(old["model"], **asdict(picks)) if picks else None,
    )


def _candidate(store: Store, version: Record) -> exam.Candidate:
    """With the features that the version publishes, which are not the frozen streams' if it was fine-tuned."""
    frames, descriptions, features = (_table(store, version, name) for name in ("frames", "descriptions", "features"))
    config = Config.model_validate(version["config"])
    data = load_dataset(config, frames, descriptions, features, fused="fusion" in version["weights"])
    classifiers = Classifiers.from_arrow(_table(store, version, "classifiers").read())
    return exam.Candidate(data, classifiers, chosen_setting(version), version["chosen"]["threshold_level"])


def _table(store: Store, version: Record, name: str) -> Table:
    return tables.open_table(store, version["tables"][name])
