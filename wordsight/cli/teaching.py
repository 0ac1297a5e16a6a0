"""Commands for a user's own words."""

from typing import Annotated

from typer import Argument, Option

import wordsight
from wordsight.cli.ask import Images, find_views
from wordsight.cli.common import JsonOption, StoreOption, emit, say
from wordsight.cli.manage import open_store


def teach(
    word: Annotated[str, Argument(help="A word or a phrase.")],
    images: Images,
    store: StoreOption,
    user: Annotated[
        str, Option("--user", "--alias", metavar="NAME", help="Whose word it is; also the new version's alias.")
    ],
    replace: Annotated[bool, Option("--replace", help="Start the word afresh, without its earlier images.")] = False,
    counter: Annotated[
        list[str] | None, Option(metavar="IMAGE", help="Something that the word does not mean. May be repeated.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Teach one user's word from a few images."""
    model = wordsight.load(store).teach(word, find_views(images), user, replace, find_views(counter or []))
    if as_json:
        emit({"model": model.version, "alias": user, "word": word})
    else:
        say(f'Taught "{word}" in {model.version}. Ask with --user {user}.')


def forget(
    store: StoreOption,
    user: Annotated[str, Option("--user", "--alias", metavar="NAME", help="Whose words.")],
    word: Annotated[str | None, Argument(help="A taught word or phrase. Without one, the whole user.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Forget one of a user's words, or the whole user. The next gc removes the images."""
    from wordsight.model.forget import forget as forget_words

    remaining = forget_words(open_store(store), user, word)
    if as_json:
        emit({"model": remaining and remaining.model, "alias": user, "word": word})
    else:
        forgotten = f"the user {user}" if word is None else f'{user}\'s "{word}"'
        say(f"Forgot {forgotten}. `wordsight gc` removes the images.")
