"""Commands that run the pipeline."""

import json
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

import wordsight
from wordsight.cli import ask, finding
from wordsight.cli.common import (
    HELD,
    AliasOption,
    JsonOption,
    ListenerOption,
    MaxDistanceOption,
    SetOption,
    SpeakerOption,
    StoreOption,
    VersionOption,
    checked_config,
    emit,
    refuse_usage,
    say,
)
from wordsight.cli.scene_summary import show_scene_scores
from wordsight.cli.summary import moved_warning, show_evaluation, show_run

STAGES = {
    "run": "Ingest, extract, train and publish, doing only what is new.",
    "ingest": "Read images and descriptions into Parquet, on Beam.",
    "extract": "Encode the ingested frames, on Ray actors.",
    "train": "Fit a classifier for each word, on Ray Tune, and publish.",
}
MAX_SMALL_FILE = 2**20
Protocol = Literal["held-out", "published", "category"]
RayOption = Annotated[str | None, Option(metavar="ADDRESS", help="A Ray cluster. By default, Ray is embedded.")]
PresetOption = Annotated[
    str, Option(metavar="NAME", envvar="WORDSIGHT_PRESET", help="default, accurate, fast or paper.")
]


def run(
    context: typer.Context,
    images: Annotated[
        str | None,
        Option(
            metavar="URI", envvar="WORDSIGHT_IMAGES", help="A folder, a zip, a tar, a folder of tars, or a manifest."
        ),
    ] = None,
    descriptions: Annotated[
        list[str] | None,
        Option(
            metavar="URI",
            envvar="WORDSIGHT_DESCRIPTIONS",
            help="CSV, TSV, JSON, JSON Lines, Parquet, Excel or id,text lines. May be repeated.",
        ),
    ] = None,
    store: Annotated[
        str | None, Option(metavar="URI", envvar="WORDSIGHT_STORE", help="Where everything is written.")
    ] = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="The descriptions' ISO 639-1 code.  [default: en]")
    ] = None,
    preset: PresetOption = "default",
    config: Annotated[str | None, Option(metavar="FILE.toml", help="Settings, over the preset's.")] = None,
    assignments: SetOption = None,
    id_column: Annotated[str | None, Option(metavar="NAME", help="The column that names a frame or object.")] = None,
    text_column: Annotated[str | None, Option(metavar="NAME", help="The column that holds the description.")] = None,
    ray_address: RayOption = None,
    beam_option: Annotated[
        list[str] | None, Option(metavar="OPTION", help="A Beam pipeline option. May be repeated.")
    ] = None,
    as_json: JsonOption = False,
    settings_on_stdin: Annotated[
        bool, Option(hidden=True, help="A JSON object by dotted key, for `wordsight.run`.")
    ] = False,
) -> None:
    from wordsight.schemas import config as settings

    def layers() -> Iterator[dict[str, Any]]:
        yield settings.preset(preset)
        yield _read_toml(config) if config else {}
        yield _given(images=images, descriptions=descriptions, store=store, language=language)
        yield {"input": _given(id_column=id_column, text_column=text_column)}
        yield {"engine": _given(ray_address=ray_address, beam_options=beam_option)}
        yield from map(settings.assignment, assignments or [])
        if settings_on_stdin:
            yield from (settings.dotted(key, value) for key, value in json.load(sys.stdin).items())

    _run(checked_config(layers(), ["images", "descriptions", "store"]), context.info_name or "run", as_json)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


def _read_toml(uri: str) -> dict[str, Any]:
    import tomllib

    from wordsight.io import files
    from wordsight.schemas.errors import WordsightError
    from wordsight.transforms.inputs.tabular import decode_text

    try:
        return tomllib.loads(decode_text(uri, files.read(uri, MAX_SMALL_FILE)))
    except tomllib.TOMLDecodeError as error:
        raise WordsightError(f"{uri} is not valid TOML: {error}") from None


def _run(config: Any, command: str, as_json: bool) -> None:
    from wordsight.pipelines.run import run as run_stages

    with redirect_stdout(sys.stderr):  # engines print
        record = run_stages(config, command)
    (emit if as_json else show_run)(record)
    if as_json and (warning := moved_warning(record)):
        print(warning, file=sys.stderr)
    if record.outcome == "held":
        print(f"wordsight: {record.message if as_json else 'the new version was not promoted'}", file=sys.stderr)
        raise typer.Exit(HELD)


