"""Any table in memory as a Polars frame."""

import json
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from weakly.base.errors import WeaklyError, first_line
from weakly.base.names import as_list, is_null
from weakly.tables.formats import arrow
from weakly.tables.parts import Cells

_MIXED = (TypeError, ValueError, OverflowError, NotImplementedError, pl.exceptions.PolarsError)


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
    try:
        return pl.DataFrame(records, infer_schema_length=None)
    except _MIXED:
        names = dict.fromkeys(name for record in records for name in record)
        return pl.DataFrame({n: from_values(n, [r.get(n) for r in records]) for n in names})


def from_values(name: str, values: Sequence[Any]) -> pl.Series:
    """Python values as a column: of their one type, or else numbers, or else text."""
    try:
        if (series := pl.Series(name, values)).dtype != pl.Object:
            return series
    except _MIXED:
        pass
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
