"""Commands that look after a store."""

import logging
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wordsight.cli.common import AliasOption, JsonOption, StoreOption, VersionOption, emit, say, table

if TYPE_CHECKING:
    from wordsight.store.store import Store


log = logging.getLogger(__name__)


def open_store(uri: str) -> "Store":
    from wordsight.io import files
    from wordsight.store.store import Store

    files.stat(uri)  # a mistyped store is an error, not an empty one
    return Store.open(uri)


def _time(stamp: str) -> str:
    return stamp[:19].replace("T", " ")


def status(
    store: StoreOption, last: Annotated[int, Option(min=1, help="How many runs.")] = 5, as_json: JsonOption = False
) -> None:
    """Show the current model, the last runs, and why any failed."""
    from wordsight.store import registry, runs
    from wordsight.store.store import POINTER

    opened = open_store(store)
    current, recent = opened.record(POINTER), runs.runs(opened)[:last]
    whole = current and registry.is_whole(opened, registry.resolve(opened, current["model"]))
    if as_json:
        return emit({"current": current, "whole": whole, "runs": recent})
    say(
        f"Current model: {current['model']}, since {_time(current['updated'])} UTC"
        if current
        else "No model is published."
    )
    if current and not whole:
        say("It has lost some of its tables or weights; `wordsight run` repairs them.")
    columns = ("run", "command", "outcome", "model")
    table(
        [
            {key: run[key] for key in columns} | {"seconds": round(sum(s["seconds"] for s in run["stages"].values()))}
            for run in recent
        ]
    )
    for run in recent:
        if run["outcome"] in ("failed", "killed", "held"):
            say(f"\n{run['run']}: {run['message']}")
    return None


def models(store: StoreOption, as_json: JsonOption = False) -> None:
    """List the versions, with their held-out scores and aliases."""
    from wordsight.store import registry
    from wordsight.store.store import POINTER

    opened = open_store(store)
    current, aliases = (opened.record(POINTER) or {}).get("model"), registry.aliases(opened, log.warning)
    rows: list[dict[str, Any]] = [
        {
            "model": version["model"],
            "current": version["model"] == current,
            "created": _time(version["created"]),
            "words": version["words"],
            "top1": version["held_out"] and version["held_out"]["scores"]["top1"]["mean"],
            "encoder": version["config"]["encoder"]["model"],
            "taught_on": version.get("base"),
            "aliases": [name for name, pointer in aliases.items() if pointer["model"] == version["model"]],
        }
        for version in registry.versions(opened, log.warning)
    ]
    if as_json:
        emit(rows)
    elif rows:
        table([row | {"aliases": ", ".join(row["aliases"])} for row in rows])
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
    name = record.get("base", record["model"])
    finished = (run for run in reversed(runs.runs(opened)) if run["model"] == name and "report" in run)
    if not (run := next(finished, None)):
        raise WordsightError(f"no finished run of {name} is on record; run it again")
    fs, path = files.locate(output)
    fs.pipe_file(path, render(opened, run).encode())
    say(f"Wrote {output}.")


def promote(
    version: Annotated[str, Argument(help="Such as v3.")], store: StoreOption, alias: AliasOption = None
) -> None:
    """Make a version the current one, or point an alias at it."""
    from wordsight.store import registry

    _move(store, alias, lambda opened: registry.promote(opened, version, alias))


def rollback(store: StoreOption, alias: AliasOption = None) -> None:
    """Go back to the version before, until a newer one comes."""
    from wordsight.store import registry

    _move(store, alias, lambda opened: registry.rollback(opened, alias))


def _move(store: str, alias: str | None, move: Any) -> None:
    from wordsight.model.teach import carry_lessons
    from wordsight.store.leases import lease

    with lease(opened := open_store(store), "promote"):
        say(f"{alias or 'The current model'} is now {move(opened)['model']}.")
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
