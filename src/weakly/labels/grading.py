"""Detectors whose votes are stronger on some rows than on others.

That a detector fires is most of its evidence, and it says little of the other classes, so it is not
recalibrated as a voter is. Its weight is multiplied by a vote's margin over its mean margin.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.storage import stored
from weakly.compute.blocks import Blocks
from weakly.labels.core.block import VoteBlock
from weakly.labels.core.pairs import Pairs
from weakly.labels.core.scores import TINY, vote_rows
from weakly.votes import VoteSchema


@stored("Grading", "schema mean")
@dataclass(frozen=True, eq=False)
class Grading:
    schema: VoteSchema
    mean: NDArray  # per column, its votes' mean margin in the fit; 0 if it is not graded

    @classmethod
    def of(cls, blocks: Blocks[VoteBlock], pairs: Pairs, graded: NDArray) -> "Grading":
        """`graded` is a mask of the rules."""
        mean = blocks.sum(partial(_margin_totals, pairs.schema)) / np.maximum(pairs.cast, 1)
        return cls(pairs.schema, np.where(graded[pairs.schema.rule] & (mean > TINY), mean, 0))

    def on(self, schema: VoteSchema) -> "Grading":
        return Grading(schema, np.append(self.mean, 0)[self.schema.find(schema)])

    def __call__(self, votes: sparse.csr_array, strengths: sparse.csr_array) -> sparse.csr_array:
        """The votes, each with the factor on its weight."""
        margins, mean = _margins(self.schema, votes, strengths), self.mean[votes.indices]
        factors = np.divide(margins, mean, out=np.ones(len(mean)), where=mean > 0)
        return sparse.csr_array((factors, votes.indices, votes.indptr), votes.shape)


def with_strengths(blocks: Blocks[VoteBlock], pairs: Pairs) -> tuple[NDArray, NDArray]:
    """Masks of the rules whose votes have strengths: those to grade, and those to recalibrate.

    The latter give several classes a probability, and choose among them or never abstain.
    """
    partial_votes, entries = map(pairs.schema.by_rule, blocks.sum(_count_strengths))
    chooses = pairs.is_voter | pairs.votes_against | (pairs.cast_by_rule == pairs.n_rows)
    is_soft = (entries > pairs.cast_by_rule) & chooses
    return (partial_votes > 0) & ~is_soft, is_soft


def _margins(schema: VoteSchema, votes: sparse.csr_array, strengths: sparse.csr_array) -> NDArray:
    """Each vote's strength, less the mean of those that its rule gives the other classes."""
    if not votes.nnz:
        return np.empty(0)
    rows, k = vote_rows(votes), len(schema.classes)
    totals = (strengths @ schema.membership.T)[rows, schema.rule[votes.indices]]
    return (k * strengths[rows, votes.indices].astype(float) - totals) / (k - 1)


def _margin_totals(schema: VoteSchema, block: VoteBlock) -> NDArray:
    strengths = block.votes if block.strengths is None else block.strengths
    return np.bincount(block.votes.indices, _margins(schema, block.votes, strengths), len(schema))


def _count_strengths(block: VoteBlock) -> tuple[NDArray, NDArray]:
    """Per column, the strengths below 1, and all of them."""
    strengths = block.votes if block.strengths is None else block.strengths
    count = partial(np.bincount, minlength=strengths.shape[1])
    return count(strengths.indices[strengths.data < 1]), count(strengths.indices)
