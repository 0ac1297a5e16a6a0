"""Building a `texts` table: the vector of each description and word, on Ray actors."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from wordsight.io.files import concurrently
from wordsight.pipelines.extract.actors import encode_on_actors
from wordsight.pipelines.extract.shards import TextTask
from wordsight.pipelines.ingest import boundaries
from wordsight.pipelines.job import Job
from wordsight.schemas.config import Config
from wordsight.schemas.spec import PREPROCESSING
from wordsight.store.building import Draft, build
from wordsight.store.store import fingerprint
from wordsight.store.tables import Table
from wordsight.transforms.grounding.classifiers import to_matrix
from wordsight.transforms.text.words import tokeniser_of

if TYPE_CHECKING:
    from wordsight.transforms.training.texts import TextVectors

# Raise this when the same descriptions would need other texts.
CODE = 1


def build_texts(job: Job, config: Config, weights: dict[str, str], descriptions: Iterable[str], content: str) -> Table:
    """Only texts that no recent table has are encoded. `content` stands for the descriptions."""
    family = f"tables/texts/{fingerprint(PREPROCESSING, weights['text'], config.encoder.precision)}-"

    def write(draft: Draft) -> None:
        from wordsight.transforms.training.texts import texts_needed

        texts = texts_needed(descriptions, tokeniser_of(config.model_spec()))
        shards = boundaries.split(texts, [0] * len(texts))
        plans = draft.plan(family, [{texts[row]: texts[row] for row in rows} for rows in shards])
        tasks = [TextTask(job.store, plan) for plan in plans]
        if to_encode := [task for task in tasks if task.plan.fresh]:
            encode_on_actors(job.cluster, "Encoding texts", to_encode, config.encoder.spec, weights)
        concurrently(TextTask.write, [task for task in tasks if not task.plan.fresh], 4)

    return build(job.store, family + fingerprint(CODE, content, config.language), write)


def read_texts(table: Table) -> "TextVectors":
    from wordsight.transforms.training.texts import TextVectors

    rows = table.read()
    return TextVectors(rows["text"].to_pylist(), to_matrix(rows["vector"]))
