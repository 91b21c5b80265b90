"""The arguments of a fit, checked and lined up with the table's blocks."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.utils import check_array

from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN, as_list, class_codes, is_null
from weakly.dataset.labels.classes import Numbering, label_codes, labels_reader
from weakly.dataset.rows import Rows
from weakly.rules import Rules
from weakly.tables import Block, Reader, Table, View, by_position
from weakly.votes import Votes
from weakly.votes.schema import places


@dataclass(frozen=True)
class RowMaker:
    """Turns a block of the table into `Rows`. What has no reader is unknown or false."""

    features: View
    readers: Mapping[str, Reader | None]  # of answers, and of the like-named fields of `Rows`
    classes: list[Any]  # sorted: the codes of votes and labels both index these
    multilabel: bool = False
    wanted: Callable[[Rows], NDArray] | None = None  # the rows to keep and to vote on, if not all

    def __call__(self, block: Block) -> Rows:
        rows = self._without_votes(block)
        if self.wanted is not None:
            kept = self.wanted(rows)
            rows, block = rows.take(kept), block._replace(frame=block.frame.filter(kept))
        vote = self.readers.get("votes")
        return rows._replace(votes=_in_order(vote(block), self.classes)) if vote else rows

    def _without_votes(self, block: Block) -> Rows:
        n, readers = block.frame.height, {**self.readers, "votes": None}
        read = {name: reader(block) for name, reader in readers.items() if reader}
        no = np.zeros((n, len(self.classes)) if self.multilabel else n, bool)
        y = read.get("y", np.full(no.shape, UNKNOWN, np.int8 if self.multilabel else np.int16))
        # An answer that repeats a random label leaves it a random one.
        chosen = (read["answers"] != UNKNOWN) & (read["answers"] != y) if "answers" in read else no
        return Rows(
            self.features(block.frame),
            None,
            np.arange(n) + block.start,
            np.where(chosen, read.get("answers", y), y),
            read.get("listed", no),
            np.zeros(n, bool),
            chosen,
            read.get("negative", no),
            *map(read.get, ("group", "weight", "time")),
        )


def _in_order(votes: Votes, classes: list[Any]) -> Votes:
    label = places(votes.classes, classes)[votes.schema.label]
    return votes.with_schema(replace(votes.schema, classes=classes, label=label))


def votes_reader(rules: Rules | None, votes: Votes | None, table: Table) -> Reader | None:
    if rules is not None:
        return rules.reader(table)
    return None if votes is None else by_position(votes, table, "`votes`")


def answers_reader(
    answers: Any, classes: list[Any], table: Table, numbering: Numbering
) -> Reader | None:
    """`answers` are labels by row number, or else as `y` is."""
    if not isinstance(answers, dict):
        return labels_reader(answers, classes, table, numbering)
    rows = row_numbers(answers, table, "answers")
    codes = label_codes(list(answers.values()), classes, numbering).astype(np.int16)
    return partial(answered, rows, np.arange(len(rows)), codes)


def row_numbers(rows: Collection[Any], table: Table, name: str) -> NDArray:
    if strays := [
        n for n in rows if not (isinstance(n, int | np.integer) and 0 <= n < table.height)
    ]:
        raise WeaklyError(f"`{name}` names row {strays[0]!r}, outside 0 to {table.height - 1}.")
    return np.array(list(rows), int)


def answered(rows: NDArray, at: NDArray, labels: NDArray, block: Block) -> NDArray:
    """A block's labels, where the table's `rows` have `labels[at]` and the others are UNKNOWN."""
    y = np.full((block.frame.height, *labels.shape[1:]), UNKNOWN, labels.dtype)
    here = (rows >= block.start) & (rows < block.start + len(y))
    y[rows[here] - block.start] = labels[at[here]]
    return y


def group_reader(groups: Any, table: Table) -> Reader:
    """A hash of each row's group, or 0 where it has none."""
    if isinstance(groups, str):
        field = table.field(groups)._replace(is_sole=True)
        return lambda block: _hashes(field(block.frame))
    names = [None if is_null(each) else str(each) for each in as_list(groups)]
    return by_position(_hashes(pl.Series(names, dtype=pl.String)), table, "`groups`")


def _hashes(values: pl.Series) -> NDArray:
    ids = ids_of(values).replace("", None)
    return ids.hash().to_numpy() * ids.is_not_null().to_numpy()


def weight_reader(weights: Any, table: Table) -> Reader:
    """Weights that average 1, so that their unit changes nothing."""
    if isinstance(weights, str):
        read: Reader = partial(_numbers, table.view({weights: "number"}))
    else:
        values = check_array(weights, ensure_2d=False, ensure_all_finite=False, dtype=float)
        if values.ndim != 1:
            raise WeaklyError(f"sample_weight has shape {values.shape}: give one number a row.")
        read = by_position(values, table, "sample_weight")

    def total(block: Block) -> float:
        values = read(block)
        if len(bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
            raise WeaklyError(
                f"The weight on row {block.start + bad[0] + 1:,} is {values[bad[0]]}. "
                "Every row needs one, of 0 or more."
            )
        return float(values.sum())

    if not (mean := table.blocks.sum(total) / table.height):
        raise WeaklyError("Every row's weight is zero.")
    return lambda block: read(block) / mean


def _numbers(view: View, block: Block) -> NDArray:
    return view(block.frame).to_series().cast(pl.Float64).to_numpy()


def mask_reader(positives: Any, table: Table, name: str = "positives") -> Reader:
    if isinstance(positives, str):
        view = table.view({positives: "flag"})
        return lambda block: view(block.frame).to_series().fill_null(False).to_numpy()
    codes = class_codes(positives, [False, True], f"`{name}` must be a mask or a table")
    return by_position(codes == 1, table, f"The mask of {name}")


def ids_of(values: pl.Series) -> pl.Series:
    return values.cast(pl.String).str.strip_chars().str.to_lowercase().str.replace(r"\.0+$", "")
