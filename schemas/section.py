"""The base of every group of settings."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


def added(default: Any, **limits: Any) -> Any:
    """A setting that came after the first release, and whose default is how that release behaved.

    At its default it is left out of records and fingerprints, so stored work is reused and older readers go on working.
    """
    return Field(default=default, exclude_if=lambda value: value == default, **limits)
