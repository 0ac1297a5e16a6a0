"""The JSON records of a store that say what is published: versions, and the pointers to them."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from wordsight.schemas.scores import HeldOutScores
from wordsight.schemas.spec import ModelSpec, spec_from_config

# The newest that can be read. Only a version with a text encoder is written as 2, so 0.1.0 still reads the others.
FORMAT = 2


def _with_zone(time: str) -> str:
    if datetime.fromisoformat(time).tzinfo is None:
        raise ValueError("the time has no zone")
    return time


Time = Annotated[str, AfterValidator(_with_zone)]  # UTC, in a form that sorts as text
VersionName = Annotated[str, Field(pattern=r"^v\d+$")]
Folders = dict[str, str]  # each table's folder, by the table's name
Lessons = dict[str, list[str]]  # the folders of each taught word's images


def optional(**options: Any) -> Any:
    """A field that is left out of the file while it is None."""
    return Field(default=None, exclude_if=lambda value: value is None, **options)


class Value(BaseModel):
    """Part of a record. Keys that a later wordsight added are kept, and otherwise ignored."""

    model_config = ConfigDict(extra="allow", frozen=True, populate_by_name=True, serialize_by_alias=True)

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


class Record(Value):
    """A whole JSON file."""

    format: int = 1


class Dated(Record):
    created: Time


class Updatable(Record):
    """A record that several writers may replace. On S3 it lists its latest updates, so that none is applied twice."""

    updates: list[str] | None = optional()


class Pointer(Updatable):
    """`current.json`, or an alias."""

    model: VersionName
    run: str
    tables: Folders
    history: list[VersionName]  # what rollbacks would go through, the next one last
    settled: Time  # no version from a run that started by then is published on its own
    updated: Time
    benchmark: VersionName | None = optional()  # the best recent version, if it is not a person's choice
    notes_retirements: bool = False  # whether it has noted when it left each version in its history


class TriedSetting(Value):
    C: float
    statistics_weight: float
    own_weight: float
    text_weight: float = 0


class ChosenSetting(TriedSetting):
    threshold_level: float | None


class TrialLoss(TriedSetting):
    loss: float


class Training(Value):
    """How a `classifiers` table came about."""

    held_out: HeldOutScores | None
    chosen: ChosenSetting
    trials: list[TrialLoss] = Field(alias="search")
    not_converged: list[str]
    fitted: int
    blend: dict[str, Any] | None = optional()  # with a text encoder; the spec has it too


class Result(Training, Record):
    """What a run or a lesson has made, before it is given a version's name."""

    key: str  # equal for equal results
    run: str
    started: Time  # when that run did
    tables: Folders
    libraries: dict[str, str] = Field(alias="versions")
    weights: dict[str, str]  # the hash of each network's
    encoder: str  # equal for equal vectors from equal pixels
    inputs: dict[str, str]  # fingerprints of the frames and of the descriptions
    words: int
    # These two stay plain here, so that a version with a setting unknown to us can still be listed, and kept by `gc`.
    config: dict[str, Any]
    spec: dict[str, Any] | None = optional()
    # A taught version has all three.
    user: str | None = optional()
    base: VersionName | None = optional()
    lessons: Lessons | None = optional()

    @model_validator(mode="after")
    def _taught_or_trained(self) -> Self:
        given = [field is not None for field in (self.user, self.base, self.lessons)]
        if any(given) and not all(given):
            raise ValueError("a taught version needs user, base and lessons")
        return self

    @property
    def lesson_folders(self) -> set[str]:
        """The tables of images that its taught words were learnt from."""
        return {folder for folders in (self.lessons or {}).values() for folder in folders}


class Version(Result, Dated):
    """`models/<version>/model.json`, which never changes."""

    model: VersionName

    @property
    def number(self) -> int:
        return int(self.model.removeprefix("v"))

    def model_spec(self) -> ModelSpec:
        return ModelSpec.read(self.spec or spec_from_config(self.config), self.model)
