"""The one typed configuration. docs/configuration.md lists every key and is tested against this."""

import difflib
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from wordsight.schemas.blend import Blend
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.section import Section, added
from wordsight.schemas.spec import PREPROCESSING, EncoderSpec, ModelSpec

Listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Grid = Annotated[tuple[Annotated[float, Field(gt=0)], ...], Listed, Field(min_length=1)]


class InputConfig(Section):
    id_column: str | None = None
    text_column: str | None = None
    move_to_object: bool = True
    max_rejected: float = Field(default=0.05, ge=0, le=1)
    depth_unit: float = added(0.001, gt=0, le=1)
    max_distance: float = added(3.0, gt=0, le=65)


class EncoderConfig(EncoderSpec):
    model: str = "facebook/dinov2-small"
    revision: str = "main"
    depth_model: str = added("facebook/dinov2-small")

    @property
    def spec(self) -> EncoderSpec:
        """Without where the weights came from, since their hash stands for that."""
        return EncoderSpec.model_validate(self.model_dump(exclude={"model", "revision", "depth_model"}))


class FusionConfig(Section):
    streams: Literal["none", "frozen", "tuned"] = "none"
    output: Literal["categories", "hidden"] = "categories"
    width: int = Field(default=4096, ge=1)
    epochs: int = Field(default=10, ge=1)
    stream_epochs: int = Field(default=2, ge=1)
    batch: int = Field(default=128, ge=2)
    rate: float = Field(default=0.01, gt=0)


class TrainConfig(Section):
    recipe: Literal["shares", "paper"] = "shares"
    C: Grid = (1.0, 4.0, 16.0)
    statistics_weight: Grid = (0.3, 0.6)
    own_weight: Grid = (1.0,)
    text_weight: Annotated[tuple[Annotated[float, Field(ge=0)], ...], Listed] = added((0.0,), min_length=1)
    false_acceptance: float = added(0.1, gt=0, lt=1)
    min_descriptions: int = Field(default=2, ge=1)
    folds: int = Field(default=4, ge=3)
    views: int = Field(default=12, ge=1)


class EvaluateConfig(Section):
    repeats: int = Field(default=3, ge=1)


class RegistryConfig(Section):
    max_drop: float = Field(default=0.02, ge=0)
    max_loss: float = added(0.15, ge=0, le=1)


class EngineConfig(Section):
    workers: int | None = Field(default=None, ge=1)
    gpus: int | None = Field(default=None, ge=0)
    batch: int | None = Field(default=None, ge=1)
    ray_address: str | None = None
    beam_options: Annotated[tuple[str, ...], Listed] = ()
    wait_seconds: float = Field(default=60, ge=0)


class Config(Section):
    images: str | None = None
    descriptions: Annotated[tuple[str, ...], Listed] = ()
    store: str | None = None
    language: str = Field(default="en", pattern="^[a-z]{2}$")
    seed: int = Field(default=0, ge=0, lt=2**31)
    input: InputConfig = InputConfig()
    encoder: EncoderConfig = EncoderConfig()
    fusion: FusionConfig = FusionConfig()
    train: TrainConfig = TrainConfig()
    evaluate: EvaluateConfig = EvaluateConfig()
    registry: RegistryConfig = RegistryConfig()
    engine: EngineConfig = EngineConfig()

    @model_validator(mode="after")
    def _fusion_takes_streams_alone(self) -> Self:
        if self.fusion.streams != "none" and self.encoder.statistics:
            raise ValueError("fusion layers take the streams alone; set encoder.statistics=false")
        return self

    def model_spec(self, blend: Blend | None = None) -> ModelSpec:
        return ModelSpec(
            preprocessing=PREPROCESSING,
            encoder=self.encoder.spec,
            fusion_output=None if self.fusion.streams == "none" else self.fusion.output,
            language=self.language,
            recipe=self.train.recipe,
            depth_unit=self.input.depth_unit,
            max_distance=self.input.max_distance,
            blend=blend,
        )

    def by_key(self) -> dict[str, Any]:
        """Every setting, by its dotted key."""
        found: dict[str, Any] = {}
        for name, value in self:
            found |= {f"{name}.{key}": inner for key, inner in value} if isinstance(value, Section) else {name: value}
        return found

    def with_encoder(self, **settings: Any) -> "Config":
        return self.model_copy(update={"encoder": self.encoder.model_copy(update=settings)})

    def without_text(self) -> "Config":
        train = self.train.model_copy(update={"text_weight": (0.0,)})
        return self.with_encoder(text=False).model_copy(update={"train": train})


# The fields' own defaults are the `fast` preset. A record leaves out the later settings while they are at those.
_OPEN_VOCABULARY = {"model": "google/siglip2-base-patch16-224", "size": 224, "text": True}
_EVERY_WORD = {"min_descriptions": 1, "statistics_weight": [0.15, 0.3], "text_weight": [0.3, 0.6]}
PRESETS: dict[str, dict[str, Any]] = {
    "default": {"encoder": _OPEN_VOCABULARY, "train": _EVERY_WORD},
    "accurate": {
        "encoder": _OPEN_VOCABULARY | {"depth_size": 224, "precision": "float32"},
        "train": _EVERY_WORD | {"views": 48},
    },
    "fast": {},
    "paper": {
        "input": {"move_to_object": False},
        "encoder": {"model": "microsoft/resnet-50", "size": 227, "border": 29, "depth": "jet", "statistics": False},
        "fusion": {"streams": "tuned"},
        "train": {"recipe": "paper", "C": 100_000, "statistics_weight": 1},
        "evaluate": {"repeats": 25},
    },
}


def keys() -> list[str]:
    """Every key, dotted."""
    return list(Config().by_key())


def preset(name: str) -> dict[str, Any]:
    if name not in PRESETS:
        raise WordsightError(f"there is no preset {name!r}; choose from {', '.join(PRESETS)}")
    return PRESETS[name]


def assignment(text: str) -> dict[str, Any]:
    """`train.C=[1, 4]` as a layer. A value that is not TOML is a string."""
    key, equals, written = (part.strip() for part in text.partition("="))
    if not equals:
        raise WordsightError(f"--set {text}: expected key=value")
    value: Any = written
    with suppress(tomllib.TOMLDecodeError):
        value = tomllib.loads(f"value = {written}")["value"]
    return dotted(key, value)


def dotted(key: str, value: Any) -> dict[str, Any]:
    """One setting, such as `train.C`, as a layer."""
    for name in reversed(key.split(".")):
        value = {name: value}
    return value


def configure(layers: Iterable[dict[str, Any]]) -> Config:
    """Merge layers, the later winning, and check the result."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            both = isinstance(value, dict) and isinstance(merged.get(name), dict)
            merged[name] = merged[name] | value if both else value
    try:
        return Config.model_validate(merged)
    except ValidationError as error:
        raise WordsightError("configuration: " + "; ".join(map(_explain, error.errors()))) from None


def _explain(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        if isinstance(problem["input"], dict):  # a misspelt group, such as trian.folds
            key += "." + next(iter(problem["input"]), "")
        close = difflib.get_close_matches(key, keys(), 1)
        return f"unknown key {key}" + (f" (did you mean {close[0]}?)" if close else "")
    if key == "language":
        return f"language is {problem['input']!r}; expected a two-letter ISO 639-1 code, such as en"
    return f"{key}: {problem['msg']}" if key else problem["msg"]
