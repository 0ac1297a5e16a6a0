"""What every stage is given."""

from dataclasses import dataclass

from wordsight.pipelines.engines.cluster import Cluster
from wordsight.schemas.config import Config
from wordsight.schemas.errors import WordsightError
from wordsight.store.store import Store


@dataclass(frozen=True)
class Job:
    command: str  # "run", "evaluate", or the name of one stage
    config: Config
    store: Store
    cluster: Cluster

    def must_compute(self, stage: str) -> None:
        """A stage's own command finds the earlier stages' output, and does not make it."""
        if self.command not in ("run", stage):
            raise WordsightError(
                f"the store has no {stage} output for this input and these settings; run `wordsight {stage}` first"
            )
