"""Reading two versions from the store, and finding every reason why the new one should not replace the earlier."""

from dataclasses import asdict, replace
from functools import partial

from wordsight.pipelines.gate.shifts import find_shifts
from wordsight.pipelines.job import Job
from wordsight.pipelines.train.fit import chosen
from wordsight.pipelines.train.inputs import Inputs
from wordsight.pipelines.train.texts import build_texts, read_texts
from wordsight.report.difference import compare
from wordsight.report.reading import Reading
from wordsight.schemas.records import Version
from wordsight.schemas.runs import Comparison
from wordsight.store import tables
from wordsight.store.publishing import Review
from wordsight.store.store import Store, fingerprint
from wordsight.transforms.gate.exam import Candidate
from wordsight.transforms.gate.objections import weigh
from wordsight.transforms.grounding.classifiers import Classifiers

# A version with this many times the descriptions is the better benchmark, even if it is a little worse.
OUTGROWN = 1.25


def examine(job: Job, new: Version, old: Version) -> Review:
    store, limits = job.store, job.config.registry
    old_inputs, new_inputs = Inputs.of_version(store, old), Inputs.of_version(store, new)
    earlier, later = _candidate(store, old, old_inputs), _candidate(store, new, new_inputs)
    if later.data.texts:  # it must also read the earlier version's descriptions
        both = [*earlier.data.corpus.texts, *later.data.corpus.texts]
        content = fingerprint(old.inputs["descriptions"], new.inputs["descriptions"])
        texts = build_texts(job, new_inputs.config, new.weights, both, content)
        later = replace(later, data=replace(later.data, texts=read_texts(texts)))
    findings, picks = weigh(earlier, later, limits, partial(job.cluster.map, "Comparing versions"))
    shifts = find_shifts(old_inputs.frames, new_inputs.frames, job.config.encoder.focal_length, limits.max_loss)

    has_outgrown = len(later.data.said) >= OUTGROWN * len(earlier.data.said)
    objections = [finding.sentence for finding in findings if finding.is_serious] + shifts
    return Review(
        objections=objections,
        changes=_changes(store, old, new) if objections else [],
        is_better=has_outgrown or not findings,
        comparison=Comparison(model=old.model, **asdict(picks)) if picks else None,
    )


def _changes(store: Store, old: Version, new: Version) -> list[str]:
    sentences = compare(Reading(store, old), Reading(store, new)).sentences()
    heading = f"What changed (`wordsight diff {old.model} {new.model}` has more):"
    return [heading, *(f"  {sentence}" for sentence in sentences)]


def _candidate(store: Store, version: Version, inputs: Inputs) -> Candidate:
    classifiers = Classifiers.from_arrow(tables.open_table(store, version.tables["classifiers"]).read())
    return Candidate(inputs.as_published(), classifiers, chosen(version), version.model_spec().blend)
