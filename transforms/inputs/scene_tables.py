"""The tables in a folder of labelled scenes: requests with their right answers, and boxes."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.images.pixels import Box
from wordsight.transforms.inputs.rows import column_name
from wordsight.transforms.inputs.tabular import read_tabular

STATUSES = ("found", "ambiguous", "absent", "not_understood")
SIDES = ("left", "top", "right", "bottom")
YES, NO = ("yes", "y", "true", "1"), ("no", "n", "false", "0", "")
MOST_SCENES_LISTED = 5
# A data frame writes 3 as 3.0 in a column that has gaps.
_WHOLE_NUMBER = re.compile(r"([0-9]{1,18})(?:\.0+)?")


@dataclass(frozen=True)
class Request:
    line: int
    scene: str
    text: str
    status: str  # one of STATUSES
    labels: list[int]  # any one of them will do, unless `many` asks for all; or else the rivals
    many: bool


def read_requests(name: str, data: bytes, labels: Mapping[str, Collection[int]]) -> list[Request]:
    """`labels` has those of each scene."""
    advice = "Its first line should be scene,object,text, and may go on with status,many"
    requests = []
    for row in read_tabular(name, data, [["scene"], ["object"], ["text"]], advice, ["status", "many"]).rows:
        try:
            requests.append(_request(row.line, row.cells, labels))
        except WordsightError as error:
            raise WordsightError(f"{name}, line {row.line}: {error}") from None
    if not requests:
        raise WordsightError(f"{name} holds no request; add some, or remove it to score finding alone")
    return requests


def read_boxes(name: str, data: bytes, scenes: Collection[str]) -> dict[str, dict[int, Box]]:
    """Each scene's boxes, by label. A scene with no row has no object."""
    columns = ("scene", "object", *SIDES)
    advice = f"Its first line should be {','.join(columns)}"
    boxes: dict[str, dict[int, Box]] = {scene: {} for scene in scenes}
    for row in read_tabular(name, data, [[column] for column in columns], advice).rows:
        try:
            scene, label = _scene(row.cells.get("scene", ""), scenes), _label(row.cells.get("object", ""))
            if label in boxes[scene]:
                raise WordsightError(f"object {label} of scene {scene} has a box already; give each its own label")
            boxes[scene][label] = _box(row.cells)
        except WordsightError as error:
            raise WordsightError(f"{name}, line {row.line}: {error}") from None
    if not any(boxes.values()):
        raise WordsightError(f"{name} holds no box; expected a line for each object in each scene")
    return boxes


def _request(line: int, cells: dict[str, str], labels: Mapping[str, Collection[int]]) -> Request:
    scene = _scene(cells.get("scene", ""), labels)
    if not cells.get("text"):
        raise WordsightError("text is empty; expected the request")
    status = column_name(cells.get("status") or "found")
    if status not in STATUSES:
        raise WordsightError(f'status is "{cells["status"]}"; expected one of {", ".join(STATUSES)}')
    many = cells.get("many", "").casefold()
    if many not in YES + NO:
        raise WordsightError(f'many is "{cells["many"]}"; expected yes, no or nothing')

    listed = sorted({_label(written) for written in re.findall(r"[^\s,;]+", cells.get("object", ""))})
    for label in listed:
        if label not in labels[scene]:
            known = " ".join(map(str, sorted(labels[scene]))) or "none"
            raise WordsightError(f"scene {scene} has no object {label}; its labels are: {known}")
    if status == "found" and not listed:
        raise WordsightError("object is empty; give the object's label, or the status absent or not_understood")
    if status == "ambiguous" and len(listed) < 2:
        raise WordsightError("an ambiguous request has several rivals; list their labels in object, as in 1 5")
    if status in ("absent", "not_understood") and listed:
        raise WordsightError(f"the status is {status}, yet object is {cells['object']}; leave object empty")
    return Request(line, scene, cells["text"], status, listed, many in YES)


def _scene(written: str, scenes: Collection[str]) -> str:
    """A spreadsheet saves 00150 as 150."""
    if written in scenes:
        return written
    number = _whole_number(written)
    same = sorted(scene for scene in scenes if number is not None and _whole_number(scene) == number)
    if len(same) > 1:
        raise WordsightError(f"scene {written} may be {' or '.join(same)}; write it in full, as text")
    if not same:
        some = ", ".join(sorted(scenes)[:MOST_SCENES_LISTED])
        raise WordsightError(f'there is no scene "{written}"; expected the X of an X_colour.png, such as {some}')
    return same[0]


def _label(written: str) -> int:
    label = _whole_number(written)
    if label is None:
        raise WordsightError(f'object is "{written}"; expected a label, which is a whole number')
    return label


def _whole_number(written: str) -> int | None:
    found = _WHOLE_NUMBER.fullmatch(written)
    return int(found[1]) if found else None


def _box(cells: dict[str, str]) -> Box:
    left, top, right, bottom = box = tuple(_pixel(side, cells.get(side, "")) for side in SIDES)
    if right - left <= 1 or bottom - top <= 1:
        raise WordsightError(f"the box {box} is empty; expected left, top, right and bottom, in pixels")
    return left, top, right, bottom


def _pixel(side: str, written: str) -> int:
    try:
        number = float(written)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise WordsightError(f'{side} is "{written}"; expected a number of pixels, such as 151')
    return round(number)
