"""Errors that a user can act on."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wordsight.schemas.runs import Run


class WordsightError(ValueError):
    """The message names the cause and, where there is one, the way out."""


class Held(WordsightError):
    """A run registered a version, but the gate did not publish it. `run` is the run's record."""

    def __init__(self, run: "Run") -> None:
        super().__init__(run)
        self.run = run

    def __str__(self) -> str:
        return self.run.message
