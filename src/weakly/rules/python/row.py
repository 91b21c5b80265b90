"""The row that a function gets, and whether the function failed for want of a cell."""

from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

import polars as pl

# Kept outside the row, as a function may work on a copy of it.
_nulls_read: ContextVar[set[str]] = ContextVar("nulls_read")


class Row(SimpleNamespace):
    """One row's cells, as `row.name` or `row["name"]`. A missing cell is None."""

    def __getitem__(self, name: str) -> Any:
        return _cells(self)[name]

    def __setitem__(self, name: str, value: Any) -> None:
        _cells(self)[name] = value

    def __contains__(self, name: str) -> bool:
        return name in _cells(self)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401 (this is `get`)


class _RowWithNulls(Row):
    """Notes which of its missing cells are read."""

    def __getattribute__(self, name: str) -> Any:
        if name == "__dict__":  # as `vars(row)` hands over all
            _note(*(key for key, value in _cells(self).items() if value is None))
        if (value := super().__getattribute__(name)) is None:
            _note(name)
        return value

    def __getitem__(self, name: str) -> Any:
        if (value := super().__getitem__(name)) is None:
            _note(name)
        return value


def _cells(row: Row) -> dict[str, Any]:
    return object.__getattribute__(row, "__dict__")


def _note(*names: str) -> None:
    _nulls_read.get(set()).update(names)


def types_of(rows: pl.DataFrame) -> dict[str, Any]:
    """A column with no value may have been given any type, and so has none here."""
    return {each.name: each.dtype if each.count() else pl.Null for each in rows}


def call_on_each(function: Callable[[Row], Any], rows: pl.DataFrame) -> Iterator[Any]:
    schema, gaps = types_of(rows), [each.name for each in rows if each.has_nulls()]
    for cells in rows.iter_rows(named=True):
        if gaps and any(cells[name] is None for name in gaps):
            yield call_with_nulls(function, cells, schema)
        else:
            yield function(Row(**cells))


def call_with_nulls(
    function: Callable[[Row], Any], cells: dict[str, Any], schema: Mapping[str, Any]
) -> Any:
    """The function's result, or None if it tripped over a missing cell."""
    token = _nulls_read.set(read := set[str]())
    try:
        return function(_RowWithNulls(**cells))
    except Exception as error:
        if any(_explains(error, schema[name]) for name in read if name in schema):
            return None
        raise
    finally:
        _nulls_read.reset(token)


def _explains(error: Exception, dtype: pl.DataType) -> bool:
    """Whether a None in place of a cell of this type could have caused the error."""
    if isinstance(error, AttributeError) and error.name and "NoneType" in str(error):
        # Text has no `.group`, so that None came from a search that found nothing.
        return dtype in (pl.Object, pl.Null) or hasattr(dtype.to_python(), error.name)
    return "NoneType" in str(error)
