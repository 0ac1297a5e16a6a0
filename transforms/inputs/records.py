"""Rows of a table that a person saved: CSV, TSV, JSON, JSON Lines, Parquet or a workbook."""

import io
import json
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.inputs.delimited import HEADER_LINES, Needed, Row, column_name, delimited_rows, has_columns

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", *WORKBOOK_SUFFIXES)
MAX_TABLE_BYTES = 2**30


class Record(NamedTuple):
    line: int  # or the row, or the number of a JSON array's element
    sheet: str  # empty unless several were read
    cells: dict[str, str]
    lists: dict[str, list[str]]  # the cells that hold several texts


@dataclass
class Records:
    rows: list[Record] = field(default_factory=list)
    columns: set[str] = field(default_factory=set)  # all that the file has, wanted or not
    unread: list[str] = field(default_factory=list)  # sheets of a workbook, and parts of a JSON document

    def filled(self) -> set[str]:
        return {column for row in self.rows for column, cell in (row.cells | row.lists).items() if cell}

    def passed_over(self, used: Collection[str]) -> list[str]:
        return sorted(self.columns - {"", *used}) + self.unread


def decode_text(name: str, data: bytes) -> str:
    # UTF-16 without a byte-order mark can be valid UTF-8, with a zero beside each letter.
    line = 1
    if b"\0" not in data[:2]:
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line += data.count(b"\n", 0, error.start)
    raise WordsightError(f"{name}, line {line}: the file is not UTF-8; save it as UTF-8")


def read_records(
    name: str, data: bytes, needed: Needed, advice: str, optional: Collection[str] = (), listed: Collection[str] = ()
) -> Records:
    """Rows that are not blank. The table must have one column of each group in `needed`.

    Only those and the `optional` columns are kept, and only the `listed` ones may hold lists.
    """
    wanted, records = set(optional).union(*needed), Records()
    rows = _rows(name, data, needed, wanted, records)
    for row in rows or ():
        records.columns.update(column for column, _ in row.cells)
        record = _record(name, row, wanted, listed)
        if any(record.cells.values()) or record.lists:
            records.rows.append(record)
    if rows is None or (records.columns and not has_columns(records.columns, needed)):
        groups = ", and ".join(f"a column named {_either(group)}" for group in needed)
        raise WordsightError(f"{name}: found no header with {groups}. {advice}")
    return records


def _either(names: Sequence[str]) -> str:
    """A manifest's columns have hundreds of spellings."""
    return " or ".join(names if len(names) <= 20 else [*names[:2], "the like"])


def _rows(name: str, data: bytes, needed: Needed, wanted: set[str], records: Records) -> Iterable[Row] | None:
    """None if there is no header. What is left unread is noted in `records`."""
    ending = name.lower()
    if ending.endswith(".parquet"):
        return _parquet(name, data, wanted, records)
    if ending.endswith(WORKBOOK_SUFFIXES):
        return _workbook(name, data, needed, records)
    text = decode_text(name, data)
    if ending.endswith(".json"):
        return _json_document(name, text, needed, records)
    if ending.endswith((".jsonl", ".ndjson")):
        return _json_lines(name, text)
    return delimited_rows(name, text, needed)


def _record(name: str, row: Row, wanted: set[str], listed: Collection[str]) -> Record:
    record = Record(row.line, row.sheet, {}, {})
    for column, value in row.cells:
        if column not in wanted:
            continue
        if column in record.cells or column in record.lists:
            raise WordsightError(f"{name}, line {row.line}: two columns are named {column}; rename one")
        is_list = isinstance(value, list) and column in listed
        values = value if is_list else [value]
        for inner in values:
            if isinstance(inner, list | dict | bytes):
                raise WordsightError(f"{name}, line {row.line}: {column} holds a {type(inner).__name__}; expected text")
        if is_list and values:
            record.lists[column] = list(map(_text, values))
        else:
            record.cells[column] = "" if is_list else _text(value)
    return record


def _text(value: Any) -> str:
    if isinstance(value, float):
        if not math.isfinite(value):  # a data frame's missing value
            return ""
        if value.is_integer():  # a workbook has no integers, nor has a data frame's column with a gap
            return str(int(value))
    return "" if value is None else str(value).strip()


