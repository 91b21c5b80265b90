"""A small group of rules as one voter, whose vote is the pattern of theirs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.votes import VoteSchema

MAX_PATTERNS = 20_000


class Joint:
    """Numbers a group's patterns in mixed radix, a digit for each rule; 0 is silence."""

    def __init__(self, schema: VoteSchema, rules: Sequence[int] | NDArray) -> None:
        self.columns = [np.flatnonzero(schema.rule == rule) for rule in rules]
        self.rules = rules
        self.size = 1
        self.place = np.zeros(len(schema))  # per column, what it adds to a pattern's number
        for columns in self.columns:
            self.place[columns] = float(self.size) * np.arange(1, len(columns) + 1)
            self.size *= len(columns) + 1

    def independent(self, cast: NDArray, silent: NDArray) -> NDArray:
        """Patterns × classes: log-probabilities from each column's and each rule's silence's."""
        k = cast.shape[1]
        table = np.zeros((1, k))
        for rule, columns in zip(self.rules, self.columns, strict=True):
            digits = np.vstack([np.full(k, silent[rule]), cast[columns]])
            table = (digits[:, None] + table).reshape(-1, k)
        return table


def with_patterns(
    votes: sparse.csr_array, places: list[NDArray], sizes: list[int]
) -> sparse.csr_array:
    """The votes, followed by a column for each pattern of each group."""
    n_rows = votes.shape[0]
    patterns = [
        sparse.csr_array(
            (np.ones(n_rows, np.int8), (votes @ place).astype(np.int32), np.arange(n_rows + 1)),
            (n_rows, size),
        )
        for place, size in zip(places, sizes, strict=True)
    ]
    return sparse.hstack([votes, *patterns], format="csr") if patterns else votes
