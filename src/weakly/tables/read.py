"""The one way in: a frame, a file, a glob, a folder or standard input becomes a `Table`."""

import glob
import os
import shutil
import sys
import weakref
from collections.abc import Collection, Mapping
from functools import partial
from itertools import accumulate
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple

import polars as pl

from weakly import progress
from weakly.blocks import Blocks
from weakly.errors import WeaklyError, nearest, warn
from weakly.names import fold
from weakly.tables import files
from weakly.tables.files import Part, Traits
from weakly.tables.frames import as_frame
from weakly.tables.options import ReadOptions
from weakly.tables.table import Block, Table
from weakly.tables.view import find_column

_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson", ".xlsx", ".gz")
_TOTALS = ("total", "totals", "grand total", "sum")
_SMALL_ROWS = 200_000  # a table within this and files.LARGE_BYTES is held in memory


def open_table(
    source: Any,
    wanted: Collection[str] = (),
    options: ReadOptions | None = None,
    client: Any = None,
) -> Table:
    """`wanted` names the columns that identify a header. With a Dask `client`, workers read."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return _from_files(os.fspath(source), list(wanted), options or ReadOptions(), client)
    if isinstance(source, pl.LazyFrame):
        return _from_lazy(source, client)
    frame = as_frame(source)
    if client is None:
        return Table.of(frame)
    starts = range(0, max(frame.height, 1), files.BLOCK_ROWS)
    blocks = [Block(frame.slice(start, files.BLOCK_ROWS), start) for start in starts]
    return Table(_blocks(blocks, client), frame.schema, frame.height)


def typed_frame(source: Any, wanted: Mapping[str, str]) -> pl.DataFrame:
    """The `wanted` columns (see `Table.view`) of a table that fits in memory."""
    table = open_table(source, wanted)
    view = table.view(wanted)
    return pl.concat([view(block.frame) for block in table.blocks])


def _blocks(sources: list[Any], client: Any) -> Blocks[Any]:
    if client is None:
        return Blocks(sources, spill=True)
    from weakly.cluster import ClusterBlocks

    return ClusterBlocks(sources, client=client)


class _Scratch:
    """A folder that lasts as long as the table that was copied into it."""

    def __init__(self) -> None:
        self.file = Path(mkdtemp(prefix="weakly-")) / "table"
        self.remove = partial(shutil.rmtree, self.file.parent, ignore_errors=True)
        weakref.finalize(self, self.remove)


def _from_lazy(lazy: pl.LazyFrame, client: Any) -> Table:
    if client is not None:
        return _from_parts(files.slices("the table", lazy, drop_empty=False), client, small=False)
    # Run the query once: slicing it would repeat its work, and its row order may vary.
    scratch = _Scratch()
    lazy.sink_parquet(scratch.file, row_group_size=files.BLOCK_ROWS, compression="lz4")
    parts = files.slices("the table", pl.scan_parquet(scratch.file), drop_empty=False)
    table = _from_parts(parts, None, small=scratch.file.stat().st_size <= files.LARGE_BYTES)
    table.scratch = scratch
    return table


def _from_files(source: str, wanted: list[str], options: ReadOptions, client: Any) -> Table:
    scratch = None
    if source == "-" or Path(source).is_fifo():
        if client is not None:
            raise WeaklyError("Workers can't read a pipe. Give a file that they can all reach.")
        scratch = _Scratch()
        with scratch.file.open("wb") as copy:
            if source == "-":
                shutil.copyfileobj(sys.stdin.buffer, copy)
            else:
                copy.write(Path(source).read_bytes())
        source = "standard input" if source == "-" else source
        found = [(source, scratch.file)]
    else:
        found = [(str(path), path.resolve()) for path in _expand(source)]
    progress.begin("Reading")
    listed = _blocks(found, client).map(partial(files.parts_of, wanted, options))
    small = client is None and sum(path.stat().st_size for _, path in found) <= files.LARGE_BYTES
    table = _from_parts([part for parts in listed for part in parts], client, small)
    table.name, table.options, table.scratch = source, options, scratch
    table.files = [path for _, path in found]
    return table


def _expand(source: str) -> list[Path]:
    path = Path(source).expanduser()
    if path.is_dir():
        found = [
            each
            for each in path.rglob("*")
            if each.suffix.lower() in _SUFFIXES
            and not any(step.startswith((".", "_", "~$")) for step in each.relative_to(path).parts)
        ]
    else:
        found = [path] if path.exists() else [*map(Path, glob.glob(str(path), recursive=True))]  # noqa: PTH207
    if not (found := sorted(each for each in found if each.is_file())):
        beside = [each.name for each in path.parent.glob("*") if each.suffix in _SUFFIXES]
        hint = nearest(path.name, beside) if beside and not path.is_dir() else ""
        raise WeaklyError(f"There is no table at {source}. {hint}".strip())
    return found


class _Survey(NamedTuple):
    frame: pl.DataFrame  # all of a small table's rows, or else none
    height: int
    empty: int
    short: int
    traits: Traits


def _survey(hold: bool, part: Part) -> _Survey:
    (frame, empty, short), traits = part.read()
    last = [cell for cell in frame.row(-1) if cell is not None] if frame.height else []
    if traits.untyped and last and fold(last[0]).rstrip(":") in _TOTALS:
        traits.remarks.append(f"ends in a row that starts with {last[0]!r}, which is read as data.")
    return _Survey(frame if hold else frame.clear(), frame.height, empty, short, traits)


def _from_parts(parts: list[Part], client: Any, small: bool) -> Table:
    small = small and len({part.file for part in parts}) * _SMALL_ROWS >= files.BLOCK_ROWS * len(
        parts
    )
    surveys = list(_blocks(parts, client).map(partial(_survey, small)))
    _warn_of(parts, surveys)
    columns = surveys[0].frame.columns
    frames = [_aligned(s.frame, columns, p.file) for p, s in zip(parts, surveys, strict=True)]
    try:
        whole = pl.concat(frames, how="vertical_relaxed")
    except pl.exceptions.PolarsError as error:
        raise WeaklyError(f"The files' columns have different types: {error}") from error
    starts = [0, *accumulate(survey.height for survey in surveys)]
    if small:
        blocks = Blocks.of(Block(whole, 0))
    else:
        placed = list(zip(parts, starts, strict=False))
        blocks = _blocks(placed, client).map(partial(_read_block, whole.schema))
    # Numbers in one file and text in another have just become text, and need a second look.
    turned_to_text = any(
        whole.schema[name] == pl.String and dtype not in (pl.String, pl.Null)
        for frame in frames
        for name, dtype in frame.schema.items()
    )
    return Table(
        blocks,
        whole.schema,
        starts[-1],
        untyped=turned_to_text or any(survey.traits.untyped for survey in surveys),
        points_usual=all(survey.traits.points_usual for survey in surveys),
    )


def _warn_of(parts: list[Part], surveys: list[_Survey]) -> None:
    where = parts[0].file if parts[0].file == parts[-1].file else "The files"
    if empty := sum(survey.empty for survey in surveys):
        warn(f"{where}: dropped {empty:,} empty row{'s' * (empty > 1)}.")
    if short := sum(survey.short for survey in surveys):
        warn(f"{where}: {short:,} row(s) end early. Their last cells are read as missing.")
    for part, survey in zip(parts, surveys, strict=True):
        for remark in survey.traits.remarks:
            warn(f"{part.file} {remark}")


def _aligned(frame: pl.DataFrame, columns: list[str], file: str) -> pl.DataFrame:
    if frame.columns == columns:
        return frame
    sources = {name: find_column(name, frame.columns, file) for name in columns}
    if extra := [name for name in frame.columns if name not in sources.values()]:
        raise WeaklyError(f"{file} has a column {extra[0]!r} that the first file lacks.")
    return pl.DataFrame({name: frame[source] for name, source in sources.items()})


def _read_block(schema: pl.Schema, placed: tuple[Part, int]) -> Block:
    part, start = placed
    frame = _aligned(part.read()[0].frame, schema.names(), part.file)
    return Block(frame if frame.schema == schema else frame.cast(schema), start)
