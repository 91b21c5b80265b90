"""Majority vote."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from weakly.base.names import UNKNOWN
from weakly.base.storage import stored
from weakly.compute.blocks import Blocks
from weakly.labels.base import VoteModel
from weakly.labels.core.block import VoteBlock, total
from weakly.labels.core.scores import TINY, Scorer, as_table
from weakly.votes import Votes, VoteSchema


@stored("MajorityVote", "schema_ classes_ n_features_in_ class_balance_")
class MajorityVote(VoteModel):
    """Each class's share of a row's votes.

    A vote against a class is split among the others, and one with probabilities is split by them.

    Attributes
    ----------
    class_balance_ : ndarray
        The mean of the shares, with true labels in place of their rows' shares. A row with no vote
        gets it, unless the rules name a class `otherwise`.
    """

    _reads_strengths = True

    def _fit(self, blocks: Blocks[VoteBlock], schema: VoteSchema) -> None:
        sizes = total(blocks, partial(_class_totals, self._scorer(schema)), len(schema.classes))
        self.class_balance_ = (sizes + TINY) / (sizes + TINY).sum()

    def _scorer(self, schema: VoteSchema) -> Scorer:
        k, credit = len(schema.classes), np.ones(len(schema))
        if schema.against.any():
            credit = as_table(credit, schema.label, k)
            credit[schema.against] = (1 - credit[schema.against]) / (k - 1)
        return Scorer(schema.label, credit, np.zeros(k))

    def _to_probabilities(self, scorer: Scorer, votes: csr_array, strengths: Any) -> NDArray:
        scores = scorer(votes if strengths is None else strengths)
        scores[:, ~scores.any(axis=0)] = self.class_balance_[:, None]
        return scores / scores.sum(axis=0)

    def _parts(self, votes: Votes, columns: NDArray) -> NDArray:
        rule = votes.schema.rule
        by_rule = votes.strengths.toarray() * (rule[columns, None] == rule)
        return self._scorer(votes.schema)(csr_array(by_rule)).T


def _class_totals(scorer: Scorer, block: VoteBlock) -> NDArray:
    known = block.y != UNKNOWN
    scores = scorer(block.votes if block.strengths is None else block.strengths)
    voted = scores @ ((block.counted & ~known) / np.maximum(scores.sum(axis=0), TINY))
    return voted + np.bincount(block.y[block.counted & known], minlength=len(voted))
