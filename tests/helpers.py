import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from typer.testing import CliRunner

from infra.local import kill_tree
from wordsight.cli import app
from wordsight.schemas.config import assignment, configure, preset
from wordsight.transforms.training.recipes import make_dataset

ROOT = Path(__file__).parent.parent
WORDSIGHT = str(Path(sys.executable).with_name("wordsight"))
# The small encoder, where the open vocabulary is not what is being tested.
FAST = "--preset=fast"
# Two trials instead of six, where the search is not what is being tested.
QUICK = ["--set", "train.C=[2, 8]", "--set", "train.statistics_weight=0.3"]
PUBLISHED = ("frames", "descriptions", "rejects", "features", "classifiers", "metrics", "annotations")


def needs(present, what):
    if not present:
        (pytest.fail if os.environ.get("WORDSIGHT_TEST_ALL") else pytest.skip)(f"needs {what}")
    return present


def program(name):
    return needs(shutil.which(name), name)


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def computed(self):
        return {name: stage["computed"] for name, stage in self.json["stages"].items()}


def start(*arguments, env=None, prefix=(), **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*prefix, WORDSIGHT, *map(str, arguments)], env=os.environ | (env or {}), **pipes | options)


def finish(process, status=0):
    try:
        out, err = process.communicate(timeout=900)
    finally:
        kill_tree(process)
    assert status is None or process.returncode == status, f"{out}\n{err}"
    return Result(process.returncode, out, err)


def cli(*arguments, status=0, **options):
    return finish(start(*arguments, **options), status)


def cli_here(*arguments, status=0):
    """A command in this process, where the `shared_ray` fixture spares it starting Ray."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert status is None or result.exit_code == status, result.output
    return Result(result.exit_code, result.stdout, result.stderr)


@dataclass
class Project:
    """A folder, on disk or on MinIO, that holds `images`, `descriptions.csv` and `store`."""

    root: str
    settings: tuple[str, ...] = ()

    @property
    def store(self):
        return f"{self.root}/store"

    @property
    def options(self):
        places = ["--images", f"{self.root}/images", "--descriptions", f"{self.root}/descriptions.csv"]
        return [*places, "--store", self.store, FAST, *QUICK, *self.settings, "--json"]

    def run(self, *more, command="run", **options):
        return cli(command, *self.options, *more, **options)

    def run_here(self, *more, status=0):
        return cli_here("run", *self.options, *more, status=status)

    def copy(self, target, parts=("images", "descriptions.csv", "store")):
        fs, path = filesystem(target)
        for part in parts:
            source = Path(self.root, part)
            fs.makedirs(path, exist_ok=True)
            fs.put(f"{source}/" if source.is_dir() else str(source), f"{path}/{part}", recursive=source.is_dir())
        return Project(str(target), self.settings)


def filesystem(uri):
    return fsspec.url_to_fs(str(uri), use_listings_cache=False)


def read(uri):
    fs, path = filesystem(uri)
    return fs.cat_file(path)


def write(uri, data):
    fs, path = filesystem(uri)
    if "s3" not in fs.protocol:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    fs.pipe_file(path, data)


def remove(uri):
    fs, path = filesystem(uri)
    fs.rm(path, recursive=True)


def current(store):
    try:
        return json.loads(read(f"{store}/current.json"))
    except FileNotFoundError:
        return None


def read_folder(uri):
    fs, path = filesystem(uri)
    return pa.concat_tables(
        pq.read_table(pa.BufferReader(fs.cat_file(f))) for f in sorted(fs.glob(f"{path}/*.parquet"))
    )


def published(store, names=PUBLISHED):
    """The tables that `current.json` names, read as an outsider would and checked against their manifests."""
    found, folders = {}, current(store)["tables"]
    for name in names:
        table = found[name] = read_folder(f"{store}/{folders[name]}")
        assert len(table) == json.loads(read(f"{store}/{folders[name]}.json"))["rows"]
    return found


def assert_same_tables(left, right):
    for name, table in left.items():
        assert table.schema.equals(right[name].schema) and len(table) == len(right[name]), name
        for column, other in zip(table.columns, right[name].columns, strict=True):
            if pa.types.is_fixed_size_list(column.type):
                column, other = column.combine_chunks().flatten(), other.combine_chunks().flatten()
            if pa.types.is_floating(column.type):
                np.testing.assert_allclose(np.asarray(column), np.asarray(other), rtol=1e-3, atol=1e-3, err_msg=name)
            else:
                assert column.equals(other), name


def settings(*assignments, name="fast", **top):
    return configure([preset(name), top, *map(assignment, assignments)])


def save_image(path, array=None, seed=0, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    array = np.random.default_rng(seed).integers(0, 256, (20, 24, 3), np.uint8) if array is None else array
    Image.fromarray(array).save(path, **options)
    return path


COLOURS, SHAPES = ["red", "green", "blue", "yellow"], ["ball", "box", "can", "cone", "ring", "star"]


def generated(config=None, seed=0, with_depth=lambda colour, shape: True, shape_in_colour=1.0, views=4):
    """A data set of made-up vectors: the colour stream shows colour and shape, and the depth stream shows shape."""
    config, rng = config or settings("train.C=[2, 8]", "train.statistics_weight=0.3"), np.random.default_rng(seed)
    axes, frames, vectors, has_depth, descriptions = np.eye(12), [], [], [], []
    for s, shape in enumerate(SHAPES):
        for c, colour in enumerate(COLOURS * 2):
            name = f"{shape}_{c}"
            descriptions += [
                (name, None, text) for text in (f"a {colour} {shape}", f"it is {colour}", f"the {shape}") * 2
            ]
            for view in range(views):
                has_depth.append(with_depth(colour, shape))
                frames.append((f"{name}_{view}", name, shape))
                seen = axes[c % 4] + shape_in_colour * axes[4 + s] + rng.normal(0, 0.1, 12)
                felt = (axes[s] + 3 + rng.normal(0, 0.1, 12)) * has_depth[-1]
                blocks = [seen, rng.normal(0, 0.1, 16), felt, rng.normal(4, 0.1, 2) * has_depth[-1]]
                vectors.append(np.concatenate(blocks if config.encoder.statistics else blocks[::2]))
    return make_dataset(config, frames, np.array(vectors, np.float32), np.array(has_depth), descriptions)
