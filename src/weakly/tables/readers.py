"""Readers: functions that give something about each row of a block."""

from collections.abc import Callable
from functools import partial
from typing import Any

from weakly.errors import WeaklyError
from weakly.tables.table import Block, Table

Reader = Callable[[Block], Any]  # gives something about each row of a block


def by_position(values: Any, table: Table, what: str) -> Reader:
    if len(values) != table.height:
        raise WeaklyError(f"{what} has {len(values):,} rows, but the table has {table.height:,}.")
    return partial(_rows_of, values)


def _rows_of(values: Any, block: Block) -> Any:
    return values[block.start : block.start + block.frame.height]
