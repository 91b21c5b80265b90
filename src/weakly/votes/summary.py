"""The per-rule table, from counts that add up over blocks."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from weakly.blocks import Blocks
from weakly.names import UNKNOWN
from weakly.votes.ballot import Ballot
from weakly.votes.votes import Evidence

if TYPE_CHECKING:
    import polars as pl


def summarize(blocks: Blocks[Evidence]) -> "pl.DataFrame":
    """`Votes.summary` of all the blocks, in one pass."""
    import polars as pl

    ballot, n_rows, has_labels, counts = blocks.sum(_count)
    cast, overlaps, conflicts, judged, right = np.reshape(
        [counts[name] for name in ballot.names], (-1, 5)
    ).T
    table = {
        "rule": pl.Series(ballot.names, dtype=pl.String),
        "classes": _classes_voted(ballot),
        "coverage": cast / max(n_rows, 1),
        "overlap": overlaps / max(n_rows, 1),
        "conflict": conflicts / max(n_rows, 1),
    }
    if has_labels:
        table["precision"] = pl.Series(right / np.where(judged, judged, np.nan), nan_to_null=True)
    return pl.DataFrame(table)


def _count(block: Evidence) -> tuple[Ballot, int, int, dict[str, NDArray]]:
    ballot, matrix = block.votes.ballot, block.votes.matrix
    per_row = np.diff(matrix.indptr)
    row = np.repeat(np.arange(len(per_row)), per_row)
    label, against = ballot.label[matrix.indices], ballot.against[matrix.indices]
    if len(ballot.classes) == 2:  # a vote against one class is a vote for the other
        label, against = label ^ against, np.zeros_like(against)
    truth = np.full(len(row), UNKNOWN) if block.y is None else block.y[row]
    kinds = [
        np.ones(len(row), dtype=bool),
        per_row[row] > 1,
        _contradicted(row, label, against, len(per_row), len(ballot.classes)),
        truth != UNKNOWN,
        (truth != UNKNOWN) & ((truth == label) != against),
    ]
    rule = ballot.rule[matrix.indices]
    counts = np.column_stack(
        [np.bincount(rule[kind], minlength=len(ballot.names)) for kind in kinds]
    )
    return (
        ballot,
        len(per_row),
        int(block.y is not None),
        dict(zip(ballot.names, counts, strict=True)),
    )


def _contradicted(row: NDArray, label: NDArray, against: NDArray, n_rows: int, k: int) -> NDArray:
    """For each vote, whether its row has another that can't be right with it."""
    some_class = np.full(n_rows, UNKNOWN)
    some_class[row[~against]] = label[~against]
    split = np.zeros(n_rows, dtype=bool)
    split[row[~against & (label != some_class[row])]] = True
    cell = row * k + label
    disputed = np.intersect1d(cell[against], cell[~against]) if against.any() else cell[:0]
    return (split[row] & ~against) | np.isin(cell, disputed)


def _classes_voted(ballot: Ballot) -> list[list[Any]]:
    said = [ballot.classes[label] for label in ballot.label]
    if ballot.against.any():  # a column has one type, so all become text
        said = [
            f"{'not ' * no}{name}" for name, no in zip(said, ballot.against.tolist(), strict=True)
        ]
    ends = np.searchsorted(ballot.rule, np.arange(len(ballot.names) + 1))
    return [said[ends[rule] : ends[rule + 1]] for rule in range(len(ballot.names))]
