"""Commands that say what a version knows, what changed, and what to collect next."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from wordsight.cli.common import AliasOption, JsonOption, StoreOption, VersionOption, emit, print_rows, say
from wordsight.cli.manage import open_store

if TYPE_CHECKING:
    from wordsight.report.reading import Reading
    from wordsight.transforms.insight.advice import Advice
    from wordsight.transforms.insight.changes import ScoreChange, WordChange

CASES_SHOWN, WORDS_SHOWN = 5, 15
Order = Literal["support", "word", "descriptions", "precision", "recall", "f1", "average_precision"]


def _reading(store: str, version: str | None, alias: str | None) -> "Reading":
    from wordsight.report.reading import Reading
    from wordsight.store import registry

    opened = open_store(store)
    return Reading(opened, registry.resolve(opened, version, alias))


def advise(
    store: StoreOption,
    everything: Annotated[bool, Option("--all", help="List every case, and the minor findings too.")] = False,
    version: VersionOption = None,
    alias: AliasOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what would help a version most, with the evidence."""
    from wordsight.report import advising

    reading = _reading(store, version, alias)
    found, name = advising.advise(reading), reading.version.model
    shown = [advice for advice in found if advice.notable or everything]
    if as_json:
        emit({"model": name, "advice": shown})
        return
    say(f"What would help {name} most:" if shown else f"Nothing stands out in the data of {name}.")
    for number, advice in enumerate(shown, 1):
        _show_advice(number, advice, None if everything else CASES_SHOWN)
    if found and not everything:
        say("\n`wordsight advise --all` lists every case, and any minor findings.")


def _show_advice(number: int, advice: "Advice", most: int | None) -> None:
    say(f"\n{number}. {'' if advice.notable else 'Minor: '}{advice.finding}")
    say(f"   {advice.action}")
    cases, more = advice.cases[:most], " ..." if most and advice.count > most else ""
    if cases[0].detail:
        for case in cases:
            say(f"   - {' '.join(str(case).split())}")
    else:
        say(f"   - {', '.join(map(str, cases))}{more}")


def words(
    store: StoreOption,
    containing: Annotated[str, Argument(metavar="[TEXT]", help="Only words that contain this, or its stem.")] = "",
    min_support: Annotated[int, Option(min=0, metavar="OBJECTS", help="Only words that rest on this many.")] = 0,
    sort: Annotated[Order, Option(help="Highest first. Support breaks ties.")] = "support",
    version: VersionOption = None,
    alias: AliasOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the words, with their support and held-out scores."""
    reading = _reading(store, version, alias)
    text = reading.tokeniser.fold(containing.strip())
    stem = reading.tokeniser.stem(text)
    entries = [entry for entry in reading.vocabulary if text in entry.word.lower() or stem == entry.stem]
    entries = [entry for entry in entries if entry.support >= min_support]
    if sort == "word":
        entries.sort(key=lambda entry: entry.word)
    elif sort != "support":
        entries.sort(key=lambda entry: -1 if getattr(entry, sort) is None else getattr(entry, sort), reverse=True)
    if as_json:
        emit(entries)
    elif entries:
        columns = ("word", "descriptions", "support", "precision", "recall", "f1", "average_precision", "status")
        print_rows([{column: getattr(entry, column) for column in columns} for entry in entries])
    else:
        say(f"{reading.version.model} has no such word.")


def diff(
    before: Annotated[str, Argument(help="A version, such as v2.")],
    after: Annotated[str, Argument(help="Another, such as v3.")],
    store: StoreOption,
    as_json: JsonOption = False,
) -> None:
    """Compare two versions: their data, settings, scores and words."""
    from wordsight.report.difference import compare

    difference = compare(_reading(store, before, None), _reading(store, after, None))
    if as_json:
        emit(difference)
        return
    say(f"From {difference.before} to {difference.after}:")
    for sentence in difference.sentences():
        say(f"- {sentence}")
    for rows in (list(map(_score_row, difference.scores)), list(map(_word_row, difference.words[:WORDS_SHOWN]))):
        if rows:
            say()
            print_rows(rows)
    if len(difference.words) > WORDS_SHOWN:
        say(f"--json lists all {len(difference.words):,} words that changed.")


def _score_row(score: "ScoreChange") -> dict[str, object]:
    from wordsight.schemas.scores import SCORE_NAMES

    change = f"{score.after - score.before:+.3f}" + ("" if score.error is None else f" ± {score.error:.3f}")
    verdict = "more than chance" if score.clear else ""
    return {
        "score": SCORE_NAMES[score.name],
        "before": score.before,
        "after": score.after,
        "change": change,
        "": verdict,
    }


def _word_row(word: "WordChange") -> dict[str, object]:
    return {
        "word": word.word,
        "change": word.change,
        "descriptions": f"{word.descriptions_before:,} to {word.descriptions_after:,}",
        "F1 before": word.f1_before,
        "F1 after": word.f1_after,
        "support": word.support,
    }
