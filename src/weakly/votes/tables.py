"""Votes from tables whose cells hold the classes themselves."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.errors import WeaklyError, nearest
from weakly.base.names import UNKNOWN, canonical, class_finder, classes_in
from weakly.tables import as_frame
from weakly.votes.checks import checked_classes
from weakly.votes.codes import read_cast, read_codes
from weakly.votes.schema import VoteSchema


def read_wide(table: Any, classes: Any, abstain: Any) -> tuple[sparse.csr_array, VoteSchema]:
    frame = as_frame(table)
    if not frame.width:
        raise WeaklyError("The table of votes has no columns.")
    classes, codes = _encode(frame.get_columns(), classes, abstain)
    return read_codes(np.array(codes).T, frame.columns, classes)


def read_long(
    table: Any, item: str, voter: str, label: str, classes: Any
) -> tuple[sparse.csr_array, VoteSchema, list[Any]]:
    frame = as_frame(table)
    for column in (item, voter, label):
        if column not in frame.columns:
            raise WeaklyError(
                f"The votes have no column {column!r}. {nearest(column, frame.columns)}"
            )
    if len({item, voter, label}) < 3:
        raise WeaklyError("`item`, `voter` and `label` must be three different columns.")
    for column in (item, voter):
        if len(empty := frame[column].is_null().arg_true()):
            raise WeaklyError(f"Column {column!r} is empty on row {empty[0] + 1}.")
    items, rows = _distinct(frame[item])
    voters, rules = _distinct(frame[voter])
    classes, (codes,) = _encode([frame[label]], classes, None)

    cast = codes != UNKNOWN
    votes = np.unique((rows * len(voters) + rules)[cast] * len(classes) + codes[cast])
    cells, codes = np.divmod(votes, len(classes))
    rows, rules = np.divmod(cells, max(len(voters), 1))
    if len(twice := np.flatnonzero(np.diff(cells) == 0)):
        at = twice[0]
        raise WeaklyError(
            f"Voter {voters[rules[at]]!r} gave item {items[rows[at]]!r} both "
            f"{classes[codes[at]]!r} and {classes[codes[at + 1]]!r}. Keep one vote of the two."
        )
    indptr = np.searchsorted(rows, np.arange(len(items) + 1))
    return *read_cast(indptr, rules, codes, [str(name) for name in voters], classes), items


def _distinct(column: pl.Series) -> tuple[list[Any], NDArray]:
    """The column's values in order of appearance, and each row's place among them."""
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise WeaklyError(f"Column {column.name!r} must hold one plain value a row.")
    if column.null_count() == len(column):
        return [None][: len(column)], np.zeros(len(column), dtype=np.int64)
    rank = column.rank("dense").fill_null(0).to_numpy()
    _, first, place = np.unique(rank, return_index=True, return_inverse=True)
    return column.gather(np.sort(first)).to_list(), first.argsort().argsort()[place]


def _encode(columns: list[pl.Series], classes: Any, abstain: Any) -> tuple[list, list[NDArray]]:
    """The classes, given or found, and each column as codes into them."""
    silence = None if abstain is None else canonical(abstain)
    distinct = [
        ([None if canonical(value) == silence else value for value in values], place)
        for values, place in map(_distinct, columns)
    ]
    if classes is None:
        classes = classes_in(value for values, _ in distinct for value in values)
    classes = checked_classes(classes)
    find, codes = class_finder(classes), []
    for column, (values, place) in zip(columns, distinct, strict=True):
        found = [find(value) for value in values]
        if None in found:
            at = found.index(None)
            raise WeaklyError(
                f"Column {column.name!r}: {values[at]!r} on row {(place == at).argmax() + 1} is "
                f"not a class. {nearest(values[at], classes)}"
            )
        codes.append(np.array(found, dtype=np.int32)[place])
    return classes, codes
