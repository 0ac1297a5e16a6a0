"""What a run or an evaluation says when it ends."""

from collections import Counter
from typing import Any

from wordsight.cli.common import say, table

Record = dict[str, Any]
MATCHES = {
    "frame": "of frames",
    "object": "of objects",
    "moved": "moved from absent frames to their objects",
    "missing_frame": "of absent frames (unused)",
    "unmatched": "of objects with no images (unused)",
}


def show_run(run: Record) -> None:
    read, trained = run["stages"]["ingest"], run["stages"].get("train")
    say(f"Frames        {read['frames']:,} of {read['objects']:,} objects; {read['with_depth']:,} with depth")
    matches = ", ".join(f"{read['matches'][how]:,} {label}" for how, label in MATCHES.items() if how in read["matches"])
    say(f"Descriptions  {read['descriptions']:,}: {matches}")
    if read["missing_frames"]:
        say(f"              {read['missing_frames']:,} described frames are missing from the images")
    say(f"Rejected      {read['rejects']:,}" + (f"; see {run['tables']['rejects']}" if read["rejects"] else ""))
    for number, line in enumerate(_passed_over(read["passed_over"])):
        say(f"{'' if number else 'Passed over':14}{line}")
    if workers := run["stages"].get("extract", {}).get("workers"):
        say(f"Encoded on    {_devices(workers)}")
    if trained:
        say(f"Words         {trained['words']:,}, with {trained['annotations']:,} annotations")
        if failed := trained["not_converged"]:
            say(f"              {len(failed):,} did not converge: {', '.join(failed[:10])}")
        say(f"Held out      {_headline(run['held_out'])}")
    say()
    table(
        [
            {"stage": name, "computed": s["computed"], "reused": s["reused"], "seconds": round(s["seconds"])}
            for name, s in run["stages"].items()
        ]
    )
    say()
    say(run["message"])
    for user, version in run.get("users", {}).items():
        say(f"{user}'s words are now in {version}.")
    if "report" in run:
        say(f"Report: {run['config']['store'].rstrip('/')}/{run['report']}")
    if warning := moved_warning(run):
        say(f"\n{warning}")


def moved_warning(run: Record) -> str | None:
    """Descriptions of another data set, whose objects have the same names, would otherwise pass unnoticed."""
    matches = run["stages"]["ingest"]["matches"]
    if "moved" not in matches or "frame" in matches:
        return None
    return (
        f"WARNING: no description matches its own frame; {matches['moved']:,} were moved from absent frames to their "
        "objects.\nCheck that the descriptions were written for these images, not for another data set."
    )


def _passed_over(passed_over: Record) -> list[str]:
    lines = [
        f"{_counted(found['count'], 'file')} {kind}, such as {found['example']}"
        for kind, found in passed_over["files"].items()
    ]
    return lines + [
        f"{_counted(len(names), 'column')} of {file}: {', '.join(names)}"
        for file, names in passed_over["columns"].items()
    ]


def _devices(workers: list[Record]) -> str:
    counts = Counter((worker["device"], worker.get("device_name"), worker["precision"]) for worker in workers)
    return "; ".join(
        f"{f'{device} ({name})' if name else device} in {precision}, {_counted(count, 'worker')}"
        for (device, name, precision), count in counts.items()
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else noun + 's'}"


def _headline(held_out: Record | None) -> str:
    if not held_out:
        return "no score: too few objects are described to hold any out"
    scores = held_out["scores"]
    words = (
        f"; word F1 {scores['f1']['mean']:.2f} over {held_out['tested_words']:,} testable words"
        if "f1" in scores
        else ""
    )
    top1 = scores["top1"]["mean"]
    return f"picks the right one of {held_out['candidates']:.0f} unseen objects {top1:.1%} of the time{words}"


def _spread(score: Record) -> str:
    return f"{score['mean']:.3f}" + ("" if score["std"] is None else f" ± {score['std']:.3f}")


def show_evaluation(run: Record) -> None:
    result = run["evaluation"]
    if run["protocol"] == "held-out":
        say(f"{run['model']}, on held-out objects: {_headline(result)}")
        if result:
            table([{"score": name, "mean": _spread(score)} for name, score in result["scores"].items()])
            over = f"{result['repeats']} repeats" if result["repeats"] > 1 else "folds"
            say(f"{result['folds']} folds; ± is over {over}. {result['untested_words']:,} words could not be tested.")
        if run["config"]["fusion"]["streams"] == "tuned":
            say("These scores are for frozen streams, with the fusion layers fitted inside each fold.")
    elif run["protocol"] == "published":
        say(
            f"{run['model']}, by the paper's published scorer, "
            f"over {result['repeats']} splits of {result['described_frames']:,} described frames"
        )
        table(
            [
                {"score": n, "model": _spread(s), "ceiling": _spread(result["ceiling"][n])}
                for n, s in result["scores"].items()
            ]
        )
        say("Only for comparing with the paper: test frames are trained on. The ceiling is a perfect model's score.")
    else:
        how = (
            f"{result['repeats']} official trials"
            if result["official"]
            else f"{result['tested_objects']} objects left out in turn"
        )
        part = (
            ""
            if result["whole_set"]
            else f"part of the set: {result['frames']:,} frames of {result['objects']:,} objects"
        )
        say(f"{run['model']}, category accuracy over {how}; chance is {result['chance']:.3f}")
        scores = result["scores"]
        inputs = [name for name in ("colour", "depth", "both") if name in scores]
        table(
            [
                {"input": n, "by frame": _spread(scores[n]), "by object": _spread(scores[f"{n}_by_object"]), "": part}
                for n in inputs
            ]
        )
    say(run["message"])
