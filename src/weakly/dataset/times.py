"""When each row happened: as datetime64 or as a number, with NaT or NaN where that is blank."""

import re
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError
from weakly.tables import Block, Reader, Table, View, kind_of, matching
from weakly.tables.types.cells import dates, without_missing

_NUMBER = r"[+-]?\d+(?:[.,]\d+)?"
# Months, which the table's typing takes for text, each with the date of its first day.
_MONTHS = {
    r"^(\d{4})[-/](\d\d?)$": "${1}-${2}-1",
    r"^(\d\d?)[-/](\d{4})$": "${2}-${1}-1",
    r"^([A-Za-z]{3,9})[ -](\d{4})$": "1 ${1} ${2}",
}


def time_reader(table: Table, column: str, conventions: dict[str, str] | None = None) -> Reader:
    """Text is read as dates, months or numbers, whichever its first filled cell is."""
    column = table.find(column)
    dtype = table.fields[column].dtype
    kind = kind_of(dtype)
    if kind == "text":
        view = table.view({column: "verbatim"})
        first = next(filter(None, table.blocks.map(partial(_first_filled, view))), "")
        if any(re.match(shape, first) for shape in _MONTHS):
            return partial(_months, view)
        kind = "number" if re.fullmatch(_NUMBER, first) else "date"
        if kind == "date" and first and not _is_date(first):
            raise WeaklyError(
                f"The time must be a date, a month such as 2024-03 or a number, but {column!r} "
                f"holds {first[:40]!r}. Write it so or, if it means no value, pass --missing VALUE."
            )
    elif kind != "date" and not dtype.is_numeric():
        raise WeaklyError(f"The time must be a date or a number, but {column!r} holds {dtype}.")
    view = table.view({column: kind}, conventions=conventions)
    return lambda block: _as_times(view(block.frame).to_series())


def times_of_list(name: str, rows: Table, column: str, table: Table, like: np.dtype) -> NDArray:
    """Of further positives or negatives. They are blank if the list lacks the column."""
    blank = np.full(rows.height, None, like)
    if not matching(column, rows.columns):
        return blank
    times = np.concatenate(list(rows.blocks.map(time_reader(rows, column, table.conventions))))
    if np.isnan(times).all():
        return blank
    if times.dtype != like:
        raise WeaklyError(f"Of the table and the {name}, only one has dates in {column!r}.")
    return times


def _is_date(text: str) -> bool:
    return any(dates(pl.Series([text]), order)[0] is not None for order in ("dmy", "mdy"))


def _cells(view: View, block: Block) -> pl.Series:
    cells = view(block.frame).to_series().cast(pl.String)
    return without_missing(cells, view.missing).str.strip_chars()


def _first_filled(view: View, block: Block) -> str | None:
    return next(iter(_cells(view, block).drop_nulls().head(1)), None)


def _months(view: View, block: Block) -> NDArray:
    days = cells = _cells(view, block)
    for shape, first_day in _MONTHS.items():
        days = days.str.replace(shape, first_day)
    months = dates(days.set((days == cells).fill_null(False), None), "dmy")
    if len(strays := (months.is_null() & cells.is_not_null()).arg_true()):
        raise WeaklyError(
            f"Column {cells.name!r} should hold months, but has {cells[strays[0]][:40]!r} on row "
            f"{block.start + strays[0] + 1}. Correct it, or pass --missing VALUE if that means "
            "no value."
        )
    return _as_times(months)


def _as_times(values: pl.Series) -> NDArray:
    if values.dtype.is_numeric():
        numbers = values.cast(pl.Float64).to_numpy()
        return np.where(np.isfinite(numbers), numbers, np.nan)
    local = values.dt.replace_time_zone(None) if values.dtype == pl.Datetime else values
    return local.to_numpy().astype("datetime64[us]")
