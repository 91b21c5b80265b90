"""A test of independence given the class: does it explain how often two votes share a row?

For each two columns, χ² measures how far their count is from chance (the association) and from what
the model expects (the residual). The lack of fit is the residual's share of the association, net of
sampling noise and plus one standard error, so that scant data can't pass.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from weakly.compute.blocks import Blocks
from weakly.labels.core.block import VoteBlock
from weakly.labels.core.dependence import Grouping
from weakly.labels.core.em import Counts
from weakly.labels.core.pairs import Pairs, dense, together
from weakly.labels.default.independent import Independent

_TESTED_COLUMNS = 300  # the busiest: the rest would add more time than evidence


class IndependenceTest:
    def __init__(self, blocks: Blocks[VoteBlock], pairs: Pairs, grouping: Grouping) -> None:
        # Ties go by name, so that the order of the rules doesn't matter.
        rank = np.argsort(np.argsort(pairs.schema.names))[pairs.schema.rule]
        busiest = np.lexsort((rank, -pairs.cast))[:_TESTED_COLUMNS]
        self.columns = columns = busiest[pairs.cast[busiest] > 0]
        rule = pairs.schema.rule[columns]
        self.is_voter = voter = pairs.is_voter[rule]
        both = blocks.sum(partial(_together, columns))
        table = partial(
            _PairTable, dense(both[columns]), grouping.share[rule], grouping.group[rule]
        )

        beside = np.tile(pairs.cast[columns], (len(columns), 1))
        rows = np.full(beside.shape, float(pairs.n_rows))
        self.overall, self.where_voted = table(beside, rows), None
        # Voters who work in batches can pass with the batches for classes, but not if each is
        # judged only on the rows where it votes.
        if voter.any():
            beside[voter] = dense(pairs.schema.membership[rule[voter]] @ both)
            rows[voter] = rows.T[voter] = pairs.cast_by_rule[rule[voter], None]
            rows[np.ix_(voter, voter)] = dense(pairs.overlap[np.ix_(rule[voter], rule[voter])])
            self.where_voted = table(beside, rows)

    @property
    def noise(self) -> float:
        """The lack of fit to be expected of a model that is right."""
        return max(table.noise for table in (self.overall, self.where_voted) if table is not None)

    def lack_of_fit(self, model: Independent, counts: Counts) -> float:
        """0 if the model fits, and about 1 if it explains nothing."""
        rates, propensity = model.rates_of(self.columns, counts)
        balance = counts.rows / counts.rows.sum()
        overall = self.overall.lack_of_fit(balance, rates * propensity, np.ones_like(rates))
        if self.where_voted is None:
            return overall
        return max(overall, self.where_voted.lack_of_fit(balance, rates, propensity))


class _PairTable:
    """Of the `rows[j, l]` on which columns j and l are both judged, `beside[j, l]` have vote l and
    `seen[j, l]` have both. Pairs count by their `share`s, unless they are of one `group`."""

    def __init__(
        self, seen: NDArray, share: NDArray, group: NDArray, beside: NDArray, rows: NDArray
    ) -> None:
        self.seen, self.rows, rate = seen, rows.copy(), beside / np.maximum(rows, 1)
        self.chance = rate * beside.T
        spread = (1 - rate) * (1 - rate.T)
        self.unit, self.variance = self.chance * spread + 1, seen * spread
        weight = np.outer(share, share) * (group[:, None] != group)
        association = weight * self._chi_squared(self.chance)
        error = 4 * weight * (self.variance / self.unit) ** 2
        # Columns weigh alike, or a clique that passes for the class would drown out the rest.
        size = np.maximum(association.sum(axis=1), 0) / share + 1
        size += 10 * np.sqrt(error.sum(axis=1) / share)  # but noise must not be amplified
        evenly = 1 / np.sqrt(np.outer(size, size))
        total = (evenly * association).sum()
        self.noise = float(np.sqrt((evenly**2 * error).sum()) / total) if total > 0 else np.inf
        self.weight = weight * evenly / (total or 1)

    def lack_of_fit(self, balance: NDArray, rates: NDArray, judged: NDArray) -> float:
        """`rates` is P(column | class, it is judged), and `judged` P(it is judged | class)."""
        both, cast = (judged * balance) @ judged.T, judged * rates
        mean = (cast * balance) @ judged.T / both
        covariance = (cast * balance) @ cast.T / both - mean * mean.T
        expected = np.maximum(self.chance + self.rows * covariance, 0)
        return float((self.weight * self._chi_squared(expected)).sum()) + self.noise

    def _chi_squared(self, expected: NDArray) -> NDArray:
        return ((self.seen - expected) ** 2 - self.variance) / self.unit


def _together(columns: NDArray, block: VoteBlock) -> NDArray:
    return together(block.votes, block.votes[:, columns])
