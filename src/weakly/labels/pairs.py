"""How often each two votes are cast on one row, and what that says of the rules."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from weakly.blocks import Blocks, add
from weakly.labels.em import VoteBlock
from weakly.labels.scores import runs
from weakly.threads import threaded
from weakly.votes import VoteSchema

RARELY = 0.1  # a rule avoids a class that it names this much as often as all rules do
_DENSE_SPEEDUP = 50  # of a product with a dense int16 matrix over a sparse one, step for step


class _Sums(NamedTuple):
    together: sparse.csr_array
    sampled: NDArray
    n_rows: int
    n_sampled: int
    n_covered: int


@dataclass(frozen=True)
class Pairs:
    schema: VoteSchema
    together: sparse.csr_array  # columns × columns: the rows that have both votes
    sampled: NDArray  # per column, its votes on the rows that are a random sample
    n_rows: int
    n_sampled: int
    n_covered: int  # sampled rows with a vote

    @classmethod
    def of(cls, blocks: Blocks[VoteBlock], schema: VoteSchema) -> "Pairs":
        return cls(schema, *blocks.sum(_count))

    @cached_property
    def cast(self) -> NDArray:
        """Each column's votes."""
        return self.together.diagonal()

    @cached_property
    def cast_by_rule(self) -> NDArray:
        return self.schema.by_rule(self.cast)

    @cached_property
    def membership(self) -> sparse.csr_array:
        """Rules × columns."""
        rule, n_columns = self.schema.rule, len(self.schema)
        indptr = np.searchsorted(rule, np.arange(len(self.schema.names) + 1))
        parts = np.ones(n_columns), np.arange(n_columns), indptr
        return sparse.csr_array(parts, (len(self.schema.names), n_columns))

    @cached_property
    def overlap(self) -> sparse.csr_array:
        """Rules × rules: the rows on which both vote."""
        return self.membership @ self.together @ self.membership.T

    @cached_property
    def is_voter(self) -> NDArray:
        """Per rule, whether it chooses among the classes, so that its silence says nothing.

        The other kind, a detector, fires on the rows of one class, or of a few among many.
        """
        schema, cast, k = self.schema, self.cast, len(self.schema.classes)
        said = (cast > 0) & ~schema.against
        label, votes = np.unique([schema.label, cast * said], axis=1)  # copies count once
        usual = (np.bincount(label.astype(int), votes, k) / max(votes.sum(), 1))[schema.label]
        picky = (
            schema.by_rule(usual * (cast > RARELY * usual * self.cast_by_rule[schema.rule])) < 0.7
        )
        picky &= (self.cast_by_rule >= 10 * k) & (self.cast_by_rule < self.n_rows / 2)
        return (schema.by_rule(said) > 1) & ~picky & (schema.by_rule(cast * schema.against) == 0)

    def precision(self, right: NDArray) -> NDArray:
        """Per rule, from each column's votes on rows of the class that it names."""
        right = np.where(self.schema.against, self.cast - right, right)
        return np.clip(self.schema.by_rule(right) / np.maximum(self.cast_by_rule, 1), 0, 1)

    def company(self, group: NDArray, among: NDArray) -> NDArray:
        """Per rule, the groups `among` some rules that overlaps link it to, its own included."""
        rules = np.flatnonzero(among & (self.cast_by_rule > 0))
        _, part = connected_components(self.overlap[rules][:, rules], directed=False)
        _, first = np.unique(group[rules], return_index=True)
        result = np.zeros(len(group), dtype=int)
        result[rules] = np.bincount(part[first], minlength=len(rules))[part]
        return result


def _count(block: VoteBlock) -> _Sums:
    together, covered = _together(block.votes), np.diff(block.votes.indptr) > 0
    sampled = together.diagonal()
    if not block.counted.all():
        sampled -= np.bincount(block.votes[~block.counted].indices, minlength=len(sampled))
    n_sampled, n_covered = int(block.counted.sum()), int((covered & block.counted).sum())
    return _Sums(together, sampled, len(covered), n_sampled, n_covered)


def _together(votes: sparse.csr_array) -> sparse.csr_array:
    """VᵀV, by the faster of two ways."""
    n_columns = votes.shape[1]
    sparse_steps = np.square(np.diff(votes.indptr), dtype=float).sum()
    dense_steps = max(votes.nnz, 10 * n_columns) * n_columns
    if dense_steps >= _DENSE_SPEEDUP * sparse_steps:
        return reduce(add, (run.T @ run for _, run in runs(votes, 1 << 15))).tocsr()
    short = (run for _, run in runs(votes, 1 << 13, np.int16))  # so few rows can't overflow it
    products = threaded(lambda run: run.T @ run.toarray(), short)
    return sparse.csr_array(sum(products, np.zeros((n_columns, n_columns))))
