"""Commands that get data ready."""

import sys
from typing import Annotated, Literal

from typer import Argument, Option

from wordsight.cli.common import say


def fetch(
    to: Annotated[str, Argument(metavar="URI", help="The folder to copy into.")],
    frames: Annotated[
        Literal["40k", "all", "paper"], Option(help="Every fifth frame, every cropped frame, or the paper's 1,492.")
    ] = "40k",
    images_url: Annotated[str | None, Option(metavar="URL", help="A mirror of the UW site's dataset folder.")] = None,
    descriptions_url: Annotated[str | None, Option(metavar="URL", help="A mirror of the authors' repository.")] = None,
) -> None:
    """Copy the UW images and the authors' descriptions from their public addresses."""
    from shlex import quote

    from wordsight.datasets.fetch import TERMS
    from wordsight.datasets.fetch import fetch as copy

    print(TERMS, file=sys.stderr)
    images, descriptions = map(quote, copy(to, frames, images_url, descriptions_url))
    preset = " --preset paper" if frames == "paper" else ""
    say(f"Next: wordsight run --images {images} --descriptions {descriptions} --store STORE{preset}")


def sample(
    images: Annotated[str, Option(metavar="URI", help="As for run.")],
    output: Annotated[str, Option(metavar="FILE.csv", help="A new file.")],
    count: Annotated[int, Option(min=1, help="Frames for each object.")] = 5,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """List a few frames of each object, for collecting descriptions."""
    from wordsight.datasets.sample import sample_sheet
    from wordsight.io import files
    from wordsight.pipelines.ingest.sources import Listing
    from wordsight.schemas.errors import WordsightError
    from wordsight.store.store import Store

    fs, path = files.locate(output)
    if files.exists(output):
        raise WordsightError(f"{output} exists, and may hold descriptions; name a new file")
    listing = Listing(images)
    inventory = listing.inventory(Store("memory://sample"))
    listing.require_frames(inventory)
    fs.pipe_file(path, sample_sheet(inventory.layout.entries, count, seed))
    say(f"Wrote {output}. Fill in its text column, and give it to run as --descriptions.")
