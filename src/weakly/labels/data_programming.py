"""Data programming (Ratner, De Sa, Wu, Selsam and Ré, 2016)."""

from typing import Any

import numpy as np

from weakly.blocks import Blocks
from weakly.labels.base import VoteModel
from weakly.labels.em import Counts, Parameters, Rows, iterate, on_own_class
from weakly.votes import Ballot
from weakly.votes.ballot import places


class DataProgramming(VoteModel):
    """Rule i votes with probability βᵢ, and is then right with probability αᵢ."""

    def __init__(
        self, class_balance: Any = "uniform", max_iter: int = 1000, tol: float = 1e-7
    ) -> None:
        self.class_balance = class_balance
        self.max_iter = max_iter
        self.tol = tol

    def _fit(self, blocks: Blocks[Rows], ballot: Ballot) -> None:
        k, m = len(ballot.classes), len(ballot.names)
        balance = np.full(k, 1 / k)

        def update(counts: Counts) -> Parameters:
            cast = np.bincount(ballot.rule, counts.votes.sum(axis=1), m)
            right = np.bincount(ballot.rule, counts.votes[np.arange(len(ballot)), ballot.label], m)
            self.accuracy_ = np.clip(right / np.maximum(cast, 1), 1e-6, 1 - 1e-6)
            self.coverage_ = cast / counts.rows.sum()
            return Parameters(balance, np.zeros(k), self._weights(ballot), counts.listing)

        self.accuracy_ = np.full(m, 0.7)
        start = Parameters(balance, np.zeros(k), self._weights(ballot))
        _, counts, self.n_iter_ = iterate(blocks.keep(), start, update, self.max_iter, self.tol)
        self.class_balance_, self.intercept_ = balance, np.log(balance)
        self.log_likelihood_ = counts.log_likelihood

    def _weights(self, ballot: Ballot) -> Any:
        k = len(ballot.classes)
        alpha = np.append(self.accuracy_, 0.7)[places(ballot.names, self.ballot_.names)][
            ballot.rule
        ]
        weight = np.log(alpha / (1 - alpha) * (k - 1))
        return on_own_class(ballot.label, np.where(ballot.against, -weight, weight), k)
