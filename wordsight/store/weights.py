"""Network weights, kept in the store once for each hash, so that workers and robots need no model hub."""

import hashlib
import json
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from wordsight.io import files
from wordsight.io.redact import redact
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Dated
from wordsight.store.store import Store, fingerprint, now

MODEL_FILES = (".json", ".safetensors", ".model")
HUB_FILES = ["config.json", "*.safetensors", "tokenizer.json", "tokenizer.model", "tokenizer_config.json"]


class Note(Dated):
    """Which weights a key stands for."""

    hash: str
    size: int


def path(digest: str) -> str:
    return f"weights/{digest}.safetensors"


def read(store: Store, digest: str) -> bytes:
    try:
        data = store.read(path(digest))
    except FileNotFoundError:
        raise WordsightError(f"{store}/{path(digest)} is missing; `wordsight run` restores it") from None
    if hashlib.sha256(data).hexdigest() != digest:
        raise WordsightError(f"{store}/{path(digest)} is damaged; delete it, and `wordsight run` restores it")
    return data


def remembered(store: Store, key: str, make: Callable[[], bytes]) -> str:
    """The hash of the weights that `key` stands for, made and stored if they are not there yet."""
    note = store.record(f"weights/{key}.json", Note)
    if note and store.list("weights").get(f"{note.hash}.safetensors") == note.size:
        return note.hash
    data = make()
    digest = hashlib.sha256(data).hexdigest()
    store.write(path(digest), data)
    store.save(f"weights/{key}.json", Note(created=now(), hash=digest, size=len(data)))
    return digest


def pretrained(store: Store, source: str, revision: str = "main") -> str:
    """The hash of a model's network for images. A hub name keeps meaning what it meant when the store first used it."""

    def pack(local: Path) -> bytes:
        from wordsight.transforms.encoders.streams import bundle

        return bundle(local)

    return _stored(store, source, revision, (), pack)


def text_side(store: Store, source: str, revision: str) -> str | None:
    """The hash of a model's network for texts, with its tokeniser, or None if it has none."""

    def pack(local: Path) -> bytes:
        from wordsight.transforms.encoders.texts import text_bundle

        return text_bundle(local)

    digest = _stored(store, source, revision, ("text",), pack)
    return None if digest == hashlib.sha256(b"").hexdigest() else digest


def is_hub_name(source: str) -> bool:
    return not (os.path.exists(source) or "://" in source or source.startswith(("/", ".", "~")))


def _stored(store: Store, source: str, revision: str, part: tuple[str, ...], pack: Callable[[Path], bytes]) -> str:
    def packed(local: Path) -> bytes:
        try:
            return pack(local)
        except WordsightError as error:
            raise WordsightError(f"encoder.model {redact(source)}: {error}") from None

    if is_hub_name(source):
        return remembered(store, fingerprint(source, revision, *part), lambda: packed(from_hub(source, revision)))
    uri, file = files.portable(source), files.stat(source)
    listing = {"": file} if file else files.walk(uri, lambda name: "/" not in name and name.endswith(MODEL_FILES))

    def copy() -> bytes:
        fs, remote = files.locate(uri)
        with tempfile.TemporaryDirectory() as folder:
            if file:
                local = Path(folder, files.file_name(uri))
                fs.get_file(remote, str(local))
                return packed(local)
            for name in listing:
                fs.get_file(f"{remote}/{name}", f"{folder}/{name}")
            return packed(Path(folder))

    return remembered(store, fingerprint(uri, listing, *part), copy)


def from_hub(name: str, revision: str = "main") -> Path:
    """The model's folder in the hub's cache. The hub is contacted only if the cache lacks it."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError
    from huggingface_hub.utils import disable_progress_bars

    if not sys.stderr.isatty():
        disable_progress_bars()
    download = partial(snapshot_download, name, revision=revision, allow_patterns=HUB_FILES)
    try:
        with suppress(LocalEntryNotFoundError):
            cached = Path(str(download(local_files_only=True)))
            if _is_complete(cached):
                return cached
        return Path(str(download()))
    except Exception as error:  # the hub's client raises its own, its HTTP library's and the system's
        cause = str(error).partition("\n")[0]
        raise WordsightError(
            f"encoder.model {name} is no file or folder, and the model hub did not give it: {cause}"
        ) from None


def _is_complete(cached: Path) -> bool:
    """Another program may have fetched only some of a model's files."""
    if not ((cached / "config.json").exists() and any(cached.glob("*.safetensors"))):
        return False
    if "text_config" not in json.loads((cached / "config.json").read_bytes()):
        return True
    settings = cached / "tokenizer_config.json"
    is_gemma = settings.exists() and "Gemma" in json.loads(settings.read_bytes()).get("tokenizer_class", "")
    return settings.exists() and (cached / ("tokenizer.model" if is_gemma else "tokenizer.json")).exists()
