import pytest

from tests.helpers import cli, settings
from wordsight import WordsightError
from wordsight.io.redact import redact


def test_later_layers_win_key_by_key():
    config = settings("encoder.size=64", "train.C=[1, 2]", "encoder.model=some/folder", name="paper")
    assert (config.encoder.size, config.encoder.depth, config.encoder.model) == (64, "jet", "some/folder")
    assert config.train.C == (1, 2)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("encoder.sise=3", r"unknown key encoder.sise \(did you mean encoder.size"),
        ("trian.folds=3", r"did you mean train.folds"),
        ("train.C=0", "train.C"),
        ("language=english", "ISO 639-1"),
        ("seed", "key=value"),
    ],
)
def test_a_bad_setting_is_named(assignment, message):
    with pytest.raises(WordsightError, match=message):
        settings(assignment)


def test_a_misspelt_key_in_a_file_is_refused_before_any_work(tmp_path):
    (tmp_path / "my.toml").write_text("\ufeff[train]\r\nfodls = 5\r\n")
    options = ["--images", "x", "--descriptions", "y", "--store", tmp_path / "store", "--config", tmp_path / "my.toml"]
    assert "did you mean train.folds" in cli("run", *options, status=2).err
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s3://KEY:se/cr+et@bucket/a@b.png", "s3://***@bucket/a@b.png"),
        ("at 'https://me:p@ss@host/x' then", "at 'https://***@host/x' then"),
        ("https://token@host", "https://***@host"),
        ("https://host/a.zip?X-Amz-Signature=abc&b=1 failed", "https://host/a.zip?*** failed"),
        ("--s3_secret_access_key=abc --runner=Flink", "--s3_secret_access_key=*** --runner=Flink"),
        ("--environment=A=1,AWS_SECRET_ACCESS_KEY=abc", "--environment=A=1,AWS_SECRET_ACCESS_KEY=***"),
        ('{"env":{"TOKEN":"abc"}}', '{"env":{"TOKEN":"***"}}'),
        ("s3://bucket/me@home/x", "s3://bucket/me@home/x"),
        ("tcp://127.0.0.1:80", "tcp://127.0.0.1:80"),
    ],
)
def test_credentials_are_hidden(text, expected):
    assert redact({"key": [text]}) == {"key": [expected]}


def test_a_record_keeps_no_pipeline_options_value_but_the_runners():
    options = {"beam_options": ["--runner=Flink", "--conf=abc", "--pass", "abc"]}
    assert redact(options) == {"beam_options": ["--runner=Flink", "--conf", "--pass", "***"]}
