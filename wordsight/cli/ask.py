"""Commands that put questions to a model. They need neither Ray nor Beam."""

from typing import Annotated, Any

from typer import Argument, Option

import wordsight
from wordsight.cli.common import AliasOption, JsonOption, StoreOption, VersionOption, emit, note, print_rows, say
from wordsight.cli.whole_scenes import noting_whole_scenes

Images = Annotated[
    list[str],
    Argument(help="Each is COLOUR, or COLOUR,DEPTH. Depth and a mask are found by their names, as in X_depth.png."),
]
Top = Annotated[int, Option(min=1, help="How many to list.")]


def find_views(images: list[str]) -> list[Any]:
    from wordsight.io.beside import find_beside
    from wordsight.transforms.inputs.roles import IMAGE_SUFFIXES

    pairs = {}
    for image in images:
        colour, _, depth = image.rpartition(",")
        if colour.lower().endswith(IMAGE_SUFFIXES):
            pairs[image] = {"colour": colour, "depth": depth}
    alone = [image for image in images if image not in pairs]
    found = {image: {"colour": image} | beside for image, beside in zip(alone, find_beside(alone), strict=True)}
    return [pairs.get(image) or found[image] for image in images]


def describe(
    images: Images,
    store: StoreOption,
    top: Top = 5,
    version: VersionOption = None,
    alias: AliasOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give the likeliest words for each image."""
    scene = wordsight.load(store, version, alias).look(find_views(images))
    with noting_whole_scenes(scene, images):
        words = scene.describe(top)
    (emit if as_json else print_rows)([{"image": images[row["index"]]} | row for row in words.to_dicts()])


def resolve(
    phrase: str,
    images: Images,
    store: StoreOption,
    version: VersionOption = None,
    alias: AliasOption = None,
    as_json: JsonOption = False,
) -> None:
    """Pick the image that a phrase means."""
    scene = wordsight.load(store, version, alias).look(find_views(images))
    with noting_whole_scenes(scene, images) as whole_scenes:
        ranking, answer = scene.resolve(phrase), scene.find(phrase)
    why_not = answer.message if answer.status == "not_understood" and not whole_scenes else None
    _show_ranking([{"image": images[row["index"]]} | row for row in ranking.to_dicts()], as_json, why_not)


def search(
    phrase: str,
    store: StoreOption,
    top: Top = 10,
    one_an_object: Annotated[bool, Option("--one-an-object", help="Give only each object's best frame.")] = False,
    version: VersionOption = None,
    alias: AliasOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the stored frames that suit a phrase."""
    _show_ranking(wordsight.load(store, version, alias).search(phrase, top, one_an_object).to_dicts(), as_json)


def _show_ranking(rows: list[dict[str, Any]], as_json: bool, why_not: str | None = None) -> None:
    """Each row is one of `resolve`, with the name of its image or frame. `why_not` is why it was not understood."""
    has_known_word, unknown = bool(rows[0]["parts"]), rows[0]["unknown"]
    if as_json:
        emit(rows)
    elif has_known_word:
        print_rows(list(map(_with_a_column_for_each_part, rows)))
    remark = note if as_json else say
    if unknown:
        remark(f"Words that the model was not trained on: {', '.join(unknown)}")
    if why_not:
        remark(f"Not understood: {why_not}")
    if as_json:
        return
    if best := next((row.get("image") or row["frame_id"] for row in rows if row["fits"]), None):
        say(f"Best fit: {best}")
    else:
        say("Nothing fits." if has_known_word else "No answer: the phrase has no known word.")


def _with_a_column_for_each_part(row: dict[str, Any]) -> dict[str, Any]:
    shown = {column: value for column, value in row.items() if column not in ("index", "parts", "unknown")}
    return shown | {f'"{word}"': term for word, term in row["parts"].items()}
