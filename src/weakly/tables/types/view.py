"""The columns that a job asks for, under the names and with the types that it expects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan
from typing import NamedTuple

import polars as pl

from weakly.base.errors import WeaklyError, nearest
from weakly.base.names import canonical
from weakly.tables.types.cells import READINGS, stacks, without_missing

EMPTY = {"number": pl.Float64, "date": pl.Datetime, "flag": pl.Boolean, "text": pl.String}


class Column(NamedTuple):
    name: str
    source: str
    reading: str  # in READINGS, or "whole", "text", "prose", "category", "as is", "empty <kind>"


@dataclass(frozen=True)
class View:
    """Turns a block, as it was read, into typed columns."""

    columns: Sequence[Column]
    missing: frozenset[str]  # spellings of a missing number, date or flag
    missing_text: frozenset[str]

    def __call__(self, frame: pl.DataFrame) -> pl.DataFrame:
        read: dict[tuple[str, str], pl.Series] = {}
        height = frame.height
        for reading, sources in self._sources.items():
            if reading in ("as is", "category") or reading.startswith("empty"):
                read |= {(name, reading): _converted(frame[name], reading) for name in sources}
                continue
            for some, cells in stacks(frame, sources):
                values = self._parsed(cells, reading)
                for at, name in enumerate(some):
                    read[name, reading] = values.slice(at * height, height)
        columns = {each.name: read[each.source, each.reading] for each in self.columns}
        return pl.DataFrame(columns or None, height=height)

    @cached_property
    def _sources(self) -> dict[str, list[str]]:
        by_reading: dict[str, list[str]] = {}
        for column in self.columns:
            by_reading.setdefault(column.reading, []).append(column.source)
        return by_reading

    @cached_property
    def key(self) -> str:
        """Equal for views that make the same of a block."""
        return repr(self)

    def by_column(self) -> dict[str, "View"]:
        return {column.name: replace(self, columns=[column]) for column in self.columns}

    def _parsed(self, cells: pl.Series, reading: str) -> pl.Series:
        if reading in ("text", "prose"):
            text = without_missing(cells, self.missing_text)
            if text.str.contains("\r", literal=True).any():
                text = text.str.replace_all(r"\r\n?", "\n")
            return text if reading == "prose" else text.str.strip_chars()
        cells = without_missing(cells, self.missing)
        if reading == "whole":
            return cells.str.strip_chars().cast(pl.Int64)
        return READINGS[reading](cells)


def _converted(cells: pl.Series, reading: str) -> pl.Series:
    if reading == "as is":
        return _without_nan(cells)
    if reading == "category":
        return _without_nan(cells).cast(pl.String).str.strip_suffix(".0")
    return pl.Series(dtype=EMPTY[reading.split()[1]]).extend_constant(None, len(cells))


def _without_nan(cells: pl.Series) -> pl.Series:
    # A sum is far quicker than the search, and is NaN if any cell is.
    return cells.fill_nan(None) if cells.dtype.is_float() and isnan(cells.sum()) else cells


def matching(name: str, columns: Iterable[str]) -> list[str]:
    """The columns that `name` could mean: itself, or else any that differs by case or spaces."""
    columns, key = list(columns), canonical(name)
    return [name] if name in columns else [column for column in columns if canonical(column) == key]


def find_column(name: str, columns: Sequence[str], where: str) -> str:
    match matching(name, columns):
        case [column]:
            return column
        case []:
            raise WeaklyError(f"{where} has no column {name!r}. {nearest(name, columns)}")
        case several:
            raise WeaklyError(
                f"{where}: {name!r} could be column {several[0]!r} or {several[1]!r}."
            )
