"""Sheets of .xlsx workbooks. A sheet is written out as CSV in memory, and then read like any other file."""

import csv
import io
import re
from typing import Any, BinaryIO

from hetev_core.errors import DataError

MOST_BYTES = 256 << 20
_WORKBOOK = re.compile(r"(.*\.xlsx)(?:#(.+))?", re.I | re.S)


def is_workbook(path: str) -> bool:
    return bool(_WORKBOOK.fullmatch(path))


def file_and_sheet(path: str) -> tuple[str, str | None]:
    """`book.xlsx#Labs` is the sheet Labs of book.xlsx."""
    match = _WORKBOOK.fullmatch(path)
    return (match[1], match[2]) if match else (path, None)


def sheets_as_csv(path: str, file: BinaryIO) -> dict[str, bytes]:
    """The sheet that the path names, or else every visible sheet that has cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    _, wanted = file_and_sheet(path)
    content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise DataError(f"{path} is over {MOST_BYTES >> 20} MB. Save a table of that size as CSV or Parquet.")
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if wanted and wanted not in book.sheet_names:
            raise DataError(f"{path} names no sheet. The sheets are {', '.join(book.sheet_names)}.")
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        names = [wanted] if wanted else visible
        sheets = {name: _rows(book.get_sheet_by_name(name, load_merged_cells=True)) for name in names}
    except CalamineError:
        raise DataError(f"{path} is damaged, has a password, or is no .xlsx workbook.") from None
    return {name: _as_csv(rows) for name, rows in sheets.items() if rows}


def _rows(sheet: Any) -> list[list[Any]]:
    """A cell that is merged over several rows, as a patient's id often is, counts for each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _as_csv(rows: list[list[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\r\n").writerows([_cell(cell) for cell in row] for row in rows)
    return text.getvalue().encode()


def _cell(cell: Any) -> Any:
    if not isinstance(cell, float):
        return cell
    if cell.is_integer():
        return int(cell) if abs(cell) < 1e15 else f"{cell:.14E}"  # A spreadsheet keeps 15 digits of an id.
    text = f"{cell:.15g}"
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text  # 7.3510 cannot be taken for thousands.
