"""ModelSpec: all that scoring with a version needs. A loaded model reads this, never the training configuration."""

from typing import Any, Literal

from pydantic import Field, ValidationError

from wordsight.schemas.blend import Blend
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.section import Section, added

# Raise this when the same pixels and settings would give other vectors. Stores are then encoded again, and no reader
# applies one preprocessing to weights that were fitted on another.
PREPROCESSING = 1


class EncoderSpec(Section):
    """How pixels become a vector, given the weights. Declare a new setting with `added`, so stores are reused."""

    size: int = Field(default=112, ge=32, le=1024)
    border: int = Field(default=0, ge=0, le=256)
    depth: Literal["normals", "jet", "none"] = "normals"
    statistics: bool = True
    focal_length: float = Field(default=570.3, gt=0)
    precision: Literal["auto", "float32"] = "auto"
    # With a text encoder, the colour stream gives a unit vector in the space of texts, and depth has its own network.
    text: bool = added(False)
    depth_size: int = added(112, ge=32, le=1024)


class ModelSpec(Section):
    """Any key here changes answers, so a reader that does not know one must refuse the version."""

    preprocessing: int
    encoder: EncoderSpec
    fusion_output: Literal["categories", "hidden"] | None  # None without fusion layers
    language: str
    recipe: Literal["shares", "paper"]  # which says how a phrase is split into words
    depth_unit: float = 0.001
    max_distance: float = 3.0
    blend: Blend | None = added(None)  # with a text encoder

    @classmethod
    def read(cls, written: dict[str, Any], version: str) -> "ModelSpec":
        if written.get("preprocessing", 0) > PREPROCESSING:
            raise WordsightError(
                f"{version} was made by a newer wordsight, with other preprocessing; upgrade wordsight"
            )
        try:
            spec = cls.model_validate(written)
        except ValidationError as error:
            key = ".".join(map(str, error.errors()[0]["loc"]))
            raise WordsightError(
                f"{version} needs a newer wordsight, which knows its {key}; upgrade wordsight"
            ) from None
        if spec.preprocessing < PREPROCESSING:
            raise WordsightError(
                f"{version} was fitted on an earlier preprocessing; `wordsight run` makes a new version"
            )
        return spec


def spec_from_config(config: dict[str, Any]) -> dict[str, Any]:
    """The spec of a version that 0.1.0 wrote, whose record has only its training configuration."""
    fusion = config["fusion"]
    return {
        "preprocessing": 1,
        "encoder": {key: value for key, value in config["encoder"].items() if key not in ("model", "revision")},
        "fusion_output": None if fusion["streams"] == "none" else fusion["output"],
        "language": config["language"],
        "recipe": config["train"]["recipe"],
    }
