"""The arguments of a fit, checked and lined up with the table's blocks."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.names import UNKNOWN, class_codes
from weakly.rules import Rules
from weakly.tables import Block, Table
from weakly.tables.readers import Reader, by_position
from weakly.tables.view import View
from weakly.training.rows import Rows
from weakly.votes import Votes
from weakly.votes.schema import places


@dataclass(frozen=True)
class RowMaker:
    """Turns a block of the table into `Rows`. What has no reader is unknown or false."""

    features: View
    readers: Mapping[str, Reader]  # of votes, y, listed and chosen
    classes: list[Any]  # sorted: the codes of votes and labels both index these
    first_extra: int | None = None  # set for a table of further positives

    def __call__(self, block: Block) -> Rows:
        n, is_extra = block.frame.height, self.first_extra is not None
        read = {name: reader(block) for name, reader in self.readers.items()}
        return Rows(
            self.features(block.frame),
            _in_order(read["votes"], self.classes) if "votes" in read else None,
            np.arange(n) + block.start + (self.first_extra or 0),
            read.get("y", np.full(n, UNKNOWN)),
            read.get("listed", np.full(n, is_extra)),
            np.full(n, is_extra),
            read.get("chosen", np.zeros(n, bool)),
        )


def _in_order(votes: Votes, classes: list[Any]) -> Votes:
    label = places(votes.classes, classes)[votes.schema.label]
    return votes.with_schema(replace(votes.schema, classes=classes, label=label))


def votes_reader(rules: Rules | None, votes: Votes | None, table: Table) -> Reader | None:
    if rules is not None:
        return rules.reader(table)
    return None if votes is None else by_position(votes, table, "`votes`")


def with_answers(reader: Reader | None, answers: Mapping[int, int]) -> dict[str, Reader]:
    """Readers that add the labels of chosen rows, given by row number, to those of `reader`."""
    rows, codes = np.array(sorted(answers.items()), dtype=int).reshape(-1, 2).T
    return {
        "y": partial(_answered, reader, rows, codes),
        "chosen": lambda block: _answered(None, rows, codes, block) != UNKNOWN,
    }


def _answered(reader: Reader | None, rows: NDArray, codes: NDArray, block: Block) -> NDArray:
    y = np.full(block.frame.height, UNKNOWN) if reader is None else reader(block).copy()
    here = (rows >= block.start) & (rows < block.start + len(y))
    y[rows[here] - block.start] = codes[here]
    return y


def is_table(positives: Any) -> bool:
    """Whether `positives` holds rows of its own, unlike a mask or a column's name."""
    if isinstance(positives, Table | os.PathLike | pl.LazyFrame | dict):
        return True
    if isinstance(positives, list):
        return bool(positives) and isinstance(positives[0], dict | list)
    return len(getattr(positives, "shape", ())) == 2


def mask_reader(positives: Any, table: Table) -> Reader:
    if isinstance(positives, str):
        view = table.view({positives: "flag"})
        return lambda block: view(block.frame).to_series().fill_null(False).to_numpy()
    codes = class_codes(positives, [False, True], "`positives` must be a mask or a table")
    return by_position(codes == 1, table, "The mask of positives")


def ids_of(values: pl.Series) -> pl.Series:
    return values.cast(pl.String).str.strip_chars().str.to_lowercase().str.replace(r"\.0+$", "")


def match_ids(table: Table, further: Table, column: str) -> tuple[Reader, Table]:
    """A reader of the rows whose id `further` lists, and its rows that the table lacks."""
    here, frame = table.find(column), pl.concat(block.frame for block in further.blocks)
    ids = ids_of(frame[further.find(column)])
    wanted = ids.drop_nulls().unique().to_list()

    def is_listed(block: Block) -> NDArray:
        return ids_of(block.frame[here]).is_in(wanted).fill_null(False).to_numpy()

    found = pl.concat(table.blocks.map(lambda b: ids_of(b.frame[here].filter(is_listed(b)))))
    rest = frame.filter(~ids.is_in(found.unique().to_list()).fill_null(False))
    return is_listed, further.with_rows(rest)
