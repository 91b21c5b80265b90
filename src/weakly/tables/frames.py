"""Any table in memory as a Polars frame."""

from typing import Any

import numpy as np
import polars as pl

from weakly.errors import WeaklyError


def as_frame(table: Any) -> pl.DataFrame:
    """A pandas, Polars or Arrow table, a dict of columns, a list of rows, or a matrix."""
    if isinstance(table, pl.DataFrame):
        return table
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    if hasattr(table, "iloc"):
        return _from_pandas(table.to_frame() if table.ndim == 1 else table)
    if hasattr(table, "nnz"):
        raise WeaklyError(
            "A sparse matrix is not a table. Pass the raw table, and your encoder as `transformer`."
        )
    is_records = isinstance(table, list) and table and isinstance(table[0], dict)
    if is_records or isinstance(table, dict | pl.Series) or hasattr(table, "__arrow_c_stream__"):
        return pl.DataFrame(table, infer_schema_length=None)
    return _from_matrix(np.asarray(table))


def _from_pandas(table: Any) -> pl.DataFrame:
    names = [str(name) for name in table.columns]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise WeaklyError(f"The table has two columns named {repeated!r}.")
    columns = {}
    for name, (_, values) in zip(names, table.items(), strict=True):
        try:
            columns[name] = pl.from_pandas(values)
        except (TypeError, ValueError):  # a column of mixed objects
            columns[name] = pl.from_pandas(values.map(str, na_action="ignore"))
    return pl.DataFrame(columns)


def _from_matrix(matrix: np.ndarray) -> pl.DataFrame:
    if matrix.ndim != 2:
        raise WeaklyError(
            f"Expected a table of rows and columns, not {matrix.ndim} dimensions. "
            "Reshape your data, or name its column: {'text': texts}."
        )
    if not matrix.shape[1]:
        raise WeaklyError(f"0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required.")
    if np.iscomplexobj(matrix):
        raise WeaklyError("Complex data not supported.")
    columns = [column.tolist() if matrix.dtype == object else column for column in matrix.T]
    if matrix.dtype.kind == "f":
        columns = list(matrix.T.astype(np.float64))
    return pl.DataFrame([pl.Series(f"x{j}", c, strict=False) for j, c in enumerate(columns)])
