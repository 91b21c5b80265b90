"""Votes from each voter's probabilities."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.errors import WeaklyError, quoted
from weakly.base.names import UNKNOWN, class_finder
from weakly.votes.checks import refuse_repeats
from weakly.votes.codes import read_codes
from weakly.votes.schema import VoteSchema

_SLACK = 0.05  # by which rounded probabilities may miss a sum of 1


def read_probabilities(
    voters: Mapping[str, Any], classes: list[Any]
) -> tuple[sparse.csr_array, VoteSchema, sparse.csr_array]:
    """The votes for the likeliest classes, their schema, and the probabilities on its columns."""
    if not isinstance(voters, Mapping) or not voters:
        raise WeaklyError("Give probabilities by voter, as {name: an array of rows × classes}.")
    names, k = [str(name) for name in voters], len(classes)
    refuse_repeats(names, "voter")
    tables = [_checked(str(name), table, classes) for name, table in voters.items()]
    if len(lengths := sorted({len(table) for table in tables})) > 1:
        raise WeaklyError(f"All voters must have the same rows, not {quoted(lengths)} rows.")
    codes = [_likeliest(table) for table in tables]
    declared = [(rule, code) for rule in range(len(names)) for code in range(k)]
    matrix, schema = read_codes(np.column_stack(codes), names, classes, declared)
    cast = [
        sparse.csr_array(table * (code != UNKNOWN)[:, None], dtype=np.float32)
        for table, code in zip(tables, codes, strict=True)
    ]
    side_by_side = sparse.hstack(cast, "csr")
    side_by_side.eliminate_zeros()  # those too small for single precision
    columns = np.flatnonzero(~schema.against).astype(np.int32)[side_by_side.indices]
    strengths = sparse.csr_array((side_by_side.data, columns, side_by_side.indptr), matrix.shape)
    return matrix, schema, strengths


def _checked(name: str, table: Any, classes: list[Any]) -> NDArray:
    """Rows × classes, each row summing to 1, or all 0 if it abstains."""
    try:
        cells = np.array(table, dtype=float)
    except (TypeError, ValueError) as error:
        raise WeaklyError(f"Voter {name!r}: probabilities must be numbers.") from error
    if cells.ndim != 2 or cells.shape[1] != len(classes):
        raise WeaklyError(
            f"Voter {name!r} has probabilities of shape {cells.shape}. They must be rows × "
            f"{len(classes)} classes: {quoted(classes)}."
        )
    headers = getattr(table, "column_names", getattr(table, "columns", ()))
    if all(isinstance(header, str) for header in headers):  # pandas numbers unnamed columns
        order = list(map(class_finder(classes), headers))
        if set(order) == set(range(len(classes))):
            cells[:, np.array(order)] = cells.copy()
    abstains = np.isnan(cells).all(axis=1)
    cells[abstains] = 0
    totals = cells.sum(axis=1)
    wrong = ~abstains & ~((cells >= 0).all(axis=1) & (np.abs(totals - 1) <= _SLACK))
    if wrong.any():
        raise WeaklyError(
            f"Voter {name!r} has [{quoted(cells[wrong.argmax()].tolist())}] on row "
            f"{wrong.argmax() + 1}. Probabilities must sum to 1, or all be NaN to abstain."
        )
    return cells / np.where(abstains, 1, totals)[:, None]


def _likeliest(table: NDArray) -> NDArray:
    """Each row's code. If all classes but one tie, as after a "no", it is a vote against that."""
    k = table.shape[1]
    tied = np.count_nonzero(table == table.max(axis=1, keepdims=True), axis=1)
    against = (tied == k - 1) & (k > 2)
    return np.select(
        [tied == k, against], [UNKNOWN, k + table.argmin(axis=1)], table.argmax(axis=1)
    )
