"""Errors that a user can act on."""


class WordsightError(ValueError):
    """The message names the cause and, where there is one, the way out."""
