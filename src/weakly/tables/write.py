"""Writing a table, a block at a time and all or nothing."""

import gzip
import os
import re
import sys
from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import polars as pl

from weakly.blocks import Blocks
from weakly.disk import StrPath, replacing
from weakly.errors import WeaklyError, first_line, quoted, require
from weakly.tables.table import Block

SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".xlsx", ".csv.gz", ".tsv.gz", ".jsonl.gz")
_PART = re.compile(r"part-\d+\.parquet")
_SHEET_ROWS, _SHEET_CELL = 1_048_575, 32_767


def check_output(path: StrPath, inputs: Iterable[StrPath]) -> None:
    """Refuse, before any work, a path that can't be written or that would replace an input."""
    target = Path(path).resolve()
    if os.fspath(path) == "-":
        return
    if not target.parent.is_dir():
        raise WeaklyError(f"Can't write {path}: there is no folder {target.parent}.")
    for each in map(Path, inputs):
        is_same = target.exists() and each.exists() and target.samefile(each)
        if is_same or target in each.resolve().parents:
            raise WeaklyError(f"Won't write {path}: that would overwrite an input.")


def output_format(path: StrPath) -> str:
    """One of SUFFIXES, or "folder" (of Parquet parts) for a path that has no suffix."""
    name, target = os.fspath(path).lower(), Path(path)
    if name == "-":
        return ".csv"
    if target.is_dir() and not all(_PART.fullmatch(each.name) for each in target.iterdir()):
        raise WeaklyError(f"Won't replace the folder {path}: it holds other files.")
    if target.is_dir() or not (target.suffix or target.exists()):
        return "folder"
    if suffix := next(filter(name.endswith, SUFFIXES), None):
        return suffix
    raise WeaklyError(f"Can't tell a format from the name {path}. End it in {quoted(SUFFIXES)}.")


def write_table(blocks: Blocks[Block], path: StrPath) -> None:
    suffix = output_format(path)
    if os.fspath(path) == "-":
        _write_file((block.frame for block in blocks), sys.stdout.buffer, suffix)
        return
    with replacing(path) as draft:
        if suffix == "folder":
            _write_parts(blocks, draft)
            return
        if blocks.remote:  # rows reach the file through shared storage, not through the scheduler
            frames = map(pl.read_parquet, _write_parts(blocks, draft.with_name("parts")))
        else:
            frames = map(lambda block: block.frame, blocks)  # noqa: C417
        with (gzip.open if suffix.endswith(".gz") else open)(draft, "wb") as file:
            _write_file(frames, file, suffix.removesuffix(".gz"))


def _write_parts(blocks: Blocks[Block], folder: Path) -> list[Path]:
    drafts = folder.with_name("drafts")
    folder.mkdir()
    drafts.mkdir()
    # A block may be written twice if a worker dies. Only the copy that it reported is kept.
    written = list(blocks.map(partial(_write_draft, drafts)))
    return [draft.rename(folder / f"part-{i:06d}.parquet") for i, draft in enumerate(written)]


def _write_draft(folder: Path, block: Block) -> Path:
    path = folder / uuid4().hex
    with path.open("wb") as file:
        block.frame.write_parquet(file)
    return path


def _write_file(frames: Iterable[pl.DataFrame], file: Any, suffix: str) -> None:
    if suffix == ".parquet":
        _write_parquet(frames, file)
    elif suffix == ".xlsx":
        _write_workbook(frames, file)
    else:
        for number, frame in enumerate(frames):
            file.write(_as_text(frame, suffix, header=number == 0).encode())


def _as_text(frame: pl.DataFrame, suffix: str, header: bool) -> str:
    try:
        if suffix == ".jsonl":
            return frame.write_ndjson()
        return frame.write_csv(separator="\t" if suffix == ".tsv" else ",", include_header=header)
    except pl.exceptions.PolarsError as error:
        raise WeaklyError(f"Write Parquet instead of {suffix}: {first_line(error)}") from error


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = (frame.to_arrow() for frame in frames)
    first = next(tables)
    with ParquetWriter(file, first.schema, compression="zstd") as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_workbook(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    xlsxwriter = require("xlsxwriter", "excel")
    plain = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    dates = {"default_date_format": "yyyy-mm-dd hh:mm:ss", "remove_timezone": True}
    with xlsxwriter.Workbook(file, plain | dates | {"constant_memory": True}) as book:
        sheet, at = book.add_worksheet(), 0
        sheet.freeze_panes(1, 0)
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # even {=1+1}
        for frame in frames:
            for row in chain([] if at else [frame.columns], frame.iter_rows()):
                try:
                    is_whole = sheet.write_row(at, 0, [_exact(cell) for cell in row]) == 0
                except TypeError:
                    is_whole = False
                if not is_whole:
                    raise WeaklyError(
                        f"Row {at} doesn't fit a worksheet, which holds {_SHEET_ROWS:,} rows of "
                        f"plain cells up to {_SHEET_CELL:,} characters. Write CSV or Parquet."
                    )
                at += 1


def _exact(cell: Any) -> Any:
    """A spreadsheet keeps 15 digits of a number, so a longer id goes in as text."""
    return str(cell) if isinstance(cell, int) and abs(cell) >= 10**15 else cell
