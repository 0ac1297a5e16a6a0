"""How many planted mistakes `advise` finds in the real sets."""

from dataclasses import replace

import numpy as np

import wordsight
from benchmarks import accuracy, harness
from wordsight.report.reading import Reading
from wordsight.transforms.insight import advice

SHARE, SEEDS = 0.03, 3


def planted(reading: Reading, seed: int) -> dict[str, tuple[float, float]]:
    """Moves descriptions and views to other categories. Gives the share found, and that of the flags that are right."""
    contents, rng = reading.contents, np.random.default_rng(seed)
    objects = [name for name, count in contents.frame_counts.items() if count > 1]

    def moved(items: dict) -> dict:
        keys, found = list(items), {}
        for index in rng.choice(len(keys), round(SHARE * len(keys)), replace=False):
            item = items[keys[index]]
            others = [name for name in objects if contents.kind_of(name) != contents.kind_of(item.object_id)]
            found[keys[index]] = item._replace(object_id=str(rng.choice(others)))
        return found

    def shares(flags: advice.Advice, wrong: dict) -> tuple[float, float]:
        right = sum(case.id in wrong for case in flags.cases)
        return right / len(wrong), right / max(flags.count, 1)

    said = {description.id: description for description in contents.used}
    descriptions, views = moved(said), moved(contents.views)
    misdescribed = replace(contents, used=list((said | descriptions).values()))
    misfiled = replace(contents, views=contents.views | views)
    return {
        "descriptions": shares(advice.unsuitable_descriptions(misdescribed, reading.tokeniser), descriptions),
        "views": shares(advice.stray_views(misfiled, *reading.looks(set(contents.views))), views),
    }


def report(stores: dict[str, str]) -> None:
    for name, store in stores.items():
        model = wordsight.load(store)
        trials = [planted(Reading(model.store, model.record), seed) for seed in range(SEEDS)]
        for what in trials[0]:
            found, right = np.mean([trial[what] for trial in trials], axis=0)
            print(f"{name}, {what}: finds {found:.2f}, and {right:.2f} of its flags are right", flush=True)


def run(bench: harness.Bench) -> None:
    bench.stage("run", bench.data / "uw/rgbd-dataset", uw := bench.store(), "--preset=default")
    spanish = accuracy.umbc(bench, "--language=es", said="spanish_raw.conf")
    report({"UMBC": accuracy.umbc(bench), "UMBC in Spanish": spanish, "UW": uw})
