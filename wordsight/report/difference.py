"""Comparing two versions, for `wordsight diff`, the report and the gate."""

from dataclasses import dataclass
from typing import Any

from wordsight.report.reading import Reading
from wordsight.schemas.config import configure
from wordsight.schemas.records import Version
from wordsight.schemas.scores import SCORE_NAMES
from wordsight.transforms.insight import changes
from wordsight.transforms.insight.changes import DataChange, Regrouped, ScoreChange, SettingChange, WordChange

NAMED = 5  # categories or words in a sentence
LARGE_MOVE = 0.05  # of a score
WORD_CHANGES = ("gained", "lost", "taught anew", "improved", "harmed")


@dataclass(frozen=True)
class Difference:
    before: str
    after: str
    data: list[DataChange]
    regrouped: Regrouped
    settings: list[SettingChange]
    scores: list[ScoreChange]
    words: list[WordChange]  # the most affected first

    def sentences(self) -> list[str]:
        """The whole in a few lines."""
        settings = [
            f"{change.key} went from {_shown(change.before)} to {_shown(change.after)}" for change in self.settings
        ]
        return [
            *(self._data_sentences() or ["The frames and the descriptions are the same."]),
            f"Settings: {'; '.join(settings)}." if settings else "The settings are the same.",
            self._score_sentence(),
            *self._other_score_sentences(),
            *self._word_sentences(),
        ]

    def _data_sentences(self) -> list[str]:
        sentences = [_data_sentence(change) for change in self.data if change.where]
        if self.regrouped.objects:
            sentences.append(f"Objects that are now in another category: {self.regrouped.objects:,}.")
        if self.regrouped.frames:
            sentences.append(f"Frames that moved between training, validation and test: {self.regrouped.frames:,}.")
        return sentences

    def _score_sentence(self) -> str:
        top1 = next((score for score in self.scores if score.name == "top1"), None)
        if not top1:
            return "The scores cannot be compared, since one of the versions has none."
        sentence = f"The share of right picks went from {top1.before:.1%} to {top1.after:.1%}"
        if top1.error is not None:
            verdict = "more than chance explains" if top1.clear else "within chance"
            sentence += f", which is {verdict} (the standard error is {100 * top1.error:.1f} points)"
        if self._data_sentences():
            return f"{sentence}. Each was scored on its own data."
        return f"{sentence}."

    def _other_score_sentences(self) -> list[str]:
        moved = [
            f'"{SCORE_NAMES[score.name]}" went from {score.before:.3f} to {score.after:.3f}'
            for score in sorted(self.scores, key=lambda score: -abs(score.after - score.before))
            if score.name != "top1" and abs(score.after - score.before) >= LARGE_MOVE
            if score.clear or score.error is None
        ]
        return [f"Of the other scores, {moved[0]}, which is the largest change."] if moved else []

    def _word_sentences(self) -> list[str]:
        if not self.words:
            return ["No word has changed."]
        sentences = [f"The words that changed most: {_some([word.word for word in self.words])}."]
        for kind in WORD_CHANGES:
            if words := [word.word for word in self.words if word.change == kind]:
                sentences.append(f"Words {kind}: {_some(words)}.")
        return sentences


def compare(old: Reading, new: Reading) -> Difference:
    changed = changes.changed_uses(old.contents, new.contents, new.tokeniser)
    earlier, later = old.version.lessons or {}, new.version.lessons or {}
    retaught = {word for word, lessons in later.items() if lessons != earlier.get(word)}
    return Difference(
        before=old.version.model,
        after=new.version.model,
        data=changes.data_changes(old.contents, new.contents),
        regrouped=changes.regrouped(old.contents, new.contents),
        settings=changes.setting_changes(_settings(old.version), _settings(new.version)),
        scores=changes.score_changes(old.version.held_out, new.version.held_out),
        words=changes.word_changes(old.vocabulary, new.vocabulary, changed, retaught),
    )


def _settings(version: Version) -> dict[str, Any]:
    """With the defaults that a record leaves out, and what tuning chose."""
    chosen = version.chosen.model_dump(exclude={"threshold_level"})
    return configure([version.config]).by_key() | {f"chosen.{key}": value for key, value in chosen.items()}


def _data_sentence(change: DataChange) -> str:
    counts = [f"{count:,} {verb}" for count, verb in ((change.added, "added"), (change.removed, "removed")) if count]
    return (
        f"{change.what.capitalize()} went from {change.before:,} to {change.after:,}: "
        f"{' and '.join(counts)}, in {_some(list(change.where))}."
    )


def _some(names: list[str]) -> str:
    more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
    return ", ".join(names[:NAMED]) + more


def _shown(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_shown, value))}]"
    return str(value).lower() if isinstance(value, bool) else f"{value:g}" if isinstance(value, float) else str(value)
