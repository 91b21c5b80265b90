"""The one way in: a frame, a file, a glob, a folder or standard input becomes a `Table`."""

import os
import shutil
import sys
import weakref
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import polars as pl

from weakly.base.errors import WeaklyError, warn
from weakly.base.stores import is_address, located
from weakly.compute import progress
from weakly.compute.blocks import Blocks
from weakly.tables import files
from weakly.tables.assembly import assemble, blocks_of
from weakly.tables.folders import Found, find_files
from weakly.tables.formats.arrow import plain_frame
from weakly.tables.formats.database import database_kind, query_frames
from weakly.tables.formats.documents import document_parts
from weakly.tables.formats.frames import cells_of
from weakly.tables.formats.parquet import parquet_parts
from weakly.tables.nested import matching
from weakly.tables.parts import Cells, File, Outline, Part, reading
from weakly.tables.table import Block, ReadOptions, Table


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
        return _from_path(os.fspath(source), list(wanted), options or ReadOptions(), client)
    if isinstance(source, pl.LazyFrame):
        return _from_lazy(source, client)
    return _from_memory(cells_of(source, wanted), client)


def typed_frame(source: Any, wanted: Mapping[str, str]) -> pl.DataFrame:
    """The `wanted` columns (see `Table.view`) of a table that fits in memory."""
    table = open_table(source, wanted)
    view = table.view(wanted)
    frames = [view(block.frame) for block in table.blocks]
    return frames[0] if len(frames) == 1 else pl.concat(frames)


class _Scratch:
    """A folder that lasts as long as the table that was copied into it."""

    def __init__(self) -> None:
        self.folder = Path(mkdtemp(prefix="weakly-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)


def _from_memory(cells: Cells, client: Any) -> Table:
    frame, blocks = cells.frame, Blocks.of(Block(cells.frame, 0))
    if client is not None:
        starts = range(0, max(frame.height, 1), files.BLOCK_ROWS)
        blocks = blocks_of([Block(frame.slice(i, files.BLOCK_ROWS), i) for i in starts], client)
    return Table(
        blocks,
        frame.schema,
        frame.height,
        untyped=cells.untyped,
        not_features=cells.not_features,
        conventions=dict.fromkeys(cells.categories, "category"),
    )


def _from_lazy(lazy: pl.LazyFrame, client: Any) -> Table:
    if client is not None:
        starts = range(0, max(lazy.select(pl.len()).collect().item(), 1), files.BLOCK_ROWS)
        slices = [lazy.slice(start, files.BLOCK_ROWS) for start in starts]
        return assemble([Part(None, partial(_collected, each), 0) for each in slices], client)
    # Run the query once: slicing it would repeat its work, and its row order may vary.
    scratch = _Scratch()
    path = scratch.folder / "table"
    lazy.sink_parquet(path, row_group_size=files.BLOCK_ROWS, compression="lz4")
    file = File.at(path, "the table")
    table = assemble(parquet_parts(file, path, (), files.BLOCK_ROWS, drop_empty=False), None)
    table.scratch = scratch
    return table


def _collected(lazy: pl.LazyFrame) -> Cells:
    return Cells(plain_frame(lazy.collect()))


def _from_path(source: str, wanted: list[str], options: ReadOptions, client: Any) -> Table:
    name, scratch = "standard input" if source == "-" else source, None
    if source == "-" or located(source).is_fifo():
        if client is not None:
            raise WeaklyError("Workers can't read a pipe. Give a file that they can all reach.")
        scratch = _Scratch()
        found = Found([_copied(source, name, scratch.folder / "table")], scratch.folder, False)
    else:
        found = find_files(source)
    progress.begin("Reading")
    first = found.files[0]
    with reading(first.name):
        kind = database_kind(first.path) if len(found.files) == 1 else None
    if kind:
        table = _from_database(first, options.query, kind == "SQLite", client)
    elif options.query:
        raise WeaklyError(f"--query is for a SQLite or DuckDB file, which {name} is not.")
    elif found.are_texts:
        table = assemble(document_parts(found.files, found.root, options.encoding), client)
    else:
        listed = blocks_of(found.files, client).map(partial(files.parts_of, wanted, options))
        table = assemble([part for parts in listed for part in parts], client)
    if options.columns and not any(matching(each, table.schema) for each in options.columns):
        warn(f"{name} names its own columns, so --columns is not used for it.")
    table.name, table.options = name, replace(options, query=None)
    table.files, table.scratch = [file.path for file in found.files], table.scratch or scratch
    return table


def _copied(source: str, name: str, path: Path) -> File:
    with reading(name), path.open("wb") as copy:
        if source == "-":
            shutil.copyfileobj(sys.stdin.buffer, copy)
        else:
            with located(source).open("rb") as stream:
                shutil.copyfileobj(stream, copy)
    return File.at(path, name)


def _from_database(file: File, query: str | None, untyped: bool, client: Any) -> Table:
    """Run the query once, and keep its result on disk. SQLite often holds numbers as text."""
    scratch, parts = _Scratch(), []
    if is_address(file.path):  # a database opens only on a disk
        file = _copied(file.name, file.name, scratch.folder / "database")
    with reading(file.name):
        for number, frame in enumerate(query_frames(file.path, query, files.BLOCK_ROWS)):
            frame.write_ipc(path := scratch.folder / str(number), compression="lz4")
            outline = Outline(Cells(frame.clear(), untyped), frame.height)
            size = int(frame.estimated_size())
            parts.append(Part(None, partial(_stored, path, untyped), size, outline))
    table = assemble(parts, None)
    table.scratch = scratch
    if client is None:
        return table
    whole = pl.concat(block.frame for block in table.blocks)  # workers can't reach the copy
    return _from_memory(Cells(whole, table.untyped), client)


def _stored(path: Path, untyped: bool) -> Cells:
    return Cells(pl.read_ipc(path), untyped)
