"""A Parquet file as parts, and any query as slices."""

import io
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import polars as pl

from weakly.base.stores import is_address
from weakly.tables.formats import arrow
from weakly.tables.formats.ranges import BLOCK_BYTES, opened
from weakly.tables.parts import Cells, File, Outline, Part, damaged

Load = Callable[[], pl.DataFrame]


def parquet_parts(
    file: File, source: Path | bytes, wanted: Collection[str], block_rows: int, drop_empty: bool
) -> list[Part]:
    with _opened(source) as parquet:
        schema, metadata = parquet.schema_arrow, parquet.metadata
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    loads: list[tuple[Load, int]]
    if any(map(arrow.needs_conversion, schema.types)):
        blank = arrow.frame_of(schema.empty_table())
        loads = [(partial(_row_group, source, i), group.num_rows) for i, group in enumerate(groups)]
    else:
        is_here = isinstance(source, bytes) or not is_address(source)
        read = partial(_slice, source) if is_here else partial(_fetched, source, _spans(groups))
        blank = read(0, 0)
        starts = range(0, metadata.num_rows, block_rows)
        heights = [min(block_rows, metadata.num_rows - start) for start in starts]
        loads = [(partial(read, i, n), n) for i, n in zip(starts, heights, strict=True)]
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


def _slice(source: Path | bytes | IO[bytes], start: int, height: int) -> pl.DataFrame:
    lazy = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    try:
        return arrow.plain_frame(lazy.slice(start, height).collect())
    except pl.exceptions.ComputeError as error:
        raise damaged(error) from error


class _Span(NamedTuple):
    """Where a row group lies."""

    rows: range
    offsets: range


def _spans(groups: list[Any]) -> list[_Span]:
    spans, row = [], 0
    for group in filter(lambda group: group.num_rows and group.num_columns, groups):
        columns = [group.column(i) for i in range(group.num_columns)]
        starts = [each.dictionary_page_offset or each.data_page_offset for each in columns]
        end = max(at + each.total_compressed_size for at, each in zip(starts, columns, strict=True))
        spans.append(_Span(range(row, row := row + group.num_rows), range(min(starts), end)))
    return spans


def _fetched(path: Any, spans: list[_Span], start: int, height: int) -> pl.DataFrame:
    """A slice of a file in a store, read from a sparse copy of its row groups and the footer.

    So the columns get the types that they would from a disk, which Arrow's reader doesn't ensure.
    """
    needed = [s.offsets for s in spans if s.rows.start < start + height and start < s.rows.stop]
    with opened(path) as stream, TemporaryFile() as copy:
        footer = range(max((s.offsets.stop for s in spans), default=0), stream.seek(0, io.SEEK_END))
        for offsets in (*needed, footer):
            copy.seek(stream.seek(offsets.start))
            for at in offsets[::BLOCK_BYTES]:
                copy.write(stream.read(min(BLOCK_BYTES, offsets.stop - at)))
        copy.seek(0)
        return _slice(copy, start, height)


def _row_group(source: Path | bytes, number: int) -> pl.DataFrame:
    with _opened(source) as parquet:
        return arrow.frame_of(parquet.read_row_group(number))


@contextmanager
def _opened(source: Path | bytes) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    with io.BytesIO(source) if isinstance(source, bytes) else opened(source) as stream:
        try:
            yield ParquetFile(stream)
        except (pa.ArrowInvalid, OSError) as error:
            if getattr(error, "errno", None):  # from the system, and not from the parser
                raise
            raise damaged(error) from error
