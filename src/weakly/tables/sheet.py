"""The sheet of rows to label: written for a person to fill in, and read back."""

import re
import zlib
from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.disk import StrPath
from weakly.base.errors import WeaklyError, warn
from weakly.base.names import canonical
from weakly.tables.nested import Field, only
from weakly.tables.read import open_table
from weakly.tables.table import Block, Table
from weakly.tables.types.view import matching
from weakly.tables.write import output_format, write_table

KEY, ANSWER = "weakly_row", "answer"
SAMPLE_LABEL = "label"  # stands for ANSWER on a sheet that is for scoring, so that no fit takes it
SKIPPED = "?"
_KEY = re.compile(r"(?i)row (\d+) #([0-9a-f]{8}|[0-9a-f]{16})")
_FORMULA = r"^(\s*[=@]|\s*[+-][^\d.]|\s*[+-][\d.,]+[^\d.,]|[\t\r])"


def rows_at(table: Table, rows: Sequence[int] | NDArray) -> pl.DataFrame:
    """The table's rows with these numbers, as they were read, in the order given."""
    wanted, order = np.unique(np.array(rows, int), return_inverse=True)
    return pl.concat(table.blocks.map(partial(_rows_among, wanted)))[order]


def _rows_among(rows: NDArray, block: Block) -> pl.DataFrame:
    first, last = rows.searchsorted([block.start, block.start + block.frame.height])
    return block.frame[rows[first:last] - block.start]


def row_checks(frame: pl.DataFrame) -> list[str]:
    """Sixteen hex digits that tell a row from others, whatever the order of the columns.

    The first eight, all that release 0.1.0 wrote, ignore which column a cell is in.
    """
    by_name = pl.DataFrame([frame[name] for name in sorted(frame.columns, key=canonical)])
    rows = (
        ["" if cell is None else canonical(cell) for cell in row] for row in by_name.iter_rows()
    )
    return [_crc(" ".join(sorted(cells))) + _crc("\t".join(cells)) for cells in rows]


