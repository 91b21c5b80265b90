"""Majority vote."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from weakly.blocks import Blocks
from weakly.labels.base import VoteModel
from weakly.labels.em import Rows, total
from weakly.labels.scores import TINY, Scorer, as_table
from weakly.names import UNKNOWN
from weakly.votes import Ballot


class MajorityVote(VoteModel):
    """Each class's share of a row's votes. A vote against a class is split among the others.

    A row with no vote gets `class_balance_`: the mean of the shares, with true labels in place of
    their rows' shares.
    """

    def _fit(self, blocks: Blocks[Rows], ballot: Ballot) -> None:
        sizes = total(blocks, partial(_class_totals, self._scorer(ballot)), len(ballot.classes))
        self.class_balance_ = (sizes + TINY) / (sizes + TINY).sum()

    def _scorer(self, ballot: Ballot) -> Scorer:
        k, credit = len(ballot.classes), np.ones(len(ballot))
        if ballot.against.any():
            credit = as_table(credit, ballot.label, k)
            credit[ballot.against] = (1 - credit[ballot.against]) / (k - 1)
        return Scorer(ballot.label, credit, np.zeros(k))

    def _to_probabilities(self, scores: NDArray) -> NDArray:
        scores[:, ~scores.any(axis=0)] = self.class_balance_[:, None]
        return scores / scores.sum(axis=0)


def _class_totals(scorer: Scorer, block: Rows) -> NDArray:
    known = block.y != UNKNOWN
    voted = scorer(block.votes) @ (
        (block.counted & ~known) / np.maximum(np.diff(block.votes.indptr), 1)
    )
    return voted + np.bincount(block.y[block.counted & known], minlength=len(voted))
