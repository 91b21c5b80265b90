"""From a dense matrix of codes, rows × rules, to a sparse matrix and its schema.

With k classes, the code c votes for class c, k + c against it, and UNKNOWN abstains.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN
from weakly.compute.threads import threaded
from weakly.votes.schema import VoteSchema

MAX_CLASSES = 100_000
_CELLS_AT_ONCE = 1 << 19  # of a dense matrix: the temporaries then stay in the processor's cache


def read_matrix(
    cells: NDArray, names: Sequence[str], classes: Sequence[Any] | None
) -> tuple[sparse.csr_array, VoteSchema]:
    """A user's matrix, whose cells are checked. Without `classes`, they are the numbers in it."""
    limit = MAX_CLASSES if classes is None else len(classes)
    indptr, rules, values = _cast_votes(cells)
    in_range = values.min(initial=0) >= 0 and values.max(initial=0) < limit
    if not in_range or (values.dtype.kind == "f" and (values != np.floor(values)).any()):
        at = np.argmin((values >= 0) & (values < limit) & (values == np.floor(values)))
        raise WeaklyError(
            f"Rule {names[rules[at]]!r} has {values[at]} on row "
            f"{np.searchsorted(indptr, at, 'right')}. A cell is −1 to abstain, or the index "
            f"of a class, from 0 to {limit - 1}; never NaN or inf. For cells that hold the "
            "classes themselves, use Votes.from_table."
        )
    if classes is None:
        classes = list(range(max(2, int(values.max(initial=0)) + 1)))
    return read_cast(indptr, rules, values, names, classes)


def read_codes(
    codes: NDArray,
    names: Sequence[str],
    classes: Sequence[Any],
    declared: Sequence[tuple[int, int]] = (),
    **hints: Any,
) -> tuple[sparse.csr_array, VoteSchema]:
    """`declared` lists (rule, code) pairs that get a column even if no row says them."""
    return read_cast(*_cast_votes(codes), names, classes, declared, **hints)


def read_cast(
    indptr: NDArray,
    rules: NDArray,
    codes: NDArray,
    names: Sequence[str],
    classes: Sequence[Any],
    declared: Sequence[tuple[int, int]] = (),
    **hints: Any,
) -> tuple[sparse.csr_array, VoteSchema]:
    """From the rule and the code of each vote, row after row."""
    width = 2 * len(classes)
    possible = len(names) * width
    index = sparse.get_index_dtype(maxval=max(possible, len(rules)))
    # Short numbers are faster. All are whole and below `possible`, so casts lose nothing.
    short = np.int16 if possible < 2**15 else index
    said = np.multiply(rules, width, dtype=short, casting="unsafe")
    np.add(said, codes, out=said, casting="unsafe")
    extra = np.array([rule * width + code for rule, code in declared], dtype=index)
    if possible <= len(said):  # a look-up table is then no larger than the votes, and faster
        pieces = np.array_split(said, len(said) // _CELLS_AT_ONCE + 1)
        seen = sum(threaded(partial(np.bincount, minlength=possible), [extra, *pieces])) > 0
        column_of = np.cumsum(seen, dtype=index) - 1
        keys = np.flatnonzero(seen)
        columns = np.concatenate(list(threaded(column_of.take, pieces)))
    else:
        keys = np.union1d(said, extra)
        columns = np.searchsorted(keys, said).astype(index)
    matrix = sparse.csr_array(
        (np.ones(len(columns), np.int8), columns, indptr.astype(index, copy=False)),
        shape=(len(indptr) - 1, len(keys)),
    )
    return matrix, VoteSchema.from_keys(keys, names, classes, **hints)


def _cast_votes(cells: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The cells that don't abstain: where each row's start, their rules and their values."""
    n_rows, n_rules = cells.shape
    step = max(1, _CELLS_AT_ONCE // max(n_rules, 1))
    rule_at = np.tile(np.arange(n_rules, dtype=np.min_scalar_type(n_rules)), step)
    row_ends = n_rules * np.arange(1, step + 1)

    def cast_from(start: int) -> tuple[NDArray, NDArray, NDArray]:
        part = cells[start : start + step]
        flat = part.ravel()
        cast = np.flatnonzero(flat != UNKNOWN)
        ends = np.searchsorted(cast, row_ends[: len(part)])
        return ends, rule_at.take(cast), flat.take(cast)

    ends, rules, values = zip(*threaded(cast_from, range(0, max(n_rows, 1), step)), strict=True)
    before = np.cumsum([0, *map(len, rules[:-1])])
    indptr = np.concatenate([[0], *map(np.add, ends, before)])
    return indptr, np.concatenate(rules), np.concatenate(values)
