"""A column of the table whose cells list classes, as a labelling tool's export has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base import limits
from weakly.base.errors import warn
from weakly.base.names import UNKNOWN, canonical, class_finder
from weakly.dataset.labels.column import choices, warn_of_disputed_tasks
from weakly.dataset.labels.exports import Question, is_from_doccano
from weakly.dataset.labels.sets.base import missing_in
from weakly.dataset.labels.sets.cells import (
    Cell,
    Cells,
    Decoder,
    distinct_cells,
    first_rows_of,
    names_in,
)
from weakly.dataset.labels.sets.flags import FLAGS, Flags
from weakly.tables import Block, Reader, Table


@dataclass
class Column(Cells):
    """Cells in the table, where a labelling tool may keep several people's for one row."""

    question: Question
    has_several: bool  # whether any row has several answers

    def __post_init__(self) -> None:
        self.columns = [self.question.field.name]

    @staticmethod
    def surveyed(question: Question, table: Table) -> "Column":
        first_rows: dict[Cell, int] = {}
        where, missing, n = f"Column {question.field.name!r}", missing_in(table), Counter[str]()
        for firsts, counts in table.blocks.map(partial(_survey, question)):
            for cell, row in firsts.items():
                first_rows.setdefault(cell, row)
            n.update(counts)
        if n["empty"] and "[]" not in missing:
            if is_from_doccano(table) and not n["unanswered"]:
                missing |= {"[]"}
                warn(
                    f"{where}: {n['empty']:,} row(s) have no label, and are taken to be unlabeled, "
                    "as doccano writes the same for a row that nobody has seen. "
                    "Give the label 'none' to rows that have no class."
                )
            elif not n["unanswered"] and n["empty"] > table.height / 2:
                warn(
                    f"{where}: {n['empty']:,} of {table.height:,} rows have an empty list, and are "
                    "taken to have no class. If they are unlabeled, make them null, or pass "
                    "--missing '[]'."
                )
        return Column(table, where, first_rows, missing, question, bool(n["several"]))

    def _as_flags(self) -> Flags | None:
        """A column of yes and no is about the class that it is named for."""
        field, keys = self.question.field, set(map(canonical, self.first_rows)) - self.missing
        if field.in_list or keys - FLAGS.keys() or not {0, 1} & {FLAGS[key] for key in keys}:
            return None
        return Flags(self.table, self.where, [field.path[-1]], [field])

    def classes(self) -> list[Any]:
        return flags.classes() if (flags := self._as_flags()) else super().classes()

    def reader(self, classes: Sequence[Any], order: Sequence[Any] | None = None) -> Reader:
        if (flags := self._as_flags()) and class_finder(classes)(*flags.names) is not None:
            return flags.reader(classes)
        decoder = self._decoder(classes, order)
        read = partial(_agreed, self.question, decoder)
        if self.has_several:
            rows = np.concatenate(list(self.table.blocks.map(partial(_disputed, read))))
            if len(rows):
                warn(
                    f"{self.where}: {len(rows):,} row(s) have answers that disagree, the first on "
                    f"row {rows[0] + 1:,}. There, the classes in dispute are taken to be unknown."
                )
        warn_of_disputed_tasks(self.columns[0], partial(_as_texts, read), self.table)
        return partial(_matrix_of, read)


def _survey(question: Question, block: Block) -> tuple[dict[Cell, int], dict[str, int]]:
    rows, answers = choices(question, block)
    cells, codes = distinct_cells(answers)
    if len(cells) > limits.LIMITS["classes"]:  # a column of prose must not fill the memory
        limits.check("classes", len({n for cell in cells for n in names_in(cell, (), ()) or ()}))
    n_answers = np.bincount(rows, minlength=block.frame.height)
    counts = {
        "empty": int(np.array([cell in ((), "[]") for cell in cells], bool)[codes].sum()),
        "unanswered": int((n_answers == 0).sum()),
        "several": int((n_answers > 1).sum()),
    }
    return dict(zip(cells, first_rows_of(block.start + rows, codes), strict=True)), counts


def _agreed(question: Question, decoder: Decoder, block: Block) -> tuple[NDArray, NDArray]:
    """The matrix, with UNKNOWN where answers disagree, and the rows on which they do."""
    rows, answers = choices(question, block)
    cells, codes = distinct_cells(answers)
    said = decoder(cells, first_rows_of(block.start + rows, codes))[codes]
    has, lacks = np.zeros((2, block.frame.height, len(decoder.classes)), bool)
    for seen, value in (has, 1), (lacks, 0):
        answer, code = np.nonzero(said == value)
        seen[rows[answer], code] = True
    return np.where(has == lacks, np.int8(UNKNOWN), has), np.flatnonzero((has & lacks).any(axis=1))


def _matrix_of(read: Reader, block: Block) -> NDArray:
    return read(block)[0]


def _disputed(read: Reader, block: Block) -> NDArray:
    return block.start + read(block)[1]


def _as_texts(read: Reader, block: Block) -> pl.Series:
    """Equal for equal rows of the matrix, and empty for unlabeled ones."""
    return pl.Series([row.tobytes().hex() * bool(row.max() != UNKNOWN) for row in read(block)[0]])
