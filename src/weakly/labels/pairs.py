"""How often each two votes are cast on one row, and what that says of the rules."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from weakly.blocks import Blocks
from weakly.labels.em import Rows
from weakly.votes import Ballot

RARELY = 0.1  # a rule avoids a class that it names this much as often as all rules do
_BITS_AT_ONCE = 1 << 22
_WORDS_PER_PRODUCT = 8  # how many words NumPy compares while SciPy multiplies two sparse entries


class _Sums(NamedTuple):
    together: sparse.csr_array
    sampled: NDArray
    n_rows: int
    n_sampled: int
    n_covered: int


@dataclass(frozen=True)
class Pairs:
    ballot: Ballot
    together: sparse.csr_array  # columns × columns: the rows that have both votes
    sampled: NDArray  # per column, its votes on the rows that are a random sample
    n_rows: int
    n_sampled: int
    n_covered: int  # sampled rows with a vote

    @classmethod
    def of(cls, blocks: Blocks[Rows], ballot: Ballot) -> "Pairs":
        return cls(ballot, *blocks.sum(_count))

    @cached_property
    def cast(self) -> NDArray:
        """Each column's votes."""
        return self.together.diagonal()

    @cached_property
    def cast_by_rule(self) -> NDArray:
        return self.ballot.by_rule(self.cast)

    @cached_property
    def membership(self) -> sparse.csr_array:
        """Rules × columns."""
        rule, n_columns = self.ballot.rule, len(self.ballot)
        indptr = np.searchsorted(rule, np.arange(len(self.ballot.names) + 1))
        parts = np.ones(n_columns), np.arange(n_columns), indptr
        return sparse.csr_array(parts, (len(self.ballot.names), n_columns))

    @cached_property
    def overlap(self) -> sparse.csr_array:
        """Rules × rules: the rows on which both vote."""
        return self.membership @ self.together @ self.membership.T

    @cached_property
    def is_voter(self) -> NDArray:
        """Per rule, whether it chooses among the classes, so that its silence says nothing.

        The other kind, a detector, fires on the rows of one class, or of a few among many.
        """
        ballot, cast, k = self.ballot, self.cast, len(self.ballot.classes)
        said = (cast > 0) & ~ballot.against
        label, votes = np.unique([ballot.label, cast * said], axis=1)  # copies count once
        usual = (np.bincount(label.astype(int), votes, k) / max(votes.sum(), 1))[ballot.label]
        picky = (
            ballot.by_rule(usual * (cast > RARELY * usual * self.cast_by_rule[ballot.rule])) < 0.7
        )
        picky &= (self.cast_by_rule >= 10 * k) & (self.cast_by_rule < self.n_rows / 2)
        return (ballot.by_rule(said) > 1) & ~picky & (ballot.by_rule(cast * ballot.against) == 0)

    def precision(self, right: NDArray) -> NDArray:
        """Per rule, from each column's votes on rows of the class that it names."""
        right = np.where(self.ballot.against, self.cast - right, right)
        return np.clip(self.ballot.by_rule(right) / np.maximum(self.cast_by_rule, 1), 0, 1)

    def company(self, group: NDArray, among: NDArray) -> NDArray:
        """Per rule, the groups `among` some rules that overlaps link it to, its own included."""
        rules = np.flatnonzero(among & (self.cast_by_rule > 0))
        _, part = connected_components(self.overlap[rules][:, rules], directed=False)
        _, first = np.unique(group[rules], return_index=True)
        result = np.zeros(len(group), dtype=int)
        result[rules] = np.bincount(part[first], minlength=len(rules))[part]
        return result


def _count(block: Rows) -> _Sums:
    together, per_row = _together(block.votes), np.diff(block.votes.indptr)
    sampled = together.diagonal()
    if not block.counted.all():
        sampled -= np.bincount(block.votes[~block.counted].indices, minlength=len(sampled))
    n_covered = np.count_nonzero((per_row > 0) & block.counted)
    return _Sums(together, sampled, len(per_row), np.count_nonzero(block.counted), n_covered)


def _together(votes: sparse.csr_array) -> sparse.csr_array:
    """VᵀV: by a sparse product, or where rows have many votes by counting shared bits."""
    n_rows, n_columns = votes.shape
    per_row = np.diff(votes.indptr)
    if (
        n_rows < 4096
        or n_rows * n_columns**2 / 128 >= _WORDS_PER_PRODUCT * np.square(per_row, dtype=float).sum()
    ):
        ones = sparse.csr_array((np.ones(votes.nnz), votes.indices, votes.indptr), votes.shape)
        return (ones.T @ ones).tocsr()
    upper = np.zeros((n_columns, n_columns))
    step = 64 * max(64, _BITS_AT_ONCE // 64 // n_columns)
    for start in range(0, n_rows, step):
        lengths = per_row[start : start + step]
        cells = votes.indices[votes.indptr[start] : votes.indptr[start + len(lengths)]] * step
        cells += np.repeat(np.arange(len(lengths), dtype=cells.dtype), lengths)
        flags = np.zeros(n_columns * step, dtype=bool)
        flags[cells] = True
        words = np.packbits(flags).view(np.uint64).reshape(n_columns, -1)
        for column, word in enumerate(words):
            upper[column, column:] += np.bitwise_count(word & words[column:]).sum(1, np.uint32)
    return sparse.csr_array(upper + np.triu(upper, 1).T)
