"""Arrow's types, and those that pandas adds, as plain Polars columns."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

import polars as pl

from weakly.tables.parts import Cells

_MEAN_MONTH = 2_629_746  # seconds


class Metadata(NamedTuple):
    """What an Arrow schema says of its columns, beyond their types."""

    dropped: list[str]
    named_index: list[str]
    categories: list[str]

    @classmethod
    def of(cls, schema: Any, wanted: Collection[str] = ()) -> "Metadata":
        pandas = schema.pandas_metadata or {}
        index = [name for name in pandas.get("index_columns", ()) if name in schema.names]
        unordered = {field.name for field in schema if getattr(field.type, "ordered", 1) == 0} | {
            column["field_name"]
            for column in pandas.get("columns", ())
            if column["pandas_type"] == "categorical" and not column["metadata"]["ordered"]
        }
        # An index with a name may be the rows' id, so it stays in the table.
        dropped = [n for n in index if n.startswith("__index_level_") and n not in wanted]
        return cls(dropped, [name for name in index if name not in dropped], sorted(unordered))

    def cells(self, frame: pl.DataFrame) -> Cells:
        return Cells(
            frame.drop(self.dropped) if self.dropped else frame,
            categories=[n for n in self.categories if n in frame and frame[n].dtype.is_numeric()],
            not_features=dict.fromkeys(self.named_index, "is the pandas index"),
        )


def frame_of(table: Any) -> pl.DataFrame:
    return pl.DataFrame({name: series_of(name, table[name]) for name in table.column_names})


def needs_conversion(dtype: Any) -> bool:
    """Whether Polars would refuse an Arrow type, or make bare bytes of it."""
    import pyarrow as pa

    return (
        _without_offsets(dtype) != dtype
        or pa.types.is_decimal256(dtype)
        or pa.types.is_run_end_encoded(dtype)
        or dtype in (pa.uuid(), pa.month_day_nano_interval())
        or (pa.types.is_dictionary(dtype) and needs_conversion(dtype.value_type))
    )


def _without_offsets(dtype: Any) -> Any:
    """With UTC for each time zone such as +05:30, as Polars knows only zones with names."""
    import pyarrow as pa

    if isinstance(dtype, pa.TimestampType) and (dtype.tz or "").startswith(("+", "-")):
        return pa.timestamp(dtype.unit, "UTC")
    if isinstance(dtype, pa.StructType):
        return pa.struct([each.with_type(_without_offsets(each.type)) for each in dtype])
    if isinstance(dtype, pa.ListType | pa.LargeListType):
        listed = pa.list_ if isinstance(dtype, pa.ListType) else pa.large_list
        return listed(dtype.value_field.with_type(_without_offsets(dtype.value_type)))
    return dtype


def series_of(name: str, array: Any) -> pl.Series:
    while needs_conversion(array.type):
        array = _converted(array)
    return plain(pl.Series(name, array))


def _converted(array: Any) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    dtype = array.type
    if (in_utc := _without_offsets(dtype)) != dtype:
        return array.cast(in_utc)
    if pa.types.is_decimal(dtype):
        return array.cast(pa.float64())
    if pa.types.is_run_end_encoded(dtype):
        return pc.run_end_decode(array)
    if pa.types.is_dictionary(dtype):
        return array.cast(dtype.value_type)
    values = array.to_pylist()
    if dtype == pa.uuid():
        return pa.array([value and str(value) for value in values], pa.string())
    microseconds = [
        v and (v.months * _MEAN_MONTH + v.days * 86_400) * 10**6 + v.nanoseconds // 1000
        for v in values
    ]
    return pa.array(microseconds, pa.duration("us"))


def plain_frame(frame: pl.DataFrame) -> pl.DataFrame:
    if any(isinstance(dtype, pl.BaseExtension | pl.Float16) for dtype in frame.dtypes):
        return pl.DataFrame({values.name: plain(values) for values in frame})
    return frame


def plain(values: pl.Series) -> pl.Series:
    """A period becomes the date that it starts on, and an interval text such as (0, 10]."""
    dtype = values.dtype
    if not isinstance(dtype, pl.BaseExtension):
        return values.cast(pl.Float32) if isinstance(dtype, pl.Float16) else values
    stored = values.ext.storage()
    match dtype.ext_name():
        case "arrow.bool8":
            return stored.cast(pl.Boolean)
        case "pandas.period":
            return _starts(stored, json.loads(dtype.ext_metadata() or "")["freq"])
        case "pandas.interval":
            closed = json.loads(dtype.ext_metadata() or "")["closed"]
            left = "[" if closed in ("left", "both") else "("
            right = "]" if closed in ("right", "both") else ")"
            texts = [v and f"{left}{v['left']}, {v['right']}{right}" for v in stored]
            return pl.Series(values.name, texts, pl.String)
    return stored


def _starts(ordinals: pl.Series, frequency: str) -> pl.Series:
    try:
        from pandas import PeriodIndex
    except ImportError:  # the periods' numbers still put them in order
        return ordinals
    periods = PeriodIndex.from_ordinals(ordinals.fill_null(0).to_numpy(), freq=frequency)
    return pl.Series(ordinals.name, periods.start_time.to_numpy()).set(ordinals.is_null(), None)
