"""Learn what words mean from RGB-D images and people's descriptions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wordsight.cli.launch import run
    from wordsight.model.model import Model, load
    from wordsight.model.scene import Scene
    from wordsight.model.views import View
    from wordsight.schemas.camera import Camera
    from wordsight.schemas.errors import Held, WordsightError
    from wordsight.transforms.answers.decision import Answer
    from wordsight.transforms.solver.estimator import BatchedLogisticRegression

__version__ = "0.2.0.dev0"
__all__ = [
    "Answer",
    "BatchedLogisticRegression",
    "Camera",
    "Held",
    "Model",
    "Scene",
    "View",
    "WordsightError",
    "load",
    "run",
]

# Names load on first use, so that `--help` or one transform does not pay for torch.
_MODULES = {
    "BatchedLogisticRegression": "transforms.solver.estimator",
    "Answer": "transforms.answers.decision",
    "Camera": "schemas.camera",
    "Held": "schemas.errors",
    "Model": "model.model",
    "Scene": "model.scene",
    "View": "model.views",
    "WordsightError": "schemas.errors",
    "load": "model.model",
    "run": "cli.launch",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'wordsight' has no attribute {name!r}")
    return getattr(import_module(f"wordsight.{_MODULES[name]}"), name)
