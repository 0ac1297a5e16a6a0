"""Other programs read the store with none of our code."""

import json
import subprocess
import sys

import pyarrow as pa
import pytest

from tests.helpers import current, published

SCRIPT = """
import json, sys
sys.modules["wordsight"] = None
import duckdb, fsspec, pandas, polars

store, counts = sys.argv[1], {}
if store.startswith("s3"):
    duckdb.register_filesystem(fsspec.filesystem("s3"))
with fsspec.open(f"{store}/current.json") as file:
    tables = json.load(file)["tables"]
for name, folder in tables.items():
    files = f"{store}/{folder}/*.parquet"
    frames = polars.read_parquet(files), duckdb.read_parquet(files).df(), pandas.read_parquet(f"{store}/{folder}")
    counts[name] = [list(frame.shape) for frame in frames]
print(json.dumps(counts))
"""
KEYS = {
    "frames": ["frame_id"],
    "descriptions": ["description_id"],
    "features": ["frame_id"],
    "classifiers": ["word"],
    "metrics": ["word", "protocol"],
    "annotations": ["frame_id", "word"],
}


def test_polars_duckdb_and_pandas_read_every_table(trained, place):
    store = trained.copy(place, ["store"]).store
    counts = json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT, store]))
    assert counts == {
        name: [list(table.shape)] * 3 for name, table in published(store, current(store)["tables"]).items()
    }


@pytest.mark.parametrize("name", KEYS)
def test_each_key_stands_once_in_plain_types(trained, name):
    table = published(trained.store, [name])[name]
    assert len(table.group_by(KEYS[name]).aggregate([])) == len(table) > 0
    assert not any(isinstance(field.type, pa.BaseExtensionType) for field in table.schema)
