"""The default preset on every real set, beside zero-shot; then the other presets on UMBC."""

from pathlib import Path

import numpy as np

import wordsight
from benchmarks import grounding, harness, scenes

REPEATS = 3
SHARES = (0.05, 0.1, 0.25, 0.5)


def umbc(bench: harness.Bench, *options: str, said: str = "english_raw.conf") -> str:
    """A store of the UMBC set."""
    inputs = ["--images", bench.data / "umbc/images", "--descriptions", bench.data / "umbc" / said]
    harness.wordsight("run", *inputs, "--store", store := bench.store(), *options)
    return store


def scores_of(store: str) -> dict:
    return harness.wordsight("evaluate", "--store", store, "--repeats", REPEATS)[1]["evaluation"]["scores"]


def taught_accuracy(model: wordsight.Model, data: Path) -> tuple[float, float]:
    """Teach a made-up word from two views of each object. How often does it pick each other view?

    First among one object of each of the 18 categories, and then among the four objects of its own.
    """
    objects, among_kinds, within_kind = sorted((data / "umbc/images").glob("*/*")), [], []
    views = [sorted(folder.glob("*.png")) for folder in objects]
    tests, rng = model.look([view for own in views for view in own[2:]]), np.random.default_rng(0)
    for index, own in enumerate(views):
        taught = model.teach("blicket", own[:2], "taught", replace=True).classifiers
        scores = taught.take(taught.taught).logits(tests.vectors, tests.has_depth).reshape(18, 4, 2)
        category, place = divmod(index, 4)
        one_of_each = scores.reshape(18, 8)[np.arange(18), rng.integers(8, size=(50, 18))]
        alike = scores[category][np.arange(4), rng.integers(2, size=(50, 4))]
        own_scores = scores[category, place][:, None]
        among_kinds.append(np.mean(own_scores > np.delete(one_of_each, category, axis=1).max(1)))
        within_kind.append(np.mean(own_scores > np.delete(alike, place, axis=1).max(1)))
    return float(np.mean(among_kinds)), float(np.mean(within_kind))


def categories(bench: harness.Bench) -> None:
    """On the UW sample's 19 objects that have real depth, leaving out each in turn."""
    for depth in ("normals", "jet"):
        bench.stage("run", bench.data / "uw/rgbd-dataset", store := bench.store(), f"--set=encoder.depth={depth}")
        found = harness.wordsight("evaluate", "--store", store, "--protocol", "category")[1]["evaluation"]
        scores = (f"{name} {score['mean']:.3f}" for name, score in found["scores"].items())
        print(f"UW categories with {depth}:", *scores, f"chance {found['chance']:.3f}", flush=True)


def run(bench: harness.Bench) -> None:
    bench.stage("run", bench.data / "uw/rgbd-dataset", uw_store := bench.store(), "--preset=default")
    models = {
        "UMBC": wordsight.load(umbc(bench)),
        "UMBC in Spanish": wordsight.load(umbc(bench, "--language=es", said="spanish_raw.conf")),
        "UW": wordsight.load(uw_store),
    }
    for name, model in models.items():
        print(f"{name}: {grounding.held_out(model)}\n    {model.record.held_out}", flush=True)
    print(f"UW fitted in float32, and asked in float32 and in 8 bits: {grounding.across_arithmetic(models['UW'])}")
    for share in SHARES:
        print(f"UMBC with {share:.0%} of the descriptions: {grounding.held_out(models['UMBC'], share)}", flush=True)
    print(f"YCB scenes, trained on UW: {scenes.ycb(models['UW'], bench.data)}")
    for with_rest in (True, False):
        for views in (1, 2, 4):
            own, other = scenes.taught_in_room(models["UW"], bench.data, views, with_rest)
            print(f"Taught from {views} views, {with_rest=}: fits its object {own:.3f}, and others {other:.3f}")
    among_kinds, within_kind = taught_accuracy(models["UMBC"], bench.data)
    print(f"Taught on UMBC: picks it among 18 kinds {among_kinds:.3f}, and within its kind {within_kind:.3f}")

    # Held-out scores never use fine-tuned streams, so the paper's preset is spared training them.
    for name, options in {"fast": [], "accurate": [], "paper": ["--set", "fusion.streams=frozen"]}.items():
        scores = scores_of(umbc(bench, "--preset", name, *options))
        print(f"{name:9}", *(f"{key} {s['mean']:.3f} ± {s['std']:.3f} " for key, s in scores.items()), flush=True)
    categories(bench)
