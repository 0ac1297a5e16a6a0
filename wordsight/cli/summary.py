"""What a run or an evaluation says when it ends."""

from collections import Counter
from collections.abc import Container
from typing import TYPE_CHECKING

from wordsight.cli.common import print_rows, say

if TYPE_CHECKING:
    from wordsight.schemas.runs import IngestStage, PassedOver, Run, Worker
    from wordsight.schemas.scores import CategoryScores, HeldOutScores, PublishedScores, Spread

MATCHES = {
    "frame": "of frames",
    "object": "of objects",
    "moved": "moved from absent frames to their objects",
    "missing_frame": "of absent frames (unused)",
    "unmatched": "of objects with no images (unused)",
}
UNCONVERGED_SHOWN = 10
_MAIN_SCORES = (
    "top1_known_kinds",
    "top1_new_kinds",
    "top1_same_category",
    "right_acceptance",
    "refusal",
    "false_acceptance",
    "skill",
)


def show_run(run: "Run") -> None:
    stages = run.stages
    if stages.ingest:
        _show_ingest(stages.ingest, run.tables["rejects"])
    if stages.extract and stages.extract.workers:
        _line("Encoded on", _devices(stages.extract.workers))
    if stages.train:
        _line("Words", f"{stages.train.words:,}, with {stages.train.annotations:,} annotations")
        if failed := stages.train.not_converged:
            _line("", f"{len(failed):,} did not converge: {', '.join(failed[:UNCONVERGED_SHOWN])}")
        _line("Held out", _headline(run.held_out))
        if run.held_out:
            say()
            _show_scores(run.held_out, _MAIN_SCORES)
    say()
    print_rows(
        [
            {"stage": name, "computed": stage.computed, "reused": stage.reused, "seconds": round(stage.seconds)}
            for name, stage in stages.finished().items()
        ]
    )
    say()
    say(run.message)
    for user, version in run.users.items():
        say(f"{user}'s words are now in {version}.")
    if run.report:
        say(f"Report: {run.config['store'].rstrip('/')}/{run.report}")
    if warning := moved_warning(run):
        say(f"\n{warning}")


def moved_warning(run: "Run") -> str | None:
    """Descriptions of another data set, whose objects have the same names, would otherwise pass unnoticed."""
    matches = run.stages.ingest.matches if run.stages.ingest else {}
    if "moved" not in matches or "frame" in matches:
        return None
    return (
        f"WARNING: no description matches its own frame; {matches['moved']:,} were moved from absent frames to their "
        "objects.\nCheck that the descriptions were written for these images, not for another data set."
    )


def _line(label: str, text: str) -> None:
    say(f"{label:14}{text}")


def _show_ingest(read: "IngestStage", rejects_folder: str) -> None:
    _line("Frames", f"{read.frames:,} of {read.objects:,} objects; {read.with_depth:,} with depth")
    matches = [f"{read.matches[match]:,} {label}" for match, label in MATCHES.items() if match in read.matches]
    _line("Descriptions", f"{read.descriptions:,}: {', '.join(matches)}")
    if read.missing_frames:
        _line("", f"{read.missing_frames:,} described frames are missing from the images")
    _line("Rejected", f"{read.rejects:,}; see {rejects_folder}" if read.rejects else "0")
    for number, text in enumerate(_passed_over(read.passed_over)):
        _line("Passed over" if number == 0 else "", text)


def _passed_over(passed_over: "PassedOver") -> list[str]:
    files = [
        f"{_counted(found.count, 'file')} {kind}, such as {found.example}" for kind, found in passed_over.files.items()
    ]
    columns = [
        f"{_counted(len(names), 'column')} of {file}: {', '.join(names)}" for file, names in passed_over.columns.items()
    ]
    return files + columns


def _devices(workers: list["Worker"]) -> str:
    kinds: Counter[str] = Counter()
    for worker in workers:
        device = f"{worker.device} ({worker.device_name})" if worker.device_name else worker.device
        kinds[f"{device} in {worker.precision}"] += 1
    return "; ".join(f"{kind}, {_counted(count, 'worker')}" for kind, count in kinds.items())


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _headline(held_out: "HeldOutScores | None") -> str:
    if not held_out:
        return "no score: too few objects are described to hold any out"
    scores = held_out.scores
    objects = "unseen objects" if held_out.unseen else "objects, which the split also has in training,"
    headline = f"picks the right one of {held_out.candidates:.0f} {objects} {scores['top1'].mean:.1%} of the time"
    if "top1" in held_out.zero_shot:
        headline += f" (zero-shot {held_out.zero_shot['top1']:.1%})"
    if "f1" in scores:
        headline += f"; word F1 {scores['f1'].mean:.2f} over {held_out.tested_words:,} testable words"
    return headline


def _spread(score: "Spread") -> str:
    return f"{score.mean:.3f}" if score.std is None else f"{score.mean:.3f} ± {score.std:.3f}"


def show_evaluation(run: "Run") -> None:
    result, model = run.evaluation, str(run.model)
    if result is None or result.protocol == "held-out":
        _show_held_out(model, result)
        if run.config["fusion"]["streams"] == "tuned":
            say("These scores are for frozen streams, with the fusion layers fitted inside each fold.")
    elif result.protocol == "published":
        _show_published(model, result)
    else:
        _show_categories(model, result)
    say(run.message)


def _show_held_out(model: str, result: "HeldOutScores | None") -> None:
    say(f"{model}, held out: {_headline(result)}")
    if result:
        _show_scores(result, result.scores)
        splits = "The input's own split" if result.fixed_split else f"{result.folds} folds"
        over = f"{result.repeats} repeats" if result.repeats > 1 else "folds"
        spread = "" if result.scores["top1"].std is None else f"; ± is over {over}"
        say(f"{splits}{spread}. {result.untested_words:,} words could not be tested.")


def _show_scores(result: "HeldOutScores", names: Container[str]) -> None:
    from wordsight.schemas.scores import SCORE_NAMES

    rows = []
    for name, label in SCORE_NAMES.items():
        if name in names and name in result.scores:
            row = {"score": label, "model": _spread(result.scores[name]), "chance": result.chance.get(name)}
            rows.append(row | {"zero-shot": result.zero_shot.get(name)} if result.zero_shot else row)
    print_rows(rows)


def _show_published(model: str, result: "PublishedScores") -> None:
    splits = f"{result.repeats} splits of {result.described_frames:,} described frames"
    say(f"{model}, by the paper's published scorer, over {splits}")
    print_rows(
        [
            {"score": name, "model": _spread(score), "ceiling": _spread(result.ceiling[name])}
            for name, score in result.scores.items()
        ]
    )
    say("Only for comparing with the paper: test frames are trained on. The ceiling is a perfect model's score.")


def _show_categories(model: str, result: "CategoryScores") -> None:
    trials = (
        f"{result.repeats} official trials" if result.official else f"{result.tested_objects} objects left out in turn"
    )
    part = "" if result.whole_set else f"part of the set: {result.frames:,} frames of {result.objects:,} objects"
    say(f"{model}, category accuracy over {trials}; chance is {result.chance:.3f}")
    scores = result.scores
    print_rows(
        [
            {
                "input": name,
                "by frame": _spread(scores[name]),
                "by object": _spread(scores[f"{name}_by_object"]),
                "": part,
            }
            for name in ("colour", "depth", "both")
            if name in scores
        ]
    )