def _row(line: int, values: dict[str, Any]) -> Row:
    return Row(line, [(column_name(column), value) for column, value in values.items()])


def _parquet(name: str, data: bytes, wanted: set[str], records: Records) -> list[Row]:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        table = file.read([column for column in file.schema_arrow.names if column_name(column) in wanted])
    except (pa.ArrowInvalid, OSError) as error:
        raise WordsightError(f"{name}: not a whole Parquet file ({error})") from None
    records.columns.update(map(column_name, file.schema_arrow.names))
    return [_row(line, values) for line, values in enumerate(table.to_pylist(), 1)]


def _workbook(name: str, data: bytes, needed: Needed, records: Records) -> list[Row] | None:
    """The rows of every visible sheet that has the needed columns."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        grids = {
            sheet: book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)
            for sheet in visible
        }
    except CalamineError as error:
        raise WordsightError(f"{name}: the workbook is damaged or encrypted ({error}); save it again") from None
    sheets: dict[str, list[Row]] = {}
    for sheet, grid in grids.items():
        header: list[str] = []
        for line, cells in enumerate(grid, 1):
            names = [column_name(str(cell)) for cell in cells]
            if not header and line <= HEADER_LINES and has_columns(names, needed):
                header, sheets[sheet] = names, []
            elif header and names != header:
                sheets[sheet].append(Row(line, list(zip(header, cells, strict=True))))
    records.unread += [f"the sheet {sheet}" for sheet in book.sheet_names if sheet not in sheets]
    if not sheets:
        return None
    return [row._replace(sheet=sheet if len(sheets) > 1 else "") for sheet, rows in sheets.items() for row in rows]


def _parse_json(place: str, text: str, advice: str = "") -> Any:
    try:
        parsed = json.loads(text, object_pairs_hook=_without_repeats)
        json.dumps(parsed, ensure_ascii=False).encode()  # an escape can spell half a character
    except (ValueError, RecursionError) as error:
        raise WordsightError(f"{place}: not valid JSON ({error}){advice}") from None
    return parsed


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(values := dict(pairs)) < len(pairs):
        [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {repeated} is repeated")
    return values


def _json_lines(name: str, text: str) -> Iterator[Row]:
    for line, written in enumerate(io.StringIO(text, newline=None), 1):
        if written.strip():
            if not isinstance(values := _parse_json(f"{name}, line {line}", written), dict):
                raise WordsightError(f"{name}, line {line}: expected one JSON object a line")
            yield _row(line, values)


def _json_document(name: str, text: str, needed: Needed, records: Records) -> list[Row]:
    """An array of records, alone or under one key of an object, or an object that gives each id's text."""
    document = _parse_json(name, text, "; a file with one record a line must be named .jsonl")
    if isinstance(document, dict):
        arrays = {key: value for key, value in document.items() if value and _is_records(value)}
        tables = [key for key, array in arrays.items() if has_columns(set(map(column_name, array[0])), needed)]
        if len(tables) == 1:
            read = {*tables, "images"} if _name_coco_images(arrays[tables[0]], arrays.get("images", [])) else tables
            records.unread += [f"the key {key}" for key in document if key not in read]
            document = arrays[tables[0]]
        elif not arrays and not has_columns(set(map(column_name, document)), needed) and "id" in needed[0]:
            document = [{"id": key, needed[1][0]: value} for key, value in document.items()]
    if not _is_records(document):
        raise WordsightError(f'{name}: expected one array of records, as in [{{"column": "value"}}]')
    return [_row(number, values) for number, values in enumerate(document, 1)]


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(element, dict) for element in value)


def _name_coco_images(captions: list[dict[str, Any]], images: list[dict[str, Any]]) -> bool:
    """COCO's captions number their images, and another array names the files. Gives whether this is such a file."""
    names = {str(image["id"]): image["file_name"] for image in images if {"id", "file_name"} <= image.keys()}
    if not names or not all("image_id" in caption for caption in captions):
        return False
    for caption in captions:
        caption.pop("id", None)  # the caption's own number
        caption["file_name"] = names.get(str(caption.pop("image_id")))
    return True
