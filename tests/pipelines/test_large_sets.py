"""Training reads a sample of a large set's frames, and annotates them all. The limits are lowered here."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from benchmarks import scale
from tests.helpers import settings
from wordsight.pipelines.train import annotate, inputs
from wordsight.schemas.columns import ANNOTATIONS
from wordsight.store import tables
from wordsight.store.frames import Frames
from wordsight.store.store import Store
from wordsight.transforms.gate.losses import count_losses
from wordsight.transforms.grounding.classifiers import sigmoid
from wordsight.transforms.training.grounder import fit_to_publish
from wordsight.transforms.training.tuning import choose


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """20 objects with 50 views each, in three shards."""
    scale.generate(path := str(tmp_path_factory.mktemp("large")), 20, 50)
    frames, said, features = (
        tables.open_table(Store.open(path), f"tables/{name}/{scale.NAME}")
        for name in ("frames", "descriptions", "features")
    )
    return inputs.Inputs(settings(), Frames(frames), said, features, features)


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(inputs, "MOST_FRAMES", 110)


def test_each_object_gives_a_few_views_with_their_own_vectors(stored):
    sample, whole = stored.for_folds(), stored.for_folds(every_frame=True)
    assert np.bincount(sample.objects).tolist() == [5] * 20 and len(whole.vectors) == 1000
    np.testing.assert_array_equal(sample.vectors, whole.vectors[np.isin(whole.frame_ids, sample.frame_ids)])


def test_a_frame_with_its_own_description_is_never_left_out(stored, monkeypatch):
    described = [f"frame{number}" for number in range(10)]
    monkeypatch.setattr(inputs.Inputs, "said", lambda _: [("object0", frame, "red") for frame in described])
    assert set(described) <= set(stored.for_folds().frame_ids)


def test_the_gate_counts_the_frames_that_a_sample_leaves_out(stored):
    sample, whole = stored.for_folds(), stored.for_folds(every_frame=True)
    assert not any(loss.lost for loss in count_losses(whole, sample))
    assert [loss.lost for loss in count_losses(sample, replace(sample, left_out=None))[1:3]] == [900, 900]


def test_every_frame_is_annotated_however_the_shards_are_shared_out(stored, monkeypatch):
    sample, whole = stored.for_folds(), stored.for_folds(every_frame=True)
    classifiers = fit_to_publish(sample, choose(sample, [])).classifiers
    passed = sigmoid(classifiers.logits(whole.vectors, whole.has_depth)) >= classifiers.threshold
    frames, words = np.nonzero(passed & classifiers.visual)
    cluster = SimpleNamespace(map=lambda _, function, shared, tasks: [function(shared, *task) for task in tasks])
    for frames_each, shards in ((2000, 1), (600, 2)):
        monkeypatch.setattr(annotate, "FRAMES_FOR_EACH_TASK", frames_each)
        parts = list(annotate.annotate(SimpleNamespace(cluster=cluster), stored.features, classifiers))
        rows = pa.concat_tables(parts)
        assert len(parts) == shards and len(frames) and rows.schema.equals(ANNOTATIONS, check_metadata=True)
        assert rows["frame_id"].to_pylist() == whole.frame_ids[frames].tolist()
        assert rows["word"].to_pylist() == classifiers.word[words].tolist()
