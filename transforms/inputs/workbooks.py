"""Rows of an Excel or OpenDocument workbook."""

import io
from typing import Any

from wordsight.schemas.errors import WordsightError
from wordsight.transforms.inputs.rows import HEADER_LINES, Contents, Needed, Row, column_name, has_columns

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def read_workbook(name: str, data: bytes, needed: Needed) -> Contents | None:
    """The rows of every visible sheet that has the needed columns, or None if no sheet has them."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum  # the light install lacks it

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        grids = {
            sheet: book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)
            for sheet in visible
        }
    except CalamineError as error:
        raise WordsightError(f"{name}: the workbook is damaged or encrypted ({error}); save it again") from None

    by_sheet = {sheet: rows for sheet, grid in grids.items() if (rows := _under_header(grid, needed)) is not None}
    if not by_sheet:
        return None
    unread = [f"the sheet {sheet}" for sheet in book.sheet_names if sheet not in by_sheet]
    if len(by_sheet) == 1:
        [only_rows] = by_sheet.values()
        return Contents(only_rows, unread)
    return Contents([row._replace(sheet=sheet) for sheet, rows in by_sheet.items() for row in rows], unread)


def _under_header(grid: list[list[Any]], needed: Needed) -> list[Row] | None:
    """The rows under the first one that names the needed columns, less any that repeat it. None if none does."""
    for header_line, header_cells in enumerate(grid[:HEADER_LINES], 1):
        header = _as_names(header_cells)
        if has_columns(header, needed):
            return [
                Row(line, list(zip(header, cells, strict=True)))
                for line, cells in enumerate(grid[header_line:], header_line + 1)
                if _as_names(cells) != header
            ]
    return None


def _as_names(cells: list[Any]) -> list[str]:
    return [column_name(str(cell)) for cell in cells]
