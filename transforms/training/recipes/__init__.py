"""The recipes, by the names that `train.recipe` takes."""

from collections.abc import Sequence

import numpy as np

from wordsight.schemas.config import Config
from wordsight.transforms.text.words import Tokeniser, tokeniser_of
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.recipes.paper import PaperRecipe
from wordsight.transforms.training.recipes.recipe import Recipe
from wordsight.transforms.training.recipes.shares import SharesRecipe

RECIPES: dict[str, type[Recipe]] = {"shares": SharesRecipe, "paper": PaperRecipe}


def recipe_for(data: Dataset) -> Recipe:
    return RECIPES[data.config.train.recipe](data)


def tokeniser_for(config: Config) -> Tokeniser:
    return tokeniser_of(config.model_spec())


def make_dataset(
    config: Config,
    frames: Sequence[tuple[str, str, str | None]],
    vectors: np.ndarray,
    has_depth: np.ndarray,
    descriptions: Sequence[tuple[str, str | None, str]],
    fused: bool = False,
) -> Dataset:
    """`Dataset.of`, with the tokeniser of the configured recipe."""
    return Dataset.of(config, tokeniser_for(config), frames, vectors, has_depth, descriptions, fused)
