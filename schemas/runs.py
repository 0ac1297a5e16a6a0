"""The record that every run leaves."""

from typing import Any, Literal

from pydantic import Field

from wordsight.schemas.records import Folders, Record, Time, Value, VersionName, optional
from wordsight.schemas.scores import HeldOutScores, Scores

# What the registry made of a run's version.
Decision = Literal["published", "unchanged", "superseded", "held"]
DECISIONS = ("published", "unchanged", "superseded", "held")
Outcome = Decision | Literal["running", "done", "failed", "interrupted", "killed"]


class Stage(Value):
    """The counts are of frames for ingest and extract, and of classifiers for the others."""

    computed: int = 0
    reused: int = 0
    seconds: float = 0


class FilesOfAKind(Value):
    count: int
    example: str


class PassedOver(Value):
    files: dict[str, FilesOfAKind] = {}
    columns: dict[str, list[str]] = {}  # by the name of their file


class IngestStage(Stage):
    frames: int = 0
    with_depth: int = 0
    objects: int = 0
    descriptions: int = 0
    matches: dict[str, int] = {}  # descriptions, by their `match`
    missing_frames: int = 0
    rejects: int = 0
    passed_over: PassedOver = PassedOver()


class Worker(Value):
    """Where frames were encoded."""

    node: str
    pid: int
    gpus: str
    device: str
    device_name: str | None = None
    precision: str


class ExtractStage(Stage):
    workers: list[Worker] = []


class TrainStage(Stage):
    words: int = 0
    not_converged: list[str] = []
    annotations: int = 0


class Stages(Value):
    """Those that have finished."""

    ingest: IngestStage | None = optional()
    extract: ExtractStage | None = optional()
    train: TrainStage | None = optional()
    evaluate: Stage | None = optional()

    def finished(self) -> dict[str, Stage]:
        return {name: stage for name, stage in self if isinstance(stage, Stage)}


class Comparison(Value):
    """How often each of two versions picks the right unseen object from the earlier one's descriptions."""

    model: VersionName  # the earlier version
    objects: int
    before: float
    after: float
    error: float  # the standard error of the difference


class Run(Record):
    """`runs/<run>.json`. It is saved when the run starts, after each stage, and however the run ends."""

    run: str
    command: str
    outcome: Outcome
    message: str = ""
    started: Time
    finished: Time | None = optional()
    model: VersionName | None
    stages: Stages = Stages()
    tables: Folders
    weights: dict[str, str] = {}
    config: dict[str, Any] = {}
    libraries: dict[str, str] = Field(default={}, alias="versions")
    # For a run that reaches the registry.
    held_out: HeldOutScores | None = None
    comparison: Comparison | None = None  # with the version that was current
    users: dict[str, VersionName] = {}  # the new version of each user whose words were learnt again
    report: str | None = optional()
    # For `evaluate`.
    protocol: str | None = optional()
    evaluation: Scores | None = None

    @property
    def reached_registry(self) -> bool:
        return self.outcome in DECISIONS
