"""The run of the demo's small set with the `fast` preset, most of which is starting up, beside the released code."""

from pathlib import Path

from benchmarks import harness, released
from wordsight.datasets.demo import write_set


def run(bench: harness.Bench) -> None:
    write_set(folder := Path(bench.store()))
    inputs = ["run", "--images", folder / "images", "--descriptions", folder / "descriptions.csv", "--store"]
    ours = [harness.wordsight(*inputs, bench.store(), "--preset=fast") for _ in range(2)]
    usage, record = min(ours, key=lambda each: each[0].seconds)
    peer = min(released.wordsight(*inputs, bench.store())[0].seconds for _ in range(2))
    stages = ", ".join(f"{name} {stage['seconds']:.1f} s" for name, stage in record["stages"].items())
    harness.compare("The demo's run. Peer: the released code", usage, peer, stages)
