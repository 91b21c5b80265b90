"""Writing a worksheet. What a cell can't hold exactly goes in as text."""

import io
import json
import math
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import chain
from tempfile import TemporaryDirectory
from typing import IO, Any

import polars as pl

from weakly.base.errors import WeaklyError, require
from weakly.tables.types.cells import duration_text

_ROWS, _COLUMNS, _CHARACTERS = 1_048_575, 16_384, 32_767
_DIGITS = 15  # that a spreadsheet keeps of a number
_FIRST_DAY = date(1900, 3, 1)  # that all spreadsheets agree on


def write_workbook(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    xlsxwriter, packed = require("xlsxwriter", "excel"), io.BytesIO()
    with TemporaryDirectory(prefix="weakly-") as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(packed, options | {"default_date_format": "yyyy-mm-dd hh:mm:ss"})
        sheet = book.add_worksheet()
        try:
            _fill(sheet, frames)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the OSError, such as a full disk
        finally:
            sheet.row_data_fh.close()
    file.write(packed.getbuffer())


def _fill(sheet: Any, frames: Iterable[pl.DataFrame]) -> None:
    sheet.freeze_panes(1, 0)
    sheet.add_write_handler(str, _write_text)
    at = 0
    for frame in frames:
        for column, dtype in enumerate(frame.dtypes):
            if dtype in (pl.Date, pl.Datetime):
                sheet.set_column(column, column, 19)  # or it shows as ###
        for row in chain([] if at else [frame.columns], frame.iter_rows()):
            if sheet.write_row(at, 0, [_exact(cell) for cell in row]) != 0:
                raise WeaklyError(
                    f"Row {at} doesn't fit a worksheet, which holds {_ROWS:,} rows of {_COLUMNS:,} "
                    f"cells of up to {_CHARACTERS:,} characters. Write CSV or Parquet."
                )
            at += 1


def _write_text(sheet: Any, row: int, column: int, text: str, *_: Any) -> int:
    """Never as a formula, a link or markup."""
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter takes this for its own XML
        return sheet.write_rich_string(row, column, "<", "r>", text[3:])
    return sheet.write_string(row, column, text)


def _exact(cell: Any) -> Any:
    match cell:
        case None | bool() | str():
            return cell
        case float() if math.isnan(cell):
            return None
        case float() if math.isfinite(cell):
            return cell
        case int() | Decimal() if (
            abs(cell) < 10**_DIGITS and Decimal(f"{cell:.{_DIGITS}g}") == cell
        ):
            return cell
        case datetime():
            fits = cell.date() >= _FIRST_DAY and not (cell.tzinfo or cell.microsecond % 1000)
            return cell if fits else str(cell)
        case date() if cell >= _FIRST_DAY:
            return cell
        case timedelta():
            return duration_text(cell)
        case list() | dict():
            return json.dumps(cell, ensure_ascii=False, default=str)
        case bytes():
            return cell.hex()
    return str(cell)
