"""A Parquet file as parts, and any query as slices."""

import io
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from weakly.tables.formats import arrow
from weakly.tables.parts import Cells, File, Outline, Part, damaged

Load = Callable[[], pl.DataFrame]


def parquet_parts(
    file: File, source: Path | bytes, wanted: Collection[str], block_rows: int, drop_empty: bool
) -> list[Part]:
    with _opened(source) as opened:
        schema, metadata = opened.schema_arrow, opened.metadata
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    loads: list[tuple[Load, int]]
    if any(map(arrow.needs_conversion, schema.types)):
        blank = arrow.frame_of(schema.empty_table())
        loads = [(partial(_row_group, source, i), group.num_rows) for i, group in enumerate(groups)]
    else:
        blank = _slice(source, 0, 0)
        starts = range(0, metadata.num_rows, block_rows)
        heights = [min(block_rows, metadata.num_rows - start) for start in starts]
        loads = [(partial(_slice, source, i, n), n) for i, n in zip(starts, heights, strict=True)]
    drop_empty = drop_empty and not all(_has_full_column(group, blank.columns) for group in groups)
    described = arrow.Metadata.of(schema, wanted)
    return [
        Part(
            file,
            partial(_cells, load, described, drop_empty),
            metadata.serialized_size + file.size * height // max(metadata.num_rows, 1),
            None if drop_empty else Outline(described.cells(blank), height),
        )
        for load, height in loads or [(blank.clear, 0)]
    ]


def _has_full_column(group: Any, names: Collection[str]) -> bool:
    """Whether a row group's statistics show that none of its rows is empty."""
    return any(
        column.path_in_schema in names and column.is_stats_set and column.statistics.null_count == 0
        for column in map(group.column, range(group.num_columns))
    )


def _cells(load: Load, metadata: arrow.Metadata, drop_empty: bool) -> Cells:
    read = Cells(load())
    read = read.without_empty_rows() if drop_empty else read
    return replace(metadata.cells(read.frame), empty=read.empty)


def _slice(source: Path | bytes, start: int, height: int) -> pl.DataFrame:
    lazy = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    try:
        return arrow.plain_frame(lazy.slice(start, height).collect())
    except pl.exceptions.ComputeError as error:
        raise damaged(error) from error


def _row_group(source: Path | bytes, number: int) -> pl.DataFrame:
    with _opened(source) as opened:
        return arrow.frame_of(opened.read_row_group(number))


@contextmanager
def _opened(source: Path | bytes) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(io.BytesIO(source) if isinstance(source, bytes) else source) as opened:
            yield opened
    except (pa.ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None):  # from the system, and not from the parser
            raise
        raise damaged(error) from error
