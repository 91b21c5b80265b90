"""One worksheet of an xlsx file, as the grid of text that a CSV export would hold."""

import io
import warnings
import zipfile
from collections.abc import Collection
from datetime import datetime, time
from typing import Any

from weakly import limits
from weakly.errors import WeaklyError, nearest, quoted, require
from weakly.names import fold
from weakly.tables.grid import HEAD_ROWS, Cells, Header, find_header


def read_workbook(data: bytes, wanted: Collection[str], worksheet: str | None) -> Cells:
    openpyxl = require("openpyxl", "excel")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check("unpacked bytes", sum(entry.file_size for entry in archive.infolist()))
    with warnings.catch_warnings(action="ignore"):  # about styles, which don't matter here
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        rows = _rows(_choose(book.worksheets, wanted, worksheet))
    top = find_header(rows[:HEAD_ROWS], wanted)
    header = Header.of(rows[top])
    limits.check("cells in a worksheet", len(rows) * len(header.names))
    # A worksheet doesn't store the empty cells at the end of a row.
    return header.cells(enumerate(rows[top + 1 :], top + 2))._replace(short=0)


def _choose(sheets: list[Any], wanted: Collection[str], worksheet: str | None) -> Any:
    by_title = {fold(sheet.title): sheet for sheet in sheets}
    if worksheet is not None:
        if fold(worksheet) not in by_title:
            raise WeaklyError(f"it has no worksheet {worksheet!r}. {nearest(worksheet, by_title)}")
        return by_title[fold(worksheet)]
    keys = {fold(name) for name in wanted}
    merits = []
    for sheet in sheets:
        cells = {fold(cell) for row in _rows(sheet, HEAD_ROWS) for cell in row} - {""}
        merits.append((len(keys & cells), bool(cells), sheet.sheet_state == "visible"))
    best = [sheet for sheet, merit in zip(sheets, merits, strict=True) if merit == max(merits)]
    if len(best) > 1 and max(merits)[1]:
        titles = quoted(sheet.title for sheet in best)
        raise WeaklyError(f"worksheets {titles} could each be the table. Pass --worksheet NAME.")
    return best[0]


def _rows(sheet: Any, max_row: int | None = None) -> list[list[str]]:
    sheet.reset_dimensions()  # other programs often record a wrong size
    rows, size = [], 0
    for row in sheet.iter_rows(max_row=max_row, values_only=True):
        size += len(row) + 8  # an empty row takes room too
        limits.check("cells in a worksheet", size)
        rows.append([_text(cell) for cell in row])
    return rows


def _text(cell: object) -> str:
    if isinstance(cell, datetime) and cell.time() == time.min:
        cell = cell.date()
    return "" if cell is None else str(cell)
