"""The fields that each kind of record must have. A record may hold others."""

from typing import Annotated, Self

from pydantic import AwareDatetime, BaseModel, Field, model_validator

VersionName = Annotated[str, Field(pattern=r"^v\d+$")]


class Dated(BaseModel):
    created: AwareDatetime


class Lease(Dated):
    kind: str
    machine: str
    pid: int


class Manifest(Dated):
    files: dict[str, int]
    rows: int
    facts: dict


class Pointer(BaseModel):
    model: VersionName
    history: list[VersionName]
    updated: AwareDatetime


class Run(BaseModel):
    run: str
    command: str
    outcome: str
    started: AwareDatetime
    model: VersionName | None
    tables: dict[str, str]


class Version(Dated):
    model: VersionName
    run: str
    started: AwareDatetime
    tables: dict[str, str]
    weights: dict[str, str]
    user: str | None = None
    base: VersionName | None = None
    lessons: dict[str, list[str]] | None = None

    @model_validator(mode="after")
    def _taught_or_trained(self) -> Self:
        if len({field is None for field in (self.user, self.base, self.lessons)}) > 1:
            raise ValueError("a taught version needs user, base and lessons")
        return self
