"""A sheet that grows a label at a time, for `weakly fit --answers` or `evaluate --sample`."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from weakly.base.errors import WeaklyError
from weakly.base.watched_file import WatchedFile
from weakly.tables.nested import only
from weakly.tables.read import open_table
from weakly.tables.sheet import KEY, answer_in, columns_on, defused, locate_rows, sheet_frame
from weakly.tables.table import Table
from weakly.tables.types.cells import kind_of


class LabelSheet(WatchedFile):
    """Lines whose rows have left the table stay on it, and so do any columns of the user's."""

    def __init__(self, path: Path, column: str, table: Table) -> None:
        self.column, self.table = column, table
        super().__init__(path)

    def parse(self, content: bytes | None) -> None:
        lines, answers, rows = pl.DataFrame(), [], []
        shown = [n for n, each in self.table.flat_fields.items() if kind_of(each.dtype) != "other"]
        if content:
            sheet = open_table(self.path, [KEY, self.column])
            answers = [answer_in(cell) for cell in sheet.column(self.column)]
            rows = locate_rows(answers, sheet, self.table)
            shown = columns_on(sheet.columns, self.table)
            own = {sheet.find(name): name for name in (KEY, self.column)}
            lines = pl.concat(block.frame for block in sheet.blocks).rename(own).cast(pl.String)
            # A moved row's old number could be that of an equal row, which is labelled next.
            keys = [
                key if row is None else f"row {row + 1} #{key.partition('#')[2]}"
                for key, row in zip(lines[KEY], rows, strict=True)
            ]
            lines = lines.with_columns(pl.Series(KEY, keys, pl.String))
        self.lines, self.rows, self.shown = lines, rows, shown
        given = [(row, answer) for row, answer in zip(rows, answers, strict=True) if answer]
        self.answers = {row: answer for row, answer in given if row is not None}  # oldest first
        self.n_lost = sum(row is None for row, _ in given)

    def put(self, row: int, cells: pl.DataFrame, answer: str | None) -> None:
        """Give the table's `row`, which holds `cells`, an answer. None takes it off the sheet."""
        lines, rows = self.lines, self.rows
        line = lines.clear()
        if row in self.answers:
            is_its = pl.Series([each == row for each in rows])
            line, lines = lines.filter(is_its).tail(1), lines.filter(~is_its)
            rows = [each for each in rows if each != row]
        if answer is not None:
            own = pl.Series(self.column, [answer])
            if line.is_empty():
                if not self.shown:
                    raise WeaklyError(f"{self.path} shows none of the table's columns.")
                shown = only(map(self.table.field, self.shown), cells)
                line = defused(sheet_frame([own], shown, [row])).cast(pl.String)
            line = line.with_columns(defused(own.to_frame()))
            lines, rows = pl.concat([lines, line], how="diagonal"), [*rows, row]
        self.write(self._as_bytes(lines))
        self.lines, self.rows = lines, rows
        others = {each: given for each, given in self.answers.items() if each != row}
        self.answers = others if answer is None else others | {row: answer}

    @property
    def all_answers(self) -> list[str | None]:
        """One for each line, whether or not its row is still in the table."""
        return [answer_in(cell) for cell in self.lines.get_column(self.column, default=[])]

    def with_answers(self, replaced: Mapping[str, str]) -> bytes:
        """What the file would hold if each of these answers were written another way."""
        answers = [answer and replaced.get(answer, answer) for answer in self.all_answers]
        column = pl.Series(self.column, answers, pl.String).to_frame()
        return self._as_bytes(self.lines.with_columns(defused(column)))

    def _as_bytes(self, lines: pl.DataFrame) -> bytes:
        separator = "\t" if self.path.suffix.lower() == ".tsv" else ","
        return lines.write_csv(separator=separator).encode()
