"""`wordsight.run`, as a scheduler or a notebook calls it."""

import logging
import os
import signal
import sys

import psutil
import pytest

import wordsight
from tests.helpers import current, read, write
from wordsight.store import runs
from wordsight.store.store import Store

QUICK = {"train.C": [2, 8], "train.statistics_weight": 0.3}


def callers_state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    loggers = [(list(logger.handlers), logger.level) for logger in (logging.root, logging.getLogger("wordsight"))]
    return dict(os.environ), handlers, loggers, logging.root.manager.disable, sys.excepthook, sys.stderr


def run(project, **options):
    return wordsight.run(
        f"{project.root}/images", [f"{project.root}/descriptions.csv"], project.store, preset="fast", **options
    )


@pytest.mark.slow
def test_a_held_version_raises_with_its_record_and_the_caller_is_left_as_it_was(tiny, tmp_path, caplog):
    project = tiny.copy(tmp_path)
    lines = read(f"{project.root}/descriptions.csv").splitlines(keepends=True)
    write(f"{project.root}/descriptions.csv", b"".join(lines[: len(lines) // 4]))
    with caplog.at_level(logging.INFO, "wordsight"):
        before = callers_state()
        with pytest.raises(wordsight.Held, match="described objects are gone") as held:
            run(project, settings=QUICK | dict(option.removeprefix("--set=").split("=") for option in project.settings))
        assert callers_state() == before
    assert (held.value.run.model, current(project.store)["model"]) == ("v2", "v1")
    assert "Trying settings: 2 of 2" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"), [({}, "descriptions.csv: no such file"), ({"settings": {"train.fodls": 3}}, "train.folds")]
)
def test_a_failure_is_raised_with_its_cause(tmp_path, options, message):
    with pytest.raises(wordsight.WordsightError, match=message):
        wordsight.run(tmp_path, tmp_path / "descriptions.csv", tmp_path / "store", **options)


def test_an_interrupted_caller_stops_the_run(shapes, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    project, children = shapes.copy(tmp_path, ["images", "descriptions.csv"]), psutil.Process().children()
    monkeypatch.setattr(logging.getLogger("wordsight"), "info", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(project)
    assert psutil.Process().children() == children
    assert [each.outcome for each in runs.read_all(Store(project.store))] == ["interrupted"]
