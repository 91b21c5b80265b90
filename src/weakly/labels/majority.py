"""Majority vote."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.blocks import Blocks
from weakly.labels.base import VoteModel
from weakly.labels.em import TINY, Rows, chunks, on_own_class, scores_of
from weakly.names import UNKNOWN
from weakly.votes import Ballot, Votes


class MajorityVote(VoteModel):
    """Each class's share of a row's votes.

    A vote against a class is split among the others. A row with no vote gets `class_balance_`:
    the mean of the shares, with true labels and known positives in place of theirs.
    """

    def _fit(self, blocks: Blocks[Rows], ballot: Ballot) -> None:
        total = blocks.sum(partial(_class_totals, ballot)) + TINY
        self.class_balance_ = total / total.sum()

    def _weights(self, ballot: Ballot) -> Any:
        return _credit(ballot)

    def _probabilities(self, votes: Votes) -> Iterator[tuple[slice, NDArray]]:
        for rows, shares in _shares(votes):
            shares[:, ~shares.any(axis=0)] = self.class_balance_[:, None]
            yield rows, shares


def _credit(ballot: Ballot) -> Any:
    k = len(ballot.classes)
    credit = on_own_class(ballot.label, np.ones(len(ballot)), k)
    if ballot.against.any():
        return np.where(ballot.against[:, None], (1 - credit.toarray()) / (k - 1), credit.toarray())
    return credit


def _shares(votes: Votes) -> Iterator[tuple[slice, NDArray]]:
    credit, k = _credit(votes.ballot), len(votes.classes)
    for rows, matrix in chunks(votes.matrix, k):
        yield rows, scores_of(matrix, credit, np.zeros(k)) / np.maximum(np.diff(matrix.indptr), 1)


def _class_totals(ballot: Ballot, block: Rows) -> NDArray:
    known = block.y != UNKNOWN
    voted = sum(
        part.sum(axis=1) for _, part in _shares(Votes(block.votes[block.counted & ~known], ballot))
    )
    return voted + np.bincount(block.y[block.counted & known], minlength=len(ballot.classes))
