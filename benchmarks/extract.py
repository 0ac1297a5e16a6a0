"""The extract stage with the `fast` preset, and the accuracy that it gives, beside the released code."""

from benchmarks import harness, released

FRAMES = 4000


def run(bench: harness.Bench) -> None:
    generated = ["--images", bench.frames(FRAMES), "--descriptions", bench.descriptions]
    umbc = ["--images", bench.data / "umbc/images", "--descriptions", bench.data / "umbc/english_raw.conf"]
    usages, top1 = [], []
    for wordsight, options in ((harness.wordsight, ["--preset=fast"]), (released.wordsight, [])):
        wordsight("ingest", *generated, "--store", store := bench.store(), *options)
        usages.append(wordsight("extract", *generated, "--store", store, *options)[0])
        _, record = wordsight("run", *umbc, "--store", bench.store(), *options)
        top1.append(record["held_out"]["scores"]["top1"]["mean"])
    accuracy = f"Top-1 on UMBC is {top1[0]:.3f}, and the peer's {top1[1]:.3f}."
    harness.compare(f"Extract of {FRAMES:,} frames. Peer: the released code", usages[0], usages[1].seconds, accuracy)
