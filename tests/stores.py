"""Real stores in milliseconds: an image's vector is its mean colour, and training is a table written by hand."""

import io
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from tests.helpers import settings
from wordsight import load
from wordsight.model.network import Network
from wordsight.model.teach import carry_lessons
from wordsight.schemas.columns import RIVALS
from wordsight.schemas.records import Result, Training, Updatable
from wordsight.store import building, runs
from wordsight.store import store as store_module
from wordsight.store.publishing import Review, publish
from wordsight.store.shards import from_rows
from wordsight.store.store import fingerprint, now
from wordsight.store.vectors import from_vectors
from wordsight.transforms.grounding.classifiers import Classifiers

CONFIG = settings("encoder.depth=none", "encoder.statistics=false")
CHOSEN = {"C": 1, "statistics_weight": 1, "own_weight": 1, "threshold_level": None}
TRAINING = Training(held_out=None, chosen=CHOSEN, search=[], not_converged=[], fitted=2)
COLOURS = {"red": (250, 0, 0), "green": (0, 250, 0), "blue": (0, 0, 250), "yellow": (250, 250, 0)}


def image(colour):
    return np.full((8, 8, 3), COLOURS[colour], np.uint8)


def use_mean_colour(patch):
    def encode(_network, frames):
        vectors = np.array([frame.colour.mean((0, 1)) / 255 for frame in frames], np.float32)
        return vectors, np.zeros(len(frames), bool)

    patch.setattr(Network, "encode", encode)


class Clock:
    """The store's time, which runs `days` ahead."""

    def __init__(self, patch):
        self.days = 0

        class Ahead(datetime):
            @staticmethod
            def now(zone):
                return datetime.now(zone) + timedelta(days=self.days)

        patch.setattr(store_module, "datetime", Ahead)


class Counter(Updatable):
    n: int


def made_up(key, folders, run, started):
    described = {"encoder": "mean", "words": 2, "config": CONFIG.model_dump(mode="json")} | TRAINING.model_dump()
    return Result(key=key, run=run, started=started, tables=folders, versions={}, weights={}, inputs={}, **described)


def night(store, encoder="mean"):
    """A run that learns "red" and "glass" afresh, publishes them and carries the users along. Gives the version."""
    key = fingerprint(now())
    weights, ones = np.array([[9, -9, -9], [-9, -9, 9]], np.float32), np.ones(2, np.float32)
    words, counts, yes = np.array(["red", "glass"]), np.array([2, 2]), np.ones(2, bool)
    fitted = Classifiers(words, words, weights, -ones, weights, -ones, ones / 2, counts, counts, yes, ~yes, yes)
    vectors = np.random.default_rng(0).random((40, 3), np.float32)
    frames = from_vectors([f"frame_{row}" for row in range(40)], vectors, np.zeros(40, bool))
    rivals = from_rows([("a", "b", 1.0)], RIVALS)
    parts = {"classifiers": fitted.to_arrow(), "features": frames, "background": frames, "rivals": rivals}
    parts["frames"] = pa.table(dict.fromkeys(("frame_id", "object_id", "category"), frames["frame_id"]))
    with runs.recorded(store, "run", CONFIG) as journal:
        folders = {
            name: building.put(store, f"tables/{name}/{key}", [part], TRAINING).folder for name, part in parts.items()
        }
        result = made_up(key, folders, journal.run.run, journal.run.started).changed(encoder=encoder)
        name = publish(store, result, lambda *_: Review(objections=[], is_better=True)).model
        journal.note(tables=folders, model=name, outcome="published")
        carry_lessons(store)
    return name


def teach(store, user, word, colour, replace=False):
    return load(store.uri).teach(word, [image(colour)], user, replace)


def picks(store, user, phrase):
    """The colour that a user's phrase picks, or None if it holds an unknown word."""
    best = load(store.uri, alias=user).look(map(image, COLOURS)).resolve(phrase).row(0, named=True)
    return None if best["unknown"] else list(COLOURS)[best["index"]]


def taught_words(model):
    return set(model.classifiers.word[model.classifiers.taught])


def stored_images(store):
    """The word and colour of every taught image in any Parquet file of the store."""
    names, found = {value: name for name, value in COLOURS.items()}, set()
    for path in store.list(""):
        if Path(path).suffix == ".parquet":
            file = pq.ParquetFile(io.BytesIO(store.read(path)))
            for row in file.read().to_pylist() if "colour" in file.schema.names else []:
                found.add((row["word"], names[Image.open(io.BytesIO(row["colour"])).getpixel((0, 0))]))
    return found
