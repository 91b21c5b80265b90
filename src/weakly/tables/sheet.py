"""The sheet of rows to label: written for a person to fill in, and read back."""

import re
import zlib
from collections.abc import Sequence
from functools import partial

import polars as pl

from weakly.disk import StrPath
from weakly.errors import WeaklyError
from weakly.names import fold
from weakly.tables.read import open_table
from weakly.tables.table import Block, Table
from weakly.tables.view import matching
from weakly.tables.write import output_format, write_table

KEY, ANSWER = "weakly_row", "answer"
_KEY = re.compile(r"(?i)row (\d+) #([0-9a-f]{8})")
_FORMULA = r"^(\s*[=@]|\s*[+-][^\d.]|\s*[+-][\d.,]+[^\d.,]|[\t\r])"


def rows_at(table: Table, rows: Sequence[int]) -> pl.DataFrame:
    """The table's rows with these numbers, as they were read, in the order given."""
    wanted = sorted(set(rows))
    found = pl.concat(table.blocks.map(partial(_rows_among, wanted)))
    place = {row: at for at, row in enumerate(wanted)}
    return found[[place[row] for row in rows]] if len(rows) else found


def _rows_among(rows: list[int], block: Block) -> pl.DataFrame:
    here = [row - block.start for row in rows if 0 <= row - block.start < block.frame.height]
    return block.frame[here] if here else block.frame.clear()


def _checks(frame: pl.DataFrame) -> list[str]:
    """Tells a row from others, so that no answer lands on the wrong row of a changed table."""
    cells = (
        sorted("" if cell is None else fold(cell) for cell in row) for row in frame.iter_rows()
    )
    return [f"{zlib.crc32(' '.join(row).encode()):08x}" for row in cells]


def write_sheet(table: Table, rows: Sequence[int], notes: pl.DataFrame, path: StrPath) -> None:
    """An empty answer, then `notes`, then the table's `rows`, then each row's key."""
    frame = rows_at(table, rows)
    keys = [f"row {row + 1} #{check}" for row, check in zip(rows, _checks(frame), strict=True)]
    own = [pl.Series(ANSWER, [None] * len(rows), pl.String), *notes]
    taken = {fold(name) for name in (KEY, *(each.name for each in own))}
    theirs = [
        each.alias(f"{each.name} (data)") if fold(each.name) in taken else each for each in frame
    ]
    sheet = pl.DataFrame([*own, *theirs, pl.Series(KEY, keys, pl.String)])
    if output_format(path).startswith((".csv", ".tsv")):  # a workbook types its cells as text
        names = _defused(pl.Series(sheet.columns))
        sheet = pl.DataFrame(
            [_defused(each).alias(n) for each, n in zip(sheet, names, strict=True)]
        )
    write_table(Table.of(sheet).blocks, path)


def _defused(cells: pl.Series) -> pl.Series:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    is_text = cells.dtype in (pl.String, pl.Categorical, pl.Enum)
    return cells.cast(pl.String).str.replace(_FORMULA, "'${1}") if is_text else cells


def read_answers(path: StrPath, table: Table) -> dict[int, str]:
    """The answers given, by row number in `table`."""
    sheet = open_table(path, [KEY, ANSWER])
    answers, checks = {}, {}
    for key, answer in zip(sheet.column(KEY), sheet.column(ANSWER), strict=True):
        if answer is None or str(answer).strip() in ("", "?"):
            continue
        if not (match := _KEY.fullmatch(str(key).strip())) or not 0 < int(match[1]) <= table.height:
            raise WeaklyError(f"{path}: {key!r} in column {KEY!r} names no row of {table.name}.")
        row = int(match[1]) - 1
        answers[row], checks[row] = str(answer).removeprefix("'"), match[2].lower()
    if not answers:
        raise WeaklyError(f"{path}: column {ANSWER!r} is empty. Type a class on each row you know.")
    names = [name.removeprefix("'") for name in sheet.columns]
    shown = [n for n in table.columns if matching(f"{n} (data)", names) or matching(n, names)]
    frame = rows_at(table, list(answers))
    for row, *found in zip(answers, _checks(frame), _checks(frame[shown]), strict=True):
        if checks[row] not in found:
            raise WeaklyError(
                f"{path} was made from another table: row {row + 1} of {table.name} has changed. "
                "Fit on the same rows in the same order. New rows may follow them."
            )
    return answers
