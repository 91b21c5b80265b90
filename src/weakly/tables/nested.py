"""Objects and lists inside cells. `fields.text` names the key `text` of the column `fields`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, quoted
from weakly.base.names import canonical
from weakly.tables.types import view

_WRAPPERS = ("data.", "fields.")  # where labelling tools put the columns that they were given


class Field(NamedTuple):
    """A column, or a key of the objects in one, which is only taken out when it is read."""

    path: tuple[str, ...]
    dtype: pl.DataType
    in_list: bool = False  # whether the path crosses a list: a cell then lists all that it finds
    is_sole: bool = False  # whether a list of one is read as its element

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def parents(self) -> set[str]:
        """The names of the objects and lists that it lies in."""
        return {".".join(self.path[:depth]) for depth in range(1, len(self.path))}

    @property
    def holds_objects(self) -> bool:
        return isinstance(element_type(self.dtype), pl.Struct)

    def __call__(self, frame: pl.DataFrame, keep: Mapping[str, pl.Expr] = {}) -> pl.Series:
        """Objects in a list that have a key of `keep` must meet its condition."""
        values = frame[self.path[0]]
        if self.in_list:
            values = _gathered(values, self.path[1:], keep)
        else:
            for key in self.path[1:]:
                values = values.struct.unnest()[key]
        if self.is_sole and is_list(values.dtype):
            lists, (values, is_several) = values, sole(values)
            if is_several.any():
                held = quoted(flattened(lists.filter(is_several).head(1))[1])
                raise WeaklyError(f"Column {self.name!r} should hold one value a row, not {held}.")
        return values.alias(self.name)


def fields_of(schema: Mapping[str, pl.DataType]) -> dict[str, Field]:
    """Each column, followed by all that is nested in it. A column keeps its name from a key."""
    fields = (each for name, dtype in schema.items() for each in _within((name,), dtype, False))
    return {each.name: each for each in fields if len(each.path) == 1 or each.name not in schema}


def _within(path: tuple[str, ...], dtype: pl.DataType, in_list: bool) -> Iterator[Field]:
    yield Field(path, pl.List(dtype) if in_list else dtype, in_list)
    if isinstance(objects := element_type(dtype), pl.Struct):
        for key, inner in objects.to_schema().items():
            yield from _within((*path, key), inner, in_list or is_list(dtype))  # type: ignore[arg-type]


def with_fields(fields: Iterable[Field], frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(field(frame) for field in fields)


def only(fields: Iterable[Field], frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame({field.name: field(frame) for field in fields})


def is_list(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.List | pl.Array)


def element_type(dtype: pl.DataType) -> pl.DataType:
    return element_type(dtype.inner) if is_list(dtype) else dtype  # type: ignore[attr-defined]


def _gathered(values: pl.Series, path: Iterable[str], keep: Mapping[str, pl.Expr]) -> pl.Series:
    height, rows = len(values), np.arange(len(values))
    for key in path:
        parents, values = flattened(values)
        objects = values.struct.unnest()
        is_kept = np.ones(len(values), bool)
        for name in keep.keys() & objects.columns:
            is_kept &= objects.select(keep[name].fill_null(False)).to_series().to_numpy()
        rows, values = rows[parents][is_kept], objects[key].filter(is_kept)
    return by_row(rows, values, height, pl.col("value").drop_nulls())["value"]


def elements(lists: pl.Series) -> tuple[NDArray, pl.Series]:
    """The elements of all the lists, after the number of the list that each is from."""
    lists = lists.arr.to_list() if isinstance(lists.dtype, pl.Array) else lists
    lengths = lists.list.len().fill_null(0).to_numpy()
    return np.repeat(np.arange(len(lists)), lengths), lists.filter(lengths > 0).explode()


def flattened(values: pl.Series) -> tuple[NDArray, pl.Series]:
    """As `elements`, through lists of any depth, and without nulls."""
    rows = np.arange(len(values))
    while is_list(values.dtype):
        parents, values = elements(values)
        rows = rows[parents]
    return rows[values.is_not_null().to_numpy()], values.drop_nulls()


def by_row(rows: NDArray, values: pl.Series, height: int, *summaries: pl.Expr) -> pl.DataFrame:
    """Summaries of the column `value`, for each row up to `height`: null if it has no values."""
    groups = pl.DataFrame({"row": rows, "value": values}).group_by("row").agg(*summaries)
    return pl.DataFrame({"row": np.arange(height)}).join(
        groups, "row", "left", maintain_order="left"
    )


def sole(lists: pl.Series) -> tuple[pl.Series, NDArray]:
    """Each list's one distinct element, or else null; and which lists have several."""
    value = pl.col("value")
    found = by_row(*flattened(lists), len(lists), value.first(), value.n_unique().alias("n"))
    only = found.select(pl.when(pl.col("n") == 1).then(value)).to_series()
    return only.alias(lists.name), found["n"].fill_null(0).to_numpy() > 1


def matching(name: str, columns: Iterable[str]) -> list[str]:
    """The columns that `name` could mean. Failing that, `text` and `data.text` mean each other."""
    columns, key = list(columns), unwrapped(name)
    return view.matching(name, columns) or [each for each in columns if unwrapped(each) == key]


def unwrapped(name: str) -> str:
    """In canonical form, and without the object that a labelling tool put the column in."""
    name = canonical(name)
    return name.partition(".")[2] if name.startswith(_WRAPPERS) else name
