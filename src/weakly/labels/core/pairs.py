"""How often each two rules vote on one row, and what that says of them."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.compute.blocks import Blocks
from weakly.labels import constants
from weakly.labels.core.block import VoteBlock
from weakly.labels.core.scores import runs, vote_rows
from weakly.votes import VoteSchema

_DENSE_SPEEDUP = 50  # of a product with a dense int16 matrix over a sparse one, step for step


@dataclass(frozen=True)
class Pairs:
    schema: VoteSchema
    overlap: Any  # rules × rules, dense or sparse: the rows on which both vote
    agreement: Any  # likewise, the rows on which both cast the same vote
    cast: NDArray  # per column, its votes
    sampled: NDArray  # those on the rows that are a random sample
    n_rows: int
    n_sampled: int
    n_covered: int  # sampled rows with a vote

    @classmethod
    def of(cls, blocks: Blocks[VoteBlock], schema: VoteSchema) -> "Pairs":
        return cls(schema, *blocks.sum(partial(_count, schema)))

    @cached_property
    def cast_by_rule(self) -> NDArray:
        return self.schema.by_rule(self.cast)

    @cached_property
    def votes_against(self) -> NDArray:
        """Per rule, whether it ever votes against a class."""
        return self.schema.by_rule(self.cast * self.schema.against) > 0

    @cached_property
    def is_voter(self) -> NDArray:
        """Per rule, whether it chooses among the classes.

        The other kind, a detector, fires on the rows of one class, or of a few among many: it
        abstains on most rows, and names far fewer classes than so many typical votes would.
        """
        schema, cast = self.schema, self.cast_by_rule
        named = schema.by_rule(self.cast > 0)
        usual = np.bincount(schema.label, self.cast) / max(self.cast.sum(), 1)
        expected = (1 - (1 - usual) ** cast[:, None]).sum(axis=1)
        few = (named < constants.FEW_CLASSES * expected) & (cast < self.n_rows / 2)
        return (named > 1) & ~few & ~self.votes_against

    def precision(self, right: NDArray) -> NDArray:
        """Per rule, from each column's votes on rows of the class that it names."""
        right = np.where(self.schema.against, self.cast - right, right)
        return np.clip(self.schema.by_rule(right) / np.maximum(self.cast_by_rule, 1), 0, 1)

    def degree(self, group: NDArray, among: Any = True) -> NDArray:
        """Per rule, the groups that it overlaps, its own included; only `among` some rules."""
        first = among & (group == np.arange(len(group)))
        return among * ((self.overlap > 0) @ first.astype(np.int32))


def together(left: sparse.csr_array, right: sparse.csr_array) -> Any:
    """leftᵀ · right, for two matrices of ones. It is sparse if that is faster, else dense."""
    shape = left.shape[1], right.shape[1]
    sparse_steps = np.diff(left.indptr) @ np.diff(right.indptr).astype(float)
    if max(left.nnz, 10 * shape[0]) * shape[1] >= _DENSE_SPEEDUP * sparse_steps:
        return (left.T.astype(float) @ right.astype(float)).tocsr()
    product = np.zeros(shape)
    step = min(1 << 14, (1 << 23) // max(shape[1], 1) + 1)  # so few rows can't overflow int16
    short = partial(runs, step=step, dtype=np.int16)
    for (_, first), (_, second) in zip(short(left), short(right), strict=True):
        product += first.T @ second.toarray()
    return product


def dense(matrix: Any) -> NDArray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _count(schema: VoteSchema, block: VoteBlock) -> tuple[Any, ...]:
    votes, n_rules = block.votes, len(schema.names)
    rules = schema.rule.astype(np.int32)[votes.indices]
    by_row = sparse.csr_array((votes.data, rules, votes.indptr), (votes.shape[0], n_rules))
    # The rules that say one thing of one row make a row of `by_vote`.
    said = vote_rows(votes) * 2 * len(schema.classes) + schema.code[votes.indices]
    order = np.argsort(said, kind="stable")
    indptr = np.flatnonzero(np.diff(said[order], prepend=-1, append=-2))
    by_vote = sparse.csr_array((votes.data, rules[order], indptr), (len(indptr) - 1, n_rules))

    cast, covered = block.count_votes().astype(float), np.diff(votes.indptr) > 0
    sampled = cast if block.counted.all() else cast - block.take(~block.counted).count_votes()
    rows = len(covered), int(block.counted.sum()), int((covered & block.counted).sum())
    return together(by_row, by_row), together(by_vote, by_vote), cast, sampled, *rows
