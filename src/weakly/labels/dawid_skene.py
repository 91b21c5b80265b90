"""Dawid and Skene's model (1979)."""

from typing import Any

import numpy as np

from weakly.blocks import Blocks
from weakly.labels.base import VoteModel
from weakly.labels.em import Counts, Parameters, Rows, iterate, on_own_class
from weakly.votes import Ballot


class DawidSkene(VoteModel):
    """Each voter has a confusion matrix."""

    def __init__(self, max_iter: int = 1000, tol: float = 1e-4) -> None:
        self.max_iter = max_iter
        self.tol = tol

    def _fit(self, blocks: Blocks[Rows], ballot: Ballot) -> None:
        k = len(ballot.classes)
        by_rule = on_own_class(ballot.rule, np.ones(len(ballot)), len(ballot.names))

        def update(counts: Counts) -> Parameters:
            weights = np.log(
                (counts.votes + 0.1) / ((by_rule.T @ counts.votes)[ballot.rule] + 0.1 * k)
            )
            return Parameters(counts.balance, np.zeros(k), weights, counts.listing)

        start = Parameters(np.full(k, 1 / k), np.zeros(k), _plain(ballot))
        fitted, _, self.n_iter_ = iterate(blocks.keep(), start, update, self.max_iter, self.tol)
        self.class_balance_, self.intercept_ = fitted.balance, np.log(fitted.balance)
        self.weights_ = fitted.weights

    def _weights(self, ballot: Ballot) -> Any:
        column, weights = self.ballot_.find(ballot), _plain(ballot)
        weights[column >= 0] = self.weights_[column[column >= 0]]
        return weights


def _plain(ballot: Ballot) -> Any:
    return on_own_class(
        ballot.label, np.where(ballot.against, -1.0, 1.0), len(ballot.classes)
    ).toarray()
