"""A list of frames for someone who is collecting descriptions."""

import csv
import io
import re
from collections import defaultdict

from wordsight.transforms.inputs.layout import Entry
from wordsight.transforms.training.sampling import stratified

# A spreadsheet reads a cell that starts with one of these as a formula.
_FORMULA = tuple("=+-@\t\r")


def sample_sheet(entries: list[Entry], count: int, seed: int) -> bytes:
    """CSV with an empty `text` column. Filled in, it is a file of descriptions.

    Each object's frames are put in the order that they were filmed, and one is drawn from each of `count` equal runs.
    """
    by_path = {entry.paths["colour"]: entry for entry in entries}
    paths_by_object = defaultdict(list)
    for path in sorted(by_path, key=_with_padded_numbers):
        paths_by_object[by_path[path].object_id].append(path)

    text = io.StringIO()
    sheet = csv.writer(text)
    sheet.writerow(["image", "object", "category", "text"])
    for path in stratified(list(paths_by_object.values()), count, seed):
        entry = by_path[path]
        image_cell = _never_a_formula(path, prefix="./")  # which leaves it the same path
        object_cell = _never_a_formula(entry.object_id, prefix="'")
        category_cell = _never_a_formula(entry.category or "", prefix="'")
        sheet.writerow([image_cell, object_cell, category_cell, ""])
    return text.getvalue().encode("utf-8-sig")  # without the byte-order mark, Excel does not take it for UTF-8


def _with_padded_numbers(path: str) -> str:
    """Sorts frame 2 before frame 10."""
    return re.sub(r"\d+", lambda number: number.group().zfill(12), path)


def _never_a_formula(cell: str, prefix: str) -> str:
    return prefix + cell if cell.lstrip(" ").startswith(_FORMULA) else cell
