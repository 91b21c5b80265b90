"""Any table in memory as a Polars frame."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from numbers import Real
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from weakly.base.errors import WeaklyError, first_line
from weakly.base.names import as_list, is_null
from weakly.tables.formats import arrow
from weakly.tables.nested import by_row, element_type
from weakly.tables.parts import Cells

_MIXED = (TypeError, ValueError, OverflowError, NotImplementedError, pl.exceptions.PolarsError)
# Labelling tools' answers. In other tables, objects too mixed for Polars stay JSON text, which
# saved models read as such.
_OF_EXPORTS = {"annotations", "completions", "responses"}


def as_frame(table: Any) -> pl.DataFrame:
    """A pandas, Polars or Arrow table, a dict of columns, a list of rows or texts, or a matrix."""
    return cells_of(table).frame


def cells_of(table: Any, wanted: Collection[str] = ()) -> Cells:
    """As `as_frame`. Bare texts are the one `wanted` column, or else the column `text`."""
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if isinstance(table, pl.DataFrame):
        return Cells(arrow.plain_frame(table))
    if is_texts(table):
        name = next(iter(wanted)) if len(set(wanted)) == 1 else "text"
        return Cells(from_values(name, as_list(table)).cast(pl.String).to_frame())
    if isinstance(table, pl.Series):
        return cells_of(table.to_frame())
    if hasattr(table, "iloc"):
        return _from_columns(list((table.to_frame() if table.ndim == 1 else table).items()))
    if hasattr(table, "nnz"):  # one sparse format is also a dict
        raise WeaklyError(
            "A sparse matrix is not a table. Pass the raw table, and your encoder as `transformer`."
        )
    if isinstance(table, Mapping):
        return _from_columns(list(table.items()))
    if isinstance(table, list) and table and isinstance(table[0], dict):
        return Cells(from_records(table))
    if hasattr(table, "__arrow_c_stream__"):
        return _from_arrow(table, wanted)
    return Cells(_from_matrix(np.asarray(table)))


def is_texts(table: Any) -> bool:
    """Whether it is a list, array or nameless series of texts, some of which may be null."""
    if hasattr(table, "shape"):
        is_column = len(table.shape) == 1
    else:
        is_column = isinstance(table, list | tuple) or hasattr(table, "null_count")  # Arrow's
    if not is_column or getattr(table, "name", None) not in (None, ""):
        return False
    values = table if isinstance(table, list | tuple) else as_list(table)
    return isinstance(next((value for value in values if not is_null(value)), ""), str)


def from_records(records: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    def cells(name: str) -> list[Any]:
        return [record.get(name) for record in records]

    if records and _OF_EXPORTS & records[0].keys():
        return pl.DataFrame({name: _by_key(name, cells(name)) for name in _keys(records)})
    try:
        frame = pl.DataFrame(records, infer_schema_length=None)
    except _MIXED:
        return pl.DataFrame({name: from_values(name, cells(name)) for name in _keys(records)})
    # Polars may give null for a cell whose inside differs in type from that of others.
    gappy = [(v, cells(v.name)) for v in frame if v.dtype.is_nested() and v.has_nulls()]
    lossy = [(v.name, given) for v, given in gappy if v.count() < sum(c is not None for c in given)]
    return frame.with_columns(_by_key(*each) for each in lossy)


def _keys(objects: Iterable[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(objects)))


def _by_key(name: str, values: Sequence[Any]) -> pl.Series:
    return from_values(name, values) if (found := _nested(name, values)) is None else found


def _nested(name: str, values: Sequence[Any]) -> pl.Series | None:
    """Objects or lists, typed key by key, so that only a key of mixed types becomes text."""
    types = set(map(type, values)) - {NoneType}
    if types not in ({dict}, {list}) or not any(values):
        return None
    filled = [value for value in values if value is not None]
    if types == {dict}:
        keys = [_by_key(str(key), [each.get(key) for each in filled]) for key in _keys(filled)]
        found = pl.DataFrame(keys).to_struct()
    else:
        items = _by_key(name, list(chain.from_iterable(filled)))
        lists = np.repeat(np.arange(len(filled)), list(map(len, filled)))
        found = by_row(lists, items, len(filled), pl.col("value"))["value"].fill_null([])
    places = pl.Series([None if value is None else 1 for value in values]).cum_sum() - 1
    return found.gather(places).alias(name)


def from_values(name: str, values: Sequence[Any]) -> pl.Series:
    """Python values as a column: of their one type, or else numbers, or else text."""
    try:
        series = pl.Series(name, values)
    except _MIXED:
        series = None
    # Polars drops the keys that the first object in a list lacks.
    has_objects = series is not None and element_type(series.dtype) == pl.Struct
    if (has_objects or name in _OF_EXPORTS) and (found := _nested(name, values)) is not None:
        return found
    if series is not None and series.dtype != pl.Object:
        return series
    cells = [None if is_null(value) else value for value in values]
    if any(cell is not value for cell, value in zip(cells, values, strict=True)):
        return from_values(name, cells)  # a NaN among texts or dates is only a gap
    if all(cell is None or _fits_a_float(cell) for cell in cells):
        return pl.Series(name, [None if cell is None else float(cell) for cell in cells])
    return pl.Series(name, [None if cell is None else _text(cell) for cell in cells], pl.String)


def _fits_a_float(value: Any) -> bool:
    return abs(value) <= 2**53 if isinstance(value, int) else isinstance(value, Real)


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return str(value).encode(errors="replace").decode()  # half of an emoji is no Unicode


def _from_columns(columns: list[tuple[Any, Any]]) -> Cells:
    names = [str(name) for name, _ in columns]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise WeaklyError(f"The table has two columns named {repeated!r}.")
    given = dict(zip(names, (values for _, values in columns), strict=True))
    series = {name: _column(name, values) for name, values in given.items()}
    try:
        frame = pl.DataFrame(series)
    except pl.exceptions.ShapeError as error:
        raise WeaklyError(f"The columns differ in length: {first_line(error)}") from error
    unordered = [n for n in names if not getattr(getattr(given[n], "dtype", 0), "ordered", True)]
    return Cells(frame, categories=[name for name in unordered if frame[name].dtype.is_numeric()])


def _column(name: str, values: Any) -> Any:
    if type(values).__module__.startswith("pandas") and hasattr(values, "dtype"):
        return _from_pandas(name, values)
    if isinstance(values, list | tuple):
        return from_values(name, values)
    if isinstance(values, np.ndarray) and values.dtype == object:
        return from_values(name, values.tolist())
    return arrow.plain(values) if isinstance(values, pl.Series) else values


def _from_pandas(name: str, values: Any) -> pl.Series:
    import pandas as pd
    import pyarrow as pa

    dtype = values.dtype
    if isinstance(dtype, pd.SparseDtype):
        values = np.asarray(values)
    elif isinstance(dtype, pd.CategoricalDtype) and dtype.categories.inferred_type != "string":
        codes = pl.Series(pd.Categorical(values).codes).replace(-1, None)
        return _from_pandas(name, dtype.categories).gather(codes)
    try:
        series = arrow.series_of(name, pa.array(values, from_pandas=True))
    except _MIXED:
        return from_values(name, as_list(values))
    return series.cast(pl.String) if series.dtype == pl.Null else series


def _from_arrow(stream: Any, wanted: Collection[str]) -> Cells:
    import pyarrow as pa

    table = pa.table({"": stream}) if isinstance(stream, pa.ChunkedArray) else pa.table(stream)
    names = table.column_names
    if repeated := [name for name in set(names) if names.count(name) > 1]:
        raise WeaklyError(f"The table has two columns named {repeated[0]!r}.")
    return arrow.Metadata.of(table.schema, wanted).cells(arrow.frame_of(table))


def _from_matrix(matrix: np.ndarray) -> pl.DataFrame:
    if matrix.ndim != 2:
        raise WeaklyError(
            f"Expected a table of rows and columns, not {matrix.ndim} dimensions. "
            "Reshape your data, or name its column: {'x': values}."
        )
    if not matrix.shape[1]:
        raise WeaklyError(f"0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required.")
    if np.iscomplexobj(matrix):
        raise WeaklyError("Complex data not supported.")
    columns = [column.tolist() if matrix.dtype == object else column for column in matrix.T]
    if matrix.dtype.kind == "f":
        columns = list(matrix.T.astype(np.float64))
    return pl.DataFrame([pl.Series(f"x{j}", c, strict=False) for j, c in enumerate(columns)])
