"""The train stage and the whole run on 4,000 generated frames, beside a script that a user could write."""

import wordsight
from benchmarks import accuracy, harness, script
from benchmarks.loader import Network, loader_rate
from wordsight.pipelines.train.fit import chosen
from wordsight.pipelines.train.inputs import Inputs

FRAMES, PEER_FRAMES = 4000, 160


def run(bench: harness.Bench) -> None:
    images = bench.frames(FRAMES)
    whole, _ = bench.stage("run", images, store := bench.store())
    train, record = bench.stage("train", images, store, "--set", "seed=1")  # a new seed repeats only the training
    model = wordsight.load(store, record["model"])
    data = Inputs.of_version(model.store, model.record).for_folds()
    fitting = script.train_seconds(data, chosen(model.record).setting)
    count = record["stages"]["train"]["computed"]
    title = f"The train command: {count:,} classifiers. Peer: scikit-learn, warm-started, on 16 words of each split"
    # About 15 iterations of two products, on a mean of half of the rows.
    floor = count * 15 * 4 * data.vectors.size / 2 / harness.matrix_rate()
    harness.compare(title, train, fitting, f"Its matrix products alone need about {floor:.0f} s.")

    sample = sorted(images.glob("*/*/*_crop.png"))[:: FRAMES // PEER_FRAMES]
    networks = [Network("facebook/dinov2-small", size) for size in (224, 112)]
    stock, small = (FRAMES / loader_rate(sample, network, network) for network in networks)
    harness.compare(
        f"The whole run on {FRAMES:,} frames. Peer: the script at 224 pixels, encoding timed on {len(sample)} frames",
        whole,
        stock + fitting,
        f"It encodes for {stock:.0f} s; at our 112 pixels that is {small:.0f} s, "
        f"and the ratio {(small + fitting) / whole.seconds:.1f}x.",
    )
    stock_size = ["--set=encoder.size=224", "--set=encoder.precision=float32"]
    recipes = {
        "ours": [],
        "the script's features": [*stock_size, "--set=encoder.statistics=false"],
        "ours at 224 pixels": stock_size,
    }
    for name, options in recipes.items():
        top1 = accuracy.scores_of(accuracy.umbc(bench, "--preset=fast", *options))["top1"]
        print(f"    UMBC top-1 with {name}: {top1['mean']:.3f} ± {top1['std']:.3f}")
