"""The default label model."""

from functools import partial
from typing import Any

import numpy as np

from weakly.blocks import Blocks
from weakly.labels.base import VoteModel
from weakly.labels.em import Parameters, Rows, expect, on_own_class
from weakly.votes import Ballot


class LabelModel(VoteModel):
    """Judges each class's votes against how many it usually gets."""

    def __init__(
        self, class_balance: Any = None, precision: Any = None, otherwise: Any = None
    ) -> None:
        self.class_balance = class_balance
        self.precision = precision
        self.otherwise = otherwise

    def _fit(self, blocks: Blocks[Rows], ballot: Ballot) -> None:
        k, m = len(ballot.classes), len(ballot.names)
        weights = self._weights(ballot)
        counts = blocks.sum(partial(expect, Parameters(np.full(k, 1 / k), np.zeros(k), weights)))
        cast = counts.votes.sum(axis=1)
        self.intercept_ = -0.4 * (cast @ weights) / counts.rows.sum()
        self.class_balance_ = counts.balance
        right = np.bincount(ballot.rule, counts.votes[np.arange(len(ballot)), ballot.label], m)
        cast = np.bincount(ballot.rule, cast, m)
        self.precision_ = right / np.where(cast, cast, np.nan)
        self.dependencies_: list[list[str]] = []

    def _weights(self, ballot: Ballot) -> Any:
        return on_own_class(ballot.label, np.where(ballot.against, -1.5, 1.5), len(ballot.classes))
