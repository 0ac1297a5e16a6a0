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
    by_path, by_object = {entry.paths["colour"]: entry for entry in entries}, defaultdict(list)
    for path in sorted(by_path, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(12), path)):
        by_object[by_path[path].object_id].append(path)
    text = io.StringIO()
    sheet = csv.writer(text)
    sheet.writerow(["image", "object", "category", "text"])
    for path in stratified(list(by_object.values()), count, seed):
        entry = by_path[path]
        cells = [(path, "./"), (entry.object_id, "'"), (entry.category or "", "'")]
        sheet.writerow(
            [guard + cell if cell.lstrip(" ").startswith(_FORMULA) else cell for cell, guard in cells] + [""]
        )
    return text.getvalue().encode("utf-8-sig")
