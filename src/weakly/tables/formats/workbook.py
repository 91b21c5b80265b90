"""One worksheet of an xlsx file, as the grid of text that a CSV export would hold."""

import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import Any

from weakly.base import limits
from weakly.base.errors import WeaklyError, nearest, quoted, require
from weakly.base.names import canonical
from weakly.tables.formats.grid import HEAD_ROWS, Header, find_header, lacks_header
from weakly.tables.parts import Cells
from weakly.tables.types.cells import duration_text

_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F)_")  # how a workbook spells a control character
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")


def read_workbook(
    data: bytes, wanted: Collection[str], worksheet: str | None, columns: Sequence[str]
) -> Cells:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check("unpacked bytes", sum(entry.file_size for entry in archive.infolist()))
        if not any(re.fullmatch(r"xl/workbook\d*\.xml", name) for name in archive.namelist()):
            raise WeaklyError(
                "it is a zip archive, but no xlsx file. Unpack it, or save it as xlsx."
            )
        sheets = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
        has_formulas = any(_FORMULA.search(archive.read(name)) for name in sheets)
    with warnings.catch_warnings(action="ignore"):  # about styles, which don't matter here
        sheet = _choose(_opened(data, values=True).worksheets, wanted, worksheet)
        rows = _rows(sheet)
        remarks = (
            _uncomputed(sheet, _opened(data, values=False)[sheet.title]) if has_formulas else []
        )
    if lacks_header(head := rows[:HEAD_ROWS], columns):
        top, header = -1, Header.given(columns, head)
    else:
        header = Header.of(rows[top := find_header(head, wanted)])
    limits.check("cells in a worksheet", len(rows) * len(header.names))
    # A worksheet doesn't store the empty cells at the end of a row.
    return replace(header.cells(enumerate(rows[top + 1 :], top + 2)), short=0, remarks=remarks)


def _opened(data: bytes, values: bool) -> Any:
    openpyxl = require("openpyxl", "excel")
    return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=values)


def _uncomputed(values: Any, formulas: Any) -> list[str]:
    """A program that writes a formula stores no result for it, or 0 for every one."""
    cells = list(_results(values, formulas))
    absent = [place for place, cell in cells if cell.value is None and cell.data_type == "n"]
    advice = "Open the file in a spreadsheet program, and save it."
    if absent:
        what = f"{len(absent):,} formula(s) with no stored value, the first in {absent[0]}"
        return [f"has {what}. They are read as missing. {advice}"]
    if cells and all(cell.value == 0 and cell.data_type == "n" for _, cell in cells):
        return [
            f"stores 0 for every formula, as in {cells[0][0]}: they may not be computed. {advice}"
        ]
    return []


def _results(values: Any, formulas: Any) -> Iterator[tuple[str, Any]]:
    formulas.reset_dimensions()
    for rows in zip(values.iter_rows(), formulas.iter_rows(), strict=True):
        yield from ((f.coordinate, v) for v, f in zip(*rows, strict=True) if f.data_type == "f")


def _choose(sheets: list[Any], wanted: Collection[str], worksheet: str | None) -> Any:
    by_title = {canonical(sheet.title): sheet for sheet in sheets}
    if worksheet is not None:
        if canonical(worksheet) not in by_title:
            raise WeaklyError(f"it has no worksheet {worksheet!r}. {nearest(worksheet, by_title)}")
        return by_title[canonical(worksheet)]
    keys = {canonical(name) for name in wanted}
    merits = []
    for sheet in sheets:
        cells = {canonical(cell) for row in _rows(sheet, HEAD_ROWS) for cell in row} - {""}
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
    if isinstance(cell, str):
        return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), cell) if "_x" in cell else cell
    if isinstance(cell, timedelta):
        return duration_text(cell)
    if isinstance(cell, datetime) and cell.time() == time.min:
        cell = cell.date()
    return "" if cell is None else str(cell)
