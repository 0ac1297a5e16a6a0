"""Commands that look after a store."""

import logging
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wordsight.cli.common import AliasOption, JsonOption, StoreOption, VersionOption, emit, print_rows, say

if TYPE_CHECKING:
    from wordsight.schemas.records import Version
    from wordsight.schemas.runs import Run
    from wordsight.store.store import Store


log = logging.getLogger(__name__)


def open_store(uri: str) -> "Store":
    from wordsight.io import files
    from wordsight.store.store import Store

    files.stat(uri)  # a mistyped store is an error, not an empty one
    return Store.open(uri)


def _time(stamp: str) -> str:
    return f"{datetime.fromisoformat(stamp):%Y-%m-%d %H:%M:%S}"


def status(
    store: StoreOption, last: Annotated[int, Option(min=1, help="How many runs.")] = 5, as_json: JsonOption = False
) -> None:
    """Show the current model, the last runs, and why any failed."""
    from wordsight.store import aliases, registry, runs

    opened = open_store(store)
    current, recent = aliases.read(opened), runs.read_all(opened)[:last]
    whole = current and registry.is_whole(opened, registry.resolve(opened, current.model))
    if as_json:
        emit({"current": current, "whole": whole, "runs": recent})
        return
    say(f"Current model: {current.model}, since {_time(current.updated)} UTC" if current else "No model is published.")
    if current and not whole:
        say("It has lost some of its tables or weights; `wordsight run` repairs them.")
    print_rows(list(map(_run_row, recent)))
    for run in recent:
        if run.outcome in ("failed", "killed", "held"):
            say(f"\n{run.run}: {run.message}")


def _run_row(run: "Run") -> dict[str, Any]:
    seconds = round(sum(stage.seconds for stage in run.stages.finished().values()))
    return {"run": run.run, "command": run.command, "outcome": run.outcome, "model": run.model, "seconds": seconds}


def models(store: StoreOption, as_json: JsonOption = False) -> None:
    """List the versions, with their held-out scores and aliases."""
    from wordsight.store import aliases, registry

    opened = open_store(store)
    current, named = aliases.read(opened), aliases.read_all(opened, log.warning)
    rows: list[dict[str, Any]] = [
        {
            "model": version.model,
            "current": current is not None and version.model == current.model,
            "created": _time(version.created),
            "words": version.words,
            "top1": version.held_out.scores["top1"].mean if version.held_out else None,
            "encoder": version.config["encoder"]["model"],
            "taught_on": version.base,
            "aliases": [alias for alias, pointer in named.items() if pointer.model == version.model],
        }
        for version in registry.versions(opened, log.warning)
    ]
    if as_json:
        emit(rows)
    elif rows:
        print_rows([row | {"aliases": ", ".join(row["aliases"])} for row in rows])
    else:
        say("There is no version yet.")


def report(
    store: StoreOption,
    output: Annotated[str, Option(metavar="FILE.html")] = "report.html",
    version: VersionOption = None,
    alias: AliasOption = None,
) -> None:
    """Write a version's HTML report, with any later evaluation."""
    from wordsight.io import files
    from wordsight.report.page import render
    from wordsight.schemas.errors import WordsightError
    from wordsight.store import registry, runs

    opened = open_store(store)
    record = registry.resolve(opened, version, alias)
    name = record.base or record.model
    finished = (run for run in reversed(runs.read_all(opened)) if run.model == name and run.reached_registry)
    if not (run := next(finished, None)):
        raise WordsightError(f"no finished run of {name} is on record; run it again")
    fs, path = files.locate(output)
    fs.pipe_file(path, render(opened, run).encode())
    say(f"Wrote {output}, about {name}, which {record.model} was taught on." if record.base else f"Wrote {output}.")


def promote(
    version: Annotated[str, Argument(help="Such as v3.")], store: StoreOption, alias: AliasOption = None
) -> None:
    """Make a version the current one, or point an alias at it."""
    from wordsight.store import pointers

    _move(store, alias, lambda opened: pointers.promote(opened, version, alias))


def rollback(store: StoreOption, alias: AliasOption = None) -> None:
    """Go back to the version before, until a newer one comes."""
    from wordsight.store import pointers

    _move(store, alias, lambda opened: pointers.rollback(opened, alias))


def _move(store: str, alias: str | None, move: Callable[["Store"], "Version"]) -> None:
    from wordsight.model.teach import carry_lessons
    from wordsight.store.leases import lease

    with lease(opened := open_store(store), "promote"):
        say(f"{alias or 'The current model'} is now {move(opened).model}.")
        for user, version in carry_lessons(opened).items():
            say(f"{user}'s words are now in {version}.")


def gc(
    store: StoreOption,
    keep_days: Annotated[float, Option(min=0, help="Keep anything younger than this.")] = 30,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would go, and remove nothing.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Remove old versions, and the files that nothing else needs."""
    from wordsight.store.gc import collect

    sweep = collect(open_store(store), keep_days, dry_run)
    if as_json:
        emit({"dry_run": dry_run, "files": sweep.files, "waiting_for": sweep.waiting_for})
    elif sweep.waiting_for:
        say(f"Removed nothing, because a run is in progress: {', '.join(sweep.waiting_for)}")
    else:
        for path in sorted(sweep.files) if dry_run else []:
            say(path)
        verb = "Would remove" if dry_run else "Removed"
        say(f"{verb} {len(sweep.files):,} files, {sum(sweep.files.values()) / 1e6:,.1f} MB.")
