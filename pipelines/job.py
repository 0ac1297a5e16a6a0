"""What every stage is given."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from wordsight.pipelines.engines.cluster import Cluster
from wordsight.schemas.config import Config
from wordsight.schemas.errors import WordsightError
from wordsight.store import runs
from wordsight.store.store import Record, Store


@dataclass(frozen=True)
class Job:
    config: Config
    store: Store
    cluster: Cluster
    run: Record

    @contextmanager
    def stage(self, name: str) -> Iterator[Record]:
        """Times a stage, and gives its counts to fill in."""
        counts: Record = {"computed": 0, "reused": 0}
        self.run["stages"][name] = counts
        start = time.perf_counter()
        try:
            yield counts
        finally:
            counts["seconds"] = round(time.perf_counter() - start, 2)
        runs.save(self.store, self.run)  # a run that is killed later still says how far it came

    def must_compute(self, stage: str) -> None:
        """A stage command finds the earlier stages' output, and does not make it."""
        if self.run["command"] not in ("run", stage):
            raise WordsightError(
                f"the store has no {stage} output for this input and these settings; run `wordsight {stage}` first"
            )