def demo(
    folder: Annotated[Path, Option(help="Where to put the set and its store.")] = Path("wordsight-demo"),
    store: Annotated[str | None, Option(metavar="URI", help="Another place for the store.")] = None,
    preset: PresetOption = "default",
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run everything on a small generated set, resolve a phrase, and find an object on a table."""
    from wordsight.datasets.demo import PHRASE, TABLE_PHRASE, write_scene, write_set, write_table
    from wordsight.schemas import config as settings

    places = {
        "images": str(folder / "images"),
        "descriptions": str(folder / "descriptions.csv"),
        "store": store or str(folder / "store"),
    }

    def layers() -> Iterator[dict[str, Any]]:
        yield settings.preset(preset)
        yield places
        yield from map(settings.assignment, assignments or [])

    config = checked_config(layers())
    notice = f"The demo's images and sentences are generated, in {folder}. Its scores say nothing about real data."
    print(notice, file=sys.stderr if as_json else sys.stdout)
    write_set(folder)
    scene, table = write_scene(folder), write_table(folder)
    _run(config, "run", as_json)
    if not as_json:
        say(f'\nWhich of four new images is "{PHRASE}"?')
        ask.resolve(PHRASE, list(map(str, scene)), places["store"])
        say(f'\nWhere in {table} is "{TABLE_PHRASE}"?')
        finding.find(TABLE_PHRASE, str(table), places["store"], draw=str(folder / "answer.png"))


def evaluate(
    store: StoreOption,
    protocol: Annotated[Protocol, Option(help="What to measure.")] = "held-out",
    repeats: Annotated[
        int | None, Option(help="Splits to average over.  [default: 3; 25 for the paper preset]")
    ] = None,
    trials: Annotated[
        str | None,
        Option(metavar="URI", help="testinstance_ids.txt, for category. Without it, each object is left out in turn."),
    ] = None,
    scenes: Annotated[
        str | None,
        Option(metavar="URI", help="A folder of your own labelled scenes and requests, to score the whole chain on."),
    ] = None,
    given_objects: Annotated[
        bool, Option("--given-objects", help="Use the scenes' masks or boxes, instead of finding the objects.")
    ] = False,
    speaker: SpeakerOption = "camera",
    listener: ListenerOption = "camera",
    max_distance: MaxDistanceOption = None,
    version: VersionOption = None,
    alias: AliasOption = None,
    ray_address: RayOption = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="An engine or evaluate setting.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Score a version on held-out objects, by the paper's scorer, on categories, or on your own scenes."""
    if scenes is None:
        if given_objects or max_distance or "opposite" in (speaker, listener):
            refuse_usage("--given-objects, --speaker, --listener and --max-distance go with --scenes")
        _evaluate_recipe(store, protocol, repeats, trials, version, alias, ray_address, assignments, as_json)
        return
    if protocol != "held-out" or repeats is not None or trials or ray_address or assignments:
        refuse_usage("--scenes takes none of --protocol, --repeats, --trials, --ray-address and --set")
    from wordsight.datasets.scene_scoring import score_scenes

    model = wordsight.load(store, version, alias)
    scores = score_scenes(
        model, scenes, given_objects=given_objects, speaker=speaker, listener=listener, max_distance=max_distance
    )
    (emit if as_json else show_scene_scores)(scores)


def _evaluate_recipe(
    store: str,
    protocol: Protocol,
    repeats: int | None,
    trials: str | None,
    version: str | None,
    alias: str | None,
    ray_address: str | None,
    assignments: list[str] | None,
    as_json: bool,
) -> None:
    from wordsight.io import files
    from wordsight.schemas.config import assignment
    from wordsight.schemas.errors import WordsightError
    from wordsight.store import registry
    from wordsight.store.store import Store

    opened = Store.open(store)
    record = registry.resolve(opened, version, alias)
    record = registry.resolve(opened, record.base) if record.base else record

    def layers() -> Iterator[dict[str, Any]]:
        if trials and protocol != "category":
            raise WordsightError("--trials goes with --protocol category")
        yield record.config | {"store": store, "engine": _given(ray_address=ray_address)}
        yield {"evaluate": {} if repeats is None else {"repeats": repeats}}
        for layer in map(assignment, assignments or []):
            if set(layer) - {"engine", "evaluate"}:
                raise WordsightError(
                    f"evaluate takes {next(iter(layer))} from the version; only engine and evaluate can be set"
                )
            yield layer

    config = checked_config(layers())
    from wordsight.pipelines.evaluate import evaluate as score
    from wordsight.transforms.evaluation.categories import read_trials
    from wordsight.transforms.inputs.tabular import decode_text

    test_objects = read_trials(decode_text(trials, files.read(trials, MAX_SMALL_FILE))) if trials else None
    with redirect_stdout(sys.stderr):
        result = score(opened, record, config, protocol, test_objects)
    (emit if as_json else show_evaluation)(result)
