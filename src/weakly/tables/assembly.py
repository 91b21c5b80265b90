"""Parts, from one file or several, as one table."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import polars as pl

from weakly.base.errors import WeaklyError, warn
from weakly.base.names import canonical
from weakly.compute.blocks import Blocks
from weakly.tables import files
from weakly.tables.parts import Cells, Outline, Part
from weakly.tables.table import Block, Table
from weakly.tables.types.view import find_column

_TOTALS = ("total", "totals", "grand total", "sum")
_SMALL_ROWS = 200_000  # in a file, as Parquet packs many rows into few bytes


def blocks_of(sources: Sequence[Any], client: Any) -> Blocks[Any]:
    if client is None:
        return Blocks(sources, spill=True)
    from weakly.compute.cluster import ClusterBlocks

    return ClusterBlocks(sources, client=client)


def assemble(parts: Sequence[Part], client: Any) -> Table:
    """A small table is held in memory. A large one is outlined now, and read on each pass."""
    n_files = len({part.name for part in parts})
    is_small = (
        client is None
        and sum(part.size for part in parts) <= files.LARGE_BYTES
        and sum(part.outline.height for part in parts if part.outline) <= _SMALL_ROWS * n_files
    )
    ends = [part.name != after.name for part, after in pairwise(parts)] + [True]
    placed = list(zip(parts, ends, strict=True))
    outlines = list(blocks_of(placed, client).map(partial(_outline, is_small)))
    cells = [outline.cells for outline in outlines]
    _warn_of(parts, cells)
    columns = None if all(each.ragged for each in cells) else cells[0].frame.columns
    frames = [_aligned(c.frame, columns, part.name) for part, c in zip(parts, cells, strict=True)]
    whole = _stacked(frames)
    starts = [0, *accumulate(outline.height for outline in outlines)]
    if is_small:
        blocks = Blocks.of(Block(whole, 0))
    else:
        read = partial(_read_block, whole.schema, columns)
        blocks = blocks_of(list(zip(parts, starts, strict=False)), client).map(read)
    # Numbers in one file and text in another have just become text, and need a second look.
    texts = {name for name, dtype in whole.schema.items() if dtype == pl.String}
    turned_to_text = any(
        name in texts and dtype not in (pl.String, pl.Null, pl.Categorical)
        for frame in frames
        for name, dtype in frame.schema.items()
    )
    return Table(
        blocks,
        whole.schema,
        starts[-1],
        untyped=turned_to_text or any(each.untyped for each in cells),
        points_usual=all(each.points_usual for each in cells),
        has_header_row=cells[0].has_header_row,
        not_features=cells[0].not_features,
        conventions=dict.fromkeys(cells[0].categories, "category"),
    )


def _outline(hold: bool, placed: tuple[Part, bool]) -> Outline:
    part, ends_file = placed
    if part.outline and not hold:
        return Outline(part.completed(part.outline.cells), part.outline.height)
    cells = part.read()
    frame, remarks = cells.frame, list(cells.remarks)
    last = (
        [cell for cell in frame.row(-1) if cell is not None] if cells.untyped and len(frame) else []
    )
    if ends_file and last and canonical(last[0]).rstrip(":") in _TOTALS:
        remarks.append(f"ends in a row that starts with {last[0]!r}, which is read as data.")
    return Outline(
        replace(cells, frame=frame if hold else frame.clear(), remarks=remarks), len(frame)
    )


def _warn_of(parts: Sequence[Part], cells: Sequence[Cells]) -> None:
    where = parts[0].name if parts[0].name == parts[-1].name else "The files"
    if empty := sum(each.empty for each in cells):
        warn(f"{where}: dropped {empty:,} empty row{'s' * (empty > 1)}.")
    if short := sum(each.short for each in cells):
        warn(f"{where}: {short:,} row(s) end early. Their last cells are read as missing.")
    for part, each in zip(parts, cells, strict=True):
        for remark in each.remarks:
            warn(f"{part.name} {remark}")


def _aligned(frame: pl.DataFrame, columns: list[str] | None, file: str) -> pl.DataFrame:
    if columns is None or frame.columns == columns:
        return frame
    sources = {name: find_column(name, frame.columns, file) for name in columns}
    if extra := [name for name in frame.columns if name not in sources.values()]:
        raise WeaklyError(f"{file} has a column {extra[0]!r} that the first file lacks.")
    return pl.DataFrame({name: frame[source] for name, source in sources.items()})


def _stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    try:
        return pl.concat(frames, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise WeaklyError(f"A column has different types in different rows: {error}") from error


def _read_block(schema: pl.Schema, columns: list[str] | None, placed: tuple[Part, int]) -> Block:
    part, start = placed
    frame = _aligned(part.read().frame, columns, part.name)
    return Block(frame if frame.schema == schema else _stacked([schema.to_frame(), frame]), start)
