"""Each command and Python call, on a store that `full` has built."""

import statistics
import time
import timeit
from functools import partial

import numpy as np
from PIL import Image

import wordsight
from benchmarks import harness
from wordsight.store import weights
from wordsight.transforms.encoders.exported import ExportedEncoder


def median_ms(function, repeats: int = 30) -> float:
    return 1000 * statistics.median(timeit.repeat(function, number=1, repeat=repeats))


def run(bench: harness.Bench, store: str) -> None:
    paths = sorted((bench.data / "uw/rgbd-dataset").glob("*/*/*_depthcrop.png"))[::5][:100]
    pairs = [(str(path).replace("depthcrop", "crop"), str(path)) for path in paths]
    arrays = [tuple(np.asarray(Image.open(path)) for path in pair) for pair in pairs]
    print(f"load: {median_ms(lambda: wordsight.load(store), 5):.0f} ms")
    model = wordsight.load(store)
    encoder = ExportedEncoder(model.spec.encoder, model.record.weights, partial(weights.read, model.store))
    for count in (1, 20, 100):
        forward = partial(encoder.run, "colour", list(np.zeros((2 * count, 112, 112, 3), np.uint8)))
        calls = (forward, lambda n=count: model.look(arrays[:n]), lambda n=count: model.look(pairs[:n]))
        bare, seen, read = np.median([[median_ms(call, 1) for call in calls] for _ in range(3 + 40 // count)], axis=0)
        print(
            f"look at {count}: {seen:.0f} ms, {seen / bare:.2f}x the bare forward pass; from files {read / bare:.2f}x"
        )

    scene, long = (
        model.look(arrays[:20]),
        "Please hand me the small red ceramic coffee mug with a white handle that is not shiny",
    )
    for phrase in ("red ceramic mug", long):
        print(
            f"resolve among 20, {len(phrase.split())} words: {median_ms(lambda p=phrase: scene.resolve(p), 300):.2f} ms"
        )
    print(f"describe 20: {median_ms(scene.describe):.2f} ms")
    first = median_ms(lambda: model.search("apple"), 1)
    print(f"search: {median_ms(lambda: model.search('red ceramic mug')):.1f} ms, after a first call of {first:.0f} ms")
    lesson, start = model.look(arrays[:3]), time.perf_counter()
    model.teach("my meds", lesson, "ana")
    print(f"teach: {time.perf_counter() - start:.2f} s")

    image, there = pairs[0][0], ["--store", store]
    commands = [["--help"], ["run", "--help"], ["status", *there], ["models", *there], ["gc", "--dry-run", *there]]
    commands += [["advise", *there], ["words", *there], ["diff", "v1", "v1", *there]]
    commands += [["report", "--output", f"{bench.store()}/report.html", *there], ["search", "red mug", *there]]
    commands += [
        ["describe", image, *there],
        ["resolve", "red", image, *there],
        ["teach", "x", image, "--user=bo", *there],
    ]
    for arguments in commands:
        name = " ".join(arguments[: 1 + ("--help" in arguments)])
        print(f"wordsight {name}: {harness.command('-m', 'wordsight', *arguments)[0].seconds:.2f} s", flush=True)
