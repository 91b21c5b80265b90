"""What one rule says about a block of rows.

With k classes, a row's vote is either a code (c for class c, k + c against it, UNKNOWN to abstain)
or k probabilities (NaN to abstain). So an array of votes is rows long, or rows × k.
A code may come with a strength, up to 1, by which the label model scales its weight.

With several labels a row, each probability stands alone, and NaN abstains on that class only. They
become codes, so a row may stand in a `VoteColumn` once for each class.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.errors import WeaklyError, quoted
from weakly.base.names import UNKNOWN
from weakly.votes import Votes
from weakly.votes.codes import read_cast

_SLACK = 0.05  # by which rounded probabilities may miss a sum of 1
SEVERAL = "For several classes a row, set `multilabel = true`."


class VoteColumn(NamedTuple):
    rows: NDArray  # those on which the rule votes, ascending
    votes: NDArray
    strengths: NDArray | None = None

    @classmethod
    def of(cls, votes: NDArray) -> "VoteColumn":
        """From a vote for every row."""
        is_soft = votes.ndim == 2
        rows = np.flatnonzero(~np.isnan(votes[:, 0]) if is_soft else votes != UNKNOWN)
        return cls(rows.astype(np.int32), votes[rows].astype(np.float32 if is_soft else np.int16))

    @classmethod
    def graded(cls, code: int, strengths: NDArray) -> "VoteColumn":
        """One vote, from its strength on every row. 0, less or NaN abstains."""
        rows = np.flatnonzero(strengths > 0).astype(np.int32)
        return cls(rows, np.full(len(rows), code, np.int16), strengths[rows].astype(np.float32))

    @classmethod
    def by_class(cls, proba: NDArray, named: Sequence[int], k: int) -> "VoteColumn":
        """From rows × `named` classes: a vote for each above one half, and against each below."""
        order = np.argsort(named)
        margins = 2 * proba[:, order].astype(np.float32) - 1
        # In this order a row's codes ascend, as the columns of its votes must.
        rows, is_against, at = np.nonzero(np.stack([margins > 0, margins < 0], axis=1))
        codes = np.asarray(named)[order][at] + k * is_against
        strengths = np.abs(margins[rows, at])
        is_graded = (strengths < 1).any()
        return cls(rows.astype(np.int32), codes.astype(np.int16), strengths if is_graded else None)

    def __or__(self, other: "VoteColumn") -> "VoteColumn":
        """The codes of both, which are on different rows."""
        order = np.argsort(np.append(self.rows, other.rows))
        rows, votes = (np.append(a, b)[order] for a, b in zip(self[:2], other[:2], strict=True))
        if self.strengths is None and other.strengths is None:
            return VoteColumn(rows, votes)
        return VoteColumn(rows, votes, np.append(self.weights, other.weights)[order])

    @property
    def weights(self) -> NDArray:
        return np.ones(len(self.rows), np.float32) if self.strengths is None else self.strengths

    def dense(self, height: int) -> NDArray:
        blank = np.nan if self.votes.ndim == 2 else UNKNOWN
        votes = np.full((height, *self.votes.shape[1:]), blank, self.votes.dtype)
        votes[self.rows] = self.votes
        return votes


def as_probabilities(votes: NDArray, k: int, multilabel: bool = False) -> NDArray:
    if votes.ndim == 2:
        return votes
    named = (votes[:, None] % k == np.arange(k)).astype(np.float32)
    if multilabel:
        proba = np.where(named, votes[:, None] < k, np.float32(np.nan))
    else:
        proba = np.where(votes[:, None] < k, named, (1 - named) / np.float32(k - 1))
    proba[votes == UNKNOWN] = np.nan
    return proba


def alike(parts: Sequence[NDArray], k: int, multilabel: bool) -> list[NDArray]:
    """All as codes if they are, else all as probabilities."""
    is_soft = any(part.ndim == 2 for part in parts)
    return [as_probabilities(part, k, multilabel) if is_soft else part for part in parts]


def completed(given: NDArray, named: Sequence[int], k: int, rows: NDArray) -> NDArray:
    """Rows × k, from the probabilities of the `named` classes. The others share what is left.

    A row with a NaN abstains. `rows` are their places in the table, for the message.
    """
    totals, n_others = given.sum(axis=1), k - len(named)
    wrong = (given < 0).any(axis=1) | (totals > 1 + _SLACK) | (totals < 1 - _SLACK) & (not n_others)
    if wrong.any():
        at = wrong.argmax()
        are_several = totals[at] > 1 and ((given[at] >= 0) & (given[at] <= 1)).all()
        raise WeaklyError(
            f"{quoted(given[at].tolist())} on row {rows[at] + 1}: probabilities lie between 0 and "
            "1, and those of all classes sum to 1." + f" {SEVERAL}" * bool(are_several)
        )
    proba = np.repeat((1 - totals[:, None]).clip(0) / max(n_others, 1), k, axis=1)
    proba[:, named] = given
    return proba / proba.sum(axis=1, keepdims=True)


def independent(given: NDArray, rows: NDArray) -> NDArray:
    """Checks probabilities that need not sum to 1. `rows` are their places in the table."""
    if (wrong := (given < 0) | (given > 1)).any():
        at = wrong.any(axis=1).argmax()
        raise WeaklyError(
            f"{quoted(given[at].tolist())} on row {rows[at] + 1}: probabilities lie between 0 and "
            "1."
        )
    return given


def as_votes(
    columns: dict[str, VoteColumn],
    height: int,
    classes: Sequence[Any],
    says: dict[str, Sequence[int]],
) -> Votes:
    """`says` lists, by rule, the codes that get a place in the schema even if no row has them."""
    soft = {name: each.dense(height) for name, each in columns.items() if each.votes.ndim == 2}
    plain = {name: each for name, each in columns.items() if name not in soft}
    parts = [_from_codes(plain, height, classes, says)] if plain else []
    if not soft:
        return parts[0]
    return Votes.join([*parts, Votes.from_probabilities(soft, classes)]).in_order(list(columns))


def _from_codes(
    columns: dict[str, VoteColumn],
    height: int,
    classes: Sequence[Any],
    says: dict[str, Sequence[int]],
) -> Votes:
    rows = np.concatenate([each.rows for each in columns.values()])
    starts = np.cumsum([0, *(len(each.rows) for each in columns.values())])

    def by_row(values: list[NDArray]) -> sparse.csr_array:
        return sparse.csc_array(
            (np.concatenate(values), rows, starts), (height, len(columns))
        ).tocsr()

    codes = by_row([each.votes for each in columns.values()])
    declared = [(j, code) for j, name in enumerate(columns) for code in says[name]]
    matrix, schema = read_cast(
        codes.indptr, codes.indices, codes.data, list(columns), classes, declared
    )
    if all(each.strengths is None for each in columns.values()):
        return Votes(matrix, schema)
    data = by_row([each.weights for each in columns.values()]).data
    strengths = sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
    return Votes(matrix, schema, None, strengths)
