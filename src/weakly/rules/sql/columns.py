"""How a condition reads a column: by its own type, unless the place where it stands needs another.

So in `loan AND loan <> 'x'` the column is read twice, and neither reading affects the other.
"""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import polars as pl

from weakly.base.errors import WeaklyError, warn
from weakly.rules.cells import LazyColumn
from weakly.tables import Block, Table, View, kind_of
from weakly.tables.types.view import Column

# How a cell must start for its order as text to be its order in time.
_IN_ORDER = {"date": r"\d{4}-\d\d", "time": r"\d\d:\d\d", "duration": r"\d\d days"}


class Use(NamedTuple):
    """What one place in a condition asks of a column."""

    kind: str | None = None  # that it must be read as, or None for its own
    quoted: str | None = None  # what the quoted text that it meets looks like
    is_ordered: bool = False  # whether more than equality matters


def view_of(table: Table, name: str, use: Use) -> View:
    """Types that one column, judged on all of the table's rows."""
    if use.kind is not None:
        return _as_kind(table, name, use.kind)
    if use.quoted in ("text", "code") and not use.is_ordered:
        return _as_written(table, name)  # no number equals 'n/a' or '007', whatever the other cells
    if use.quoted == "text" and _kind(table, table.view({name: "lenient"})) == "text":
        return table.view({name: "quoted"})
    try:
        own = table.view({name: "any" if table.untyped else "quoted"})
    except WeaklyError:  # stray or ambiguous cells, which can still be told apart as text
        if use.is_ordered or use.quoted == "date":
            raise
        return _as_written(table, name)
    match use.quoted, _kind(table, own):
        case "flag", "number":
            with suppress(WeaklyError):
                return _as_kind(table, name, "flag")
            return _as_written(table, name)
        case "number", "number" if own.columns[0].reading == "point" and not use.is_ordered:
            _warn_of_versions(table, own)
        case "date" | "time" | "duration" as kind, "text":
            try:
                return _as_kind(table, name, kind)
            except WeaklyError as error:
                if use.is_ordered:
                    if table.blocks.sum(partial(_count_out_of_order, own, _IN_ORDER[kind])):
                        raise
                    warn(f"{error} For now it is ordered as text.")
    return own


def stand_in(table: Table, view: View) -> LazyColumn:
    """No cells, of the type in which a condition gets that column."""
    _, source, reading = view.columns[0]
    return _no_cells(table.schema[source], reading)


@lru_cache
def _no_cells(dtype: pl.DataType, reading: str) -> LazyColumn:
    view = View([Column("", "", reading)], frozenset(), frozenset())
    return LazyColumn(view(pl.Series(dtype=dtype).to_frame()).to_series())


def is_empty(table: Table, name: str) -> bool:
    return not table.blocks.sum(partial(_count_filled, table.view({name: "prose"})))


def _kind(table: Table, view: View) -> str:
    return kind_of(stand_in(table, view).typed.dtype)


def _as_written(table: Table, name: str) -> View:
    """Text, unless it plainly holds dates, which have many spellings."""
    with suppress(WeaklyError):
        return table.view({name: "quoted"})
    return table.view({name: "text"})


def _as_kind(table: Table, name: str, kind: str) -> View:
    dtype = table.schema[table.find(name)]
    if kind_of(dtype) == "text" or (kind == "flag" and dtype.is_numeric()):
        return table.view({name: kind})
    view = table.view({name: "verbatim"})
    if kind == "text" and kind_of(dtype) != "other" and dtype != pl.Duration:  # as they print
        return replace(view, columns=[view.columns[0]._replace(reading="category")])
    return view


def _warn_of_versions(table: Table, view: View) -> None:
    name = view.columns[0].source
    if alike := table.blocks.sum(partial(_spelt_twice, view)):
        warn(
            f"Column {name!r} holds numbers, so {alike[0]!r} equals {alike[1]!r}. "
            f"If they are codes or versions, pass --type '{name}=text'."
        )


def _spelt_twice(view: View, block: Block) -> list[str]:
    """Two spellings of one fraction, such as 3.1 and 3.10, or none."""
    cells = block.frame[view.columns[0].source].unique(maintain_order=True)
    numbers = view(cells.to_frame()).to_series()
    twice = numbers.filter(numbers.is_duplicated() & (numbers % 1 != 0))
    return cells.filter(numbers == twice[0]).to_list() if len(twice) else []


def _count_filled(view: View, block: Block) -> int:
    return view(block.frame).to_series().count()


def _count_out_of_order(view: View, start: str, block: Block) -> int:
    cells = view(block.frame).to_series().cast(pl.String)
    return int((cells.str.contains(r"\d") & ~cells.str.contains(f"^{start}")).sum())
