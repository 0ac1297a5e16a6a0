"""Exporting a version's networks, so that a robot can run them without torch."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from wordsight.io import files
from wordsight.schemas.config import EncoderConfig
from wordsight.store import weights
from wordsight.store.store import Store, fingerprint
from wordsight.transforms.encoders.encoder import sources
from wordsight.transforms.encoders.exported import graph_name

# Raise this when the same weights would give another graph.
CODE = 1


def export(store: Store, encoder: EncoderConfig, hashes: dict[str, str]) -> dict[str, str]:
    """The hash of each network's export, by its name among a version's weights. `hashes` has the networks' own."""
    sides = {"colour": encoder.size}
    if encoder.depth != "none":
        sides["depth"] = encoder.depth_size if encoder.text else encoder.size
    is_public = weights.is_hub_name(encoder.model) and weights.is_hub_name(encoder.depth_model)

    def stored(key: str, make: Callable[[], bytes], may_cache: bool) -> str:
        return weights.remembered(store, key, partial(_cached, key, make) if may_cache else make)

    graphs = {}
    for stream, side in sides.items():
        pretrained, tuned = sources(hashes, stream)
        key = fingerprint(CODE, "graph", pretrained, tuned, side, encoder.precision)
        make = partial(_export_stream, store, pretrained, tuned, side, encoder.precision)
        graphs[graph_name(stream)] = stored(key, make, is_public and tuned is None)
    if text := hashes.get("text"):
        key = fingerprint(CODE, "graph", text, encoder.precision)
        graphs[graph_name("text")] = stored(key, partial(_export_text, store, text, encoder.precision), is_public)
    return graphs


def _export_stream(store: Store, pretrained: str, tuned: str | None, side: int, precision: str) -> bytes:
    from wordsight.transforms.encoders.export import export_stream

    return export_stream(
        weights.read(store, pretrained), weights.read(store, tuned) if tuned else None, side, precision
    )


def _export_text(store: Store, text: str, precision: str) -> bytes:
    from wordsight.transforms.encoders.export import export_text

    return export_text(weights.read(store, text), precision)


def _cached(key: str, make: Callable[[], bytes]) -> bytes:
    """Exporting takes seconds, so a public model's export is kept beside the hub's cache, for the next store."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    cache, name = Store(f"{HF_ASSETS_CACHE}/wordsight"), f"{key}.safetensors"
    with suppress(OSError, files.Denied):
        return cache.read(name)
    data = make()
    with suppress(OSError, files.Denied):  # a container's home may be read-only
        cache.write(name, data)
    return data
