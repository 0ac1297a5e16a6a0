"""Training's memory with more than 5,000 words, on 4,000 generated frames, for one setting."""

from pathlib import Path

import numpy as np

from benchmarks import fullset, harness
from benchmarks.full import show


def run(bench: harness.Bench) -> None:
    rng, names = np.random.default_rng(0), fullset.object_names(bench.descriptions)
    made_up = Path(bench.store(), "made-up.conf")  # 4,200 generated words, each used for three objects
    made_up.write_text("".join(f"{name},word{word}x\n" * 2 for word in range(4200) for name in rng.choice(names, 3)))
    options = ["--descriptions", made_up, "--set=train.C=4", "--set=train.statistics_weight=0.3"]
    usage, record = bench.stage("run", bench.frames(4000), bench.store(), *options)
    show(f"{record['stages']['train']['words']:,} words", usage, record)
