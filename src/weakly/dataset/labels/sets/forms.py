"""Telling from its type and shape which form `y` has."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.errors import WeaklyError
from weakly.base.names import as_list, canonical
from weakly.dataset.labels.classes import warn_of_order
from weakly.dataset.labels.column import question_in
from weakly.dataset.labels.sets.base import LabelSets
from weakly.dataset.labels.sets.cells import Values
from weakly.dataset.labels.sets.column import Column
from weakly.dataset.labels.sets.flags import FLAGS, Flags
from weakly.dataset.labels.sets.matrix import Matrix
from weakly.dataset.readers import row_numbers
from weakly.tables import Table, as_frame, by_position, matching
from weakly.tables.nested import Field


def as_label_sets(y: Any, table: Table, X: Any = None, name: str = "y") -> LabelSets:
    """`X` is the table as the user gave it, and `name` is what messages call `y`."""
    warn_of_order(y, X, name)
    if isinstance(y, str):
        return Column.surveyed(question_in(table, y), table)
    if (flags := _flag_columns(y, table, name)) is not None:
        return Flags(table, name, *flags)
    if sparse.issparse(y):  # one sparse format is also a dict
        return Matrix(table, name, y)
    if isinstance(y, Mapping) and not any(isinstance(key, str) for key in y):
        return Values.given(y.values(), row_numbers(y, table, name), table, name)
    if isinstance(y, Mapping | pl.LazyFrame) or hasattr(y, "columns"):
        return _of_frame(y, table, name)
    if isinstance(y, set | frozenset) or not (isinstance(y, Iterable) or hasattr(y, "__array__")):
        raise WeaklyError(f"{name} should be a column's name, or hold a list for each row.")
    y = y if isinstance(y, Iterable) else np.asarray(y)
    if isinstance(y, np.ndarray) and y.ndim != 1 and y.dtype.kind in "biuf":
        return Matrix(table, name, y)
    by_position(cells := as_list(y), table, name)
    return Values.given(cells, np.arange(len(cells)), table, name)


def label_matrix(
    y: Any,
    classes: Sequence[Any],
    X: Any = None,
    order: Sequence[Any] | None = None,
    otherwise: Any = None,
) -> NDArray:
    """The matrix of labels that are given by value, one for each row."""
    if not hasattr(y, "shape") and (isinstance(y, str | Mapping) or not isinstance(y, Sized)):
        raise WeaklyError("y should hold a list of classes for each row, or be a matrix of flags.")
    table = Table.of(pl.DataFrame(height=y.shape[0] if hasattr(y, "shape") else len(y)))
    return as_label_sets(y, table, X).labels(as_list(classes), order, otherwise)(
        table.blocks.first()
    )


def _flag_columns(y: Any, table: Table, name: str) -> tuple[list[Any], list[Field]] | None:
    """Classes and the column of each, if that is what `y` names."""
    is_mapping = isinstance(y, Mapping) and not sparse.issparse(y)
    is_short = np.ndim(y) == 1 if hasattr(y, "shape") else isinstance(y, list | tuple)
    if not (is_mapping or (is_short and not sparse.issparse(y) and len(y) != table.height)):
        return None
    names = list(y.values()) if is_mapping else as_list(y)
    if not names or not all(isinstance(each, str) for each in names):
        return None
    are_columns = (bool(matching(each, table.columns)) for each in dict.fromkeys(names))
    if is_mapping:  # whose numbers are rows, unless they can only be classes
        is_by_class = any(isinstance(key, str) for key in y) or (name == "y" and all(are_columns))
        return (list(y), list(map(table.field, names))) if is_by_class else None
    if not any(are_columns):  # one is enough, so that the error names any that is misspelt
        return None
    fields = list(map(table.field, names))
    return [each.path[-1] for each in fields], fields


def _of_frame(y: Any, table: Table, name: str) -> LabelSets:
    own = Table.of(frame := as_frame(y))
    by_position(frame, table, name)
    if frame.width == 1:
        cells = frame.to_series()
        if cells.dtype.is_nested() or any(canonical(v) not in FLAGS for v in cells.unique()):
            return as_label_sets(cells, table, name=name)
    numbers = [each.removeprefix("column_") for each in frame.columns]
    if numbers == list(map(str, range(frame.width))):  # as pandas and Polars name a matrix's
        return as_label_sets(frame.to_numpy(), table, name=name)
    return Flags(table, name, frame.columns, [own.fields[each] for each in frame.columns], own)
