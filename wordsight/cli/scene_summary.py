"""What `evaluate --scenes` prints."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from wordsight.cli.common import print_rows, say

if TYPE_CHECKING:
    from wordsight.transforms.evaluation.scene_scores import FindingScores, RequestRow, RequestScores, SceneScores


def show_scene_scores(scores: "SceneScores") -> None:
    camera = f"the camera in {scores.camera}" if scores.camera else "no camera.json"
    say(f"{scores.model} on {_counted(scores.scenes, 'scene')}, with {camera}")
    if scores.finding:
        _show_finding(scores.finding)
    else:
        say("Objects: given, so finding them is not scored.")
    if scores.requests:
        _show_requests(scores.requests)
    else:
        say("Requests: none, since there is no phrases.csv.")


def _show_finding(finding: "FindingScores") -> None:
    overlap = "" if finding.overlap_f is None else f"; overlap F {finding.overlap_f:.3f}"
    found = f"found {finding.found:,} of {finding.labelled:,} in {_counted(len(finding.rows), 'scene')}"
    say(f"Objects: {found}, and {finding.false:,} false{overlap}.")


def _show_requests(requests: "RequestScores") -> None:
    say(f"Requests: {requests.right:,} of {requests.count:,} right ({requests.right / requests.count:.0%}).")
    if requests.top_1 is not None:
        asked = _counted(requests.for_one_object, "request")
        say(f"Top-1 on the {asked} for one object: {requests.top_1:.3f}, where chance is {requests.chance:.3f}.")
    if wrong := [row for row in requests.rows if row.outcome != "right"]:
        counts = [f"{_in_words(outcome)} {count:,}" for outcome, count in requests.wrong.items() if count]
        say(f"Wrong: {', '.join(counts)}.\n")
        print_rows(list(map(_shown, wrong)))
        if any(row.missed or None in row.labels for row in wrong):
            say("`missed` lists labelled objects that were not found, and ? is a found object that matches no label.")


def _shown(row: "RequestRow") -> dict[str, Any]:
    return {
        "line": str(row.request.line),
        "scene": row.request.scene,
        "outcome": _in_words(row.outcome),
        "expected": f"{row.request.status} {_listed(row.request.labels)}",
        "answer": f"{row.status} {_listed(row.labels)}",
        "missed": _listed(row.missed) or None,
        "text": row.request.text,
    }


def _listed(labels: Sequence[int | None]) -> str:
    return " ".join("?" if label is None else str(label) for label in labels)


def _in_words(outcome: str) -> str:
    return outcome.replace("_", " ")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