def _crc(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"


def write_sheet(table: Table, rows: Sequence[int], notes: pl.DataFrame, path: StrPath) -> None:
    """An empty answer, then `notes`, then the table's `rows`, then each row's key."""
    own = [pl.Series(ANSWER, [None] * len(rows), pl.String), *notes]
    sheet = sheet_frame(own, only(table.flat_fields.values(), rows_at(table, rows)), rows)
    is_text = output_format(path).startswith((".csv", ".tsv"))  # a workbook types its cells
    write_table(Table.of(defused(sheet) if is_text else sheet).blocks, path)


def sheet_frame(own: list[pl.Series], cells: pl.DataFrame, rows: Sequence[int]) -> pl.DataFrame:
    """The sheet's `own` columns, then the `cells` of the table's `rows`, then each row's key."""
    keys = [f"row {row + 1} #{check}" for row, check in zip(rows, row_checks(cells), strict=True)]
    taken = {canonical(name) for name in (KEY, ANSWER, *(each.name for each in own))}
    theirs = [
        each.alias(f"{each.name} (data)") if canonical(each.name) in taken else each
        for each in cells
    ]
    return pl.DataFrame([*own, *theirs, pl.Series(KEY, keys, pl.String)])


def defused(sheet: pl.DataFrame) -> pl.DataFrame:
    """A leading apostrophe keeps a spreadsheet from running a cell or a name as a formula."""
    names = _defused(pl.Series(sheet.columns))
    return pl.DataFrame([_defused(each).alias(n) for each, n in zip(sheet, names, strict=True)])


def _defused(cells: pl.Series) -> pl.Series:
    is_text = cells.dtype in (pl.String, pl.Categorical, pl.Enum)
    return cells.cast(pl.String).str.replace(_FORMULA, "'${1}") if is_text else cells


def read_answers(path: StrPath, table: Table, column: str = ANSWER) -> dict[int, str]:
    """The answers given, by row number in `table`, which may have been reordered or have grown."""
    sheet = open_table(path, [KEY, column])
    answers = [answer_in(cell) for cell in sheet.column(column)]
    given = {at: answer for at, answer in enumerate(answers) if answer not in (None, SKIPPED)}
    if not given:
        raise WeaklyError(f"{path}: column {column!r} is empty. Type a class on each row you know.")
    rows = locate_rows(answers, sheet, table)
    found = {row: str(given[at]) for at, row in enumerate(rows) if at in given and row is not None}
    lost = sum(rows[at] is None for at in given)
    check_lost(path, table, lost, len(found))
    return found


def check_lost(path: StrPath, table: Table, n_lost: int, n_found: int) -> None:
    if n_lost and not n_found:
        raise WeaklyError(f"{path} was made from another table: {table.name} has none of its rows.")
    if n_lost:
        warn(
            f"{path}: {n_lost:,} answer(s) are left out, as {table.name} no longer has their rows."
        )


def answer_in(cell: object) -> str | None:
    return None if cell is None else str(cell).strip().removeprefix("'") or None


def columns_on(sheet_columns: Sequence[str], table: Table) -> list[str]:
    """The table's columns that a sheet shows, in its order. The table may have gained others."""
    names = [name.removeprefix("'") for name in sheet_columns]
    own = (ANSWER, SAMPLE_LABEL) if not matching(ANSWER, names) else (ANSWER,)
    names = [name for name in names if canonical(name) not in own]
    found = {n: matching(f"{n} (data)", names) or matching(n, names) for n in table.columns}
    return sorted(filter(found.get, found), key=lambda n: names.index(found[n][0]))


def locate_rows(answers: Sequence[str | None], sheet: Table, table: Table) -> list[int | None]:
    """The row of each answer: where it was, or else wherever its cells now are, or else None."""
    keys = [answer and str(key) for answer, key in zip(answers, sheet.column(KEY), strict=True)]
    places = {key: _parsed(key, sheet) for key in keys if key is not None}
    # All the columns, in case the user took some off the sheet, and those that it shows.
    choices = dict.fromkeys(map(tuple, (table.flat_fields, columns_on(sheet.columns, table))))
    variants = [[table.fields[name] for name in names] for names in choices if names]
    inside = [key for key, (row, _) in places.items() if 0 <= row < table.height]
    in_place = _checks_of(variants, rows_at(table, [places[key][0] for key in inside]))
    rows: dict[str | None, int] = {}
    moved: dict[str, list[str]] = {}
    for key, checks in zip(inside, in_place, strict=True):
        if any(check.startswith(places[key][1]) for check in checks):
            rows[key] = places[key][0]
    for key, (_, check) in places.items():
        if key not in rows and len(check) == 16:  # a short check is too weak to search by
            moved.setdefault(check, []).append(key)
    if moved:
        taken = set(rows.values())
        for matches in table.blocks.map(partial(_rows_with, variants, set(moved))):
            for row, check in matches:
                if moved[check] and row not in taken:  # equal rows take one answer each
                    rows[moved[check].pop(0)] = row
                    taken.add(row)
    return [rows.get(key) for key in keys]


def _parsed(key: str, sheet: Table) -> tuple[int, str]:
    if not (match := _KEY.fullmatch(key.strip())):
        raise WeaklyError(f"{sheet.name}: {key!r} in column {KEY!r} names no row.")
    return int(match[1]) - 1, match[2].lower()


def _checks_of(variants: list[list[Field]], frame: pl.DataFrame) -> list[tuple[str, ...]]:
    checks = (row_checks(only(fields, frame)) for fields in variants)
    return list(zip(*checks, strict=True))


def _rows_with(
    variants: list[list[Field]], wanted: set[str], block: Block
) -> list[tuple[int, str]]:
    rows = enumerate(_checks_of(variants, block.frame), block.start)
    return [(row, check) for row, checks in rows for check in checks if check in wanted]
