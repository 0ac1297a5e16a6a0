"""Which words of a sentence a negation reaches."""

# Straight after a word, these deny only the next one, as in "a large not green apple".
_DENY_ONE_WORD = ("not", "non")


class Negation:
    """Follows a sentence from left to right. While `is_active` holds, the next word is negated."""

    def __init__(self) -> None:
        self.is_active = False
        self._reaches_whole_phrase = False

    def begin(self, token: str, opens_sentence: bool, follows_word: bool) -> None:
        """A token such as "not" or "without" was read. `opens_sentence` says that only stop words came before it.

        "An apple that is not dark green" denies both words. "Not red apple" and "a large not green apple" each deny
        one, since they still ask for an apple.
        """
        denies_one_word = opens_sentence or (follows_word and token in _DENY_ONE_WORD)
        self.is_active = True
        self._reaches_whole_phrase = not denies_one_word

    def resume(self) -> None:
        """An "or" after a negated word negates the next one too."""
        self.is_active = True

    def end(self) -> None:
        self.is_active = False

    def pass_word(self) -> None:
        """A word was read, which uses up a negation that denies only one."""
        if not self._reaches_whole_phrase:
            self.end()
