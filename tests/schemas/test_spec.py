"""A loaded model reads its spec and nothing else, and says when it is too old for one."""

import json

import pytest

from tests.stores import CONFIG, image, night, use_mean_colour
from wordsight import WordsightError, load
from wordsight.schemas.section import added
from wordsight.schemas.spec import EncoderSpec
from wordsight.store import gc
from wordsight.store.store import Store, fingerprint

SPEC = CONFIG.model_spec().model_dump(mode="json")


@pytest.fixture
def store_with(tmp_path, monkeypatch):
    def store_with(**fields):
        use_mean_colour(monkeypatch)
        night(store := Store(tmp_path))
        store.write(
            "models/v1/model.json", json.dumps(json.loads(store.read("models/v1/model.json")) | fields).encode()
        )
        return store

    return store_with


def test_new_training_settings_and_record_keys_do_not_stop_a_reader(store_with):
    config = CONFIG.model_dump(mode="json") | {"engine": {"spot_instances": True}, "augment": {"flips": 2}}
    store = store_with(spec=SPEC, config=config, advice=["collect more mugs"])
    assert load(store.uri).look([image("blue"), image("red")]).resolve("red")["index"][0] == 1


@pytest.mark.parametrize(
    "change", [{"preprocessing": 99}, {"encoder": SPEC["encoder"] | {"whiten": True}}, {"recipe": "new"}, {"extra": 1}]
)
def test_a_spec_from_the_future_asks_for_an_upgrade_and_is_still_kept(store_with, change):
    store = store_with(spec=SPEC | change)
    with pytest.raises(WordsightError, match="v1 .*upgrade wordsight"):
        load(store.uri)
    assert "models/v1/model.json" not in gc.collect(store, 0, dry_run=False).files


def test_old_weights_are_never_given_a_new_preprocessing(store_with, monkeypatch):
    store = store_with()
    monkeypatch.setattr("wordsight.schemas.spec.PREPROCESSING", 2)
    with pytest.raises(WordsightError, match="earlier preprocessing"):
        load(store.uri)


def test_a_new_encoder_setting_changes_the_features_key_only_when_it_is_used():
    class Later(EncoderSpec):
        whiten: bool = added(False)

    assert fingerprint(EncoderSpec()) == fingerprint(Later()) != fingerprint(Later(whiten=True))
