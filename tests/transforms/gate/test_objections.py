"""What the gate holds and what it lets through, on the real sets' features and descriptions."""

from dataclasses import replace

import numpy as np
import pytest

import wordsight
from wordsight.pipelines.train.fit import chosen
from wordsight.pipelines.train.inputs import Inputs
from wordsight.schemas.config import RegistryConfig
from wordsight.transforms.gate.exam import Candidate
from wordsight.transforms.gate.objections import weigh
from wordsight.transforms.training.grounder import fit_to_publish
from wordsight.transforms.training.recipes import make_dataset

VAGUE = [
    "It is a small object.",
    "Something that you can hold in one hand.",
    "An everyday thing on a plain background.",
    "This is an item.",
    "A thing that people use.",
    "It sits on a table.",
    "A solid object with a smooth surface.",
    "You could pick this up easily.",
]


class RealSet:
    def __init__(self, store):
        model = wordsight.load(store)
        self.data = Inputs.of_version(model.store, model.record).as_published()
        self.choice, self.said = chosen(model.record), self.data.said
        self.names = np.random.default_rng(0).permutation(self.data.described_objects).tolist()
        self.whole = self.version()

    def version(self, said=None, objects=None, vectors=None, views=slice(None), prefix=""):
        data, objects = self.data, set(objects or self.names)
        owners = data.object_ids[data.objects]
        rows = np.flatnonzero(np.isin(owners, list(objects)))[views]
        frames = [(data.frame_ids[i], prefix + owners[i], data.categories[data.objects[i]]) for i in rows]
        said = [(prefix + name, None, text) for name, text in said or self.said if name in objects]
        vectors = data.vectors if vectors is None else vectors
        changed = make_dataset(data.config, frames, vectors[rows], data.has_depth[rows], said)
        return Candidate(changed, fit_to_publish(changed, self.choice).classifiers, self.choice)

    def misassigned(self, share):
        rng = np.random.default_rng(0)
        return [(rng.choice(self.names) if rng.random() < share else name, text) for name, text in self.said]

    def noisy(self, amount):
        noise = np.random.default_rng(0).normal(size=self.data.vectors.shape) * self.data.vectors.std(0)
        return (self.data.vectors + amount * noise).astype(np.float32)


def objections(old, new):
    findings, _ = weigh(
        old, new, RegistryConfig(), lambda function, shared, tasks: [function(shared, *t) for t in tasks]
    )
    return " | ".join(finding.sentence for finding in findings if finding.is_serious)


@pytest.fixture(scope="module")
def sets(umbc, uw):
    return {"umbc": RealSet(umbc), "uw": RealSet(uw)}


HELD = {
    "half the objects": (lambda s: s.version(objects=sorted(s.names)[::2]), "described objects are gone"),
    "half the frames": (lambda s: s.version(views=slice(None, None, 2)), "144 of its 288 frames"),
    "a quarter of the lines": (lambda s: s.version(s.said[::4]), "descriptions of the remaining objects are gone"),
    "a quarter of each line": (lambda s: s.version([(n, t[: len(t) // 4]) for n, t in s.said]), "characters"),
    "other words": (lambda s: s.version([(name, text[::-1]) for name, text in s.said]), "no longer known"),
    "another set": (lambda s: s.version(prefix="other "), "another data set"),
    "no score": (lambda s: s.version(objects=s.names[:5]), "too few objects for one"),
    "two nights of drift": (lambda s: s.version(s.misassigned(0.06)), "sound like another object's"),
    "wrong lines added": (lambda s: s.version(s.said + s.misassigned(1)[::10]), "sound like another object's"),
    "worse features": (lambda s: s.version(vectors=s.noisy(5)), "picks the right unseen object"),
}
PUBLISHED = {
    "vague descriptions": lambda s: (s.whole, s.version(s.said + [(n, text) for n in s.names for text in VAGUE])),
    "more objects": lambda s: (s.version(objects=s.names[:40]), s.whole),
    "more descriptions": lambda s: (s.version(s.said[::3]), s.whole),
    "a few deletions": lambda s: (s.whole, s.version(s.said[10:], objects=s.names[4:])),
    "better features": lambda s: (s.version(vectors=s.noisy(5)), s.whole),
    "corrected ids": lambda s: (s.version(s.misassigned(0.06)), s.whole),
    "retyped descriptions": lambda s: (s.whole, s.version([(name, text.upper()) for name, text in s.said])),
}


@pytest.mark.parametrize("change", HELD)
def test_a_worse_version_is_held_with_its_reason(sets, change):
    spoil, reason = HELD[change]
    assert reason in objections(sets["umbc"].whole, spoil(sets["umbc"]))


@pytest.mark.parametrize("name", ["umbc", "uw"])
@pytest.mark.parametrize("change", PUBLISHED)
def test_ordinary_changes_go_through(sets, name, change):
    assert objections(*PUBLISHED[change](sets[name])) == ""


@pytest.mark.parametrize("name", ["umbc", "uw"])
def test_a_small_set_can_grow_through_its_first_score(sets, name):
    nights = [sets[name].version(objects=sets[name].names[:count]) for count in (2, 4, 6, 7, 9, 12, 16)]
    assert [objections(old, new) for old, new in zip(nights, nights[1:], strict=False)] == [""] * 6


def test_a_set_too_small_for_a_score_is_still_guarded(sets):
    real = sets["umbc"]
    few = real.names[:4]
    swapped = dict(zip(few, few[1:] + few[:1], strict=True))
    moved = real.version([(swapped[name], text) for name, text in real.said if name in few], objects=few)
    assert "now belong to other objects" in objections(real.version(objects=few), moved)


def test_depth_that_has_gone_missing_is_held(sets):
    whole = sets["uw"].whole
    flat = replace(whole, data=replace(whole.data, has_depth=np.zeros_like(whole.data.has_depth)))
    assert "566 of its 566 frames with depth are gone" in objections(whole, flat)
