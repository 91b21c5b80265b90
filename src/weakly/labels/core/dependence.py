"""Finding rules that repeat each other.

Two good rules agree because both follow the class. If they are independent given the class, their
correlation is a product aᵣ·aₛ, and any two other rules u and v reveal it as ρᵣᵤ·ρₛᵥ / ρᵤᵥ. What
exceeds that product is dependence. No fit is needed, so copies can't pass for the truth.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.labels import constants
from weakly.labels.core.pairs import Pairs
from weakly.labels.core.scores import TINY

_WITNESSES = 32  # the busiest rules: more would add only time


class Grouping(NamedTuple):
    group: NDArray  # per rule, the first rule of its group
    share: NDArray  # per rule, what its weights are multiplied by, so that a group counts once


class Correlations:
    """The pairs of rules that are correlated beyond `floor`, and the groups they may form."""

    def __init__(self, pairs: Pairs, floor: float) -> None:
        self.pairs = pairs
        schema, cast = pairs.schema, pairs.cast_by_rule
        shape = len(cast), 2 * len(schema.classes)
        self.rates = sparse.csr_array(
            (pairs.cast / pairs.n_rows, (schema.rule, schema.code)), shape
        )

        unit = 1 / np.sqrt(np.maximum(cast, 1))
        r, s = (pairs.agreement * unit[:, None] * unit >= floor).nonzero()
        r, s = r[r < s], s[r < s]
        agreed = _at(pairs.agreement, r, s)
        # Crowd workers who were merely given one batch of rows also look alike.
        occasional = pairs.is_voter & (cast < pairs.n_rows / 2)
        lasting = agreed >= min(constants.BATCH_AGREEMENTS, pairs.n_rows / 4)
        lasting &= agreed >= constants.BATCH_AGREEMENT * _at(pairs.overlap, r, s)
        telling = lasting | ~(occasional[r] & occasional[s])

        self.copies = np.arange(len(cast))  # the grouping of rules that vote exactly alike
        exact = telling & (agreed == cast[r]) & (agreed == cast[s])
        np.minimum.at(self.copies, s[exact], r[exact])
        self.distinct = self.copies == np.arange(len(cast))

        kept = (
            telling & self.distinct[r] & self.distinct[s] & (agreed >= constants.LEAST_AGREEMENTS)
        )
        r, s = r[kept], s[kept]
        rho = self._correlation(r, s)
        order = np.argsort(-rho, kind="stable")[: np.count_nonzero(rho >= floor)]
        self.alike = list(zip(r[order], s[order], rho[order], strict=True))

    def above(self, correlation: float) -> Grouping:
        """Group the pairs that are correlated this much, whatever the reason."""
        group = self.copies.copy()
        for r, s, rho in self.alike:
            if rho >= correlation:
                group[(group == group[r]) | (group == group[s])] = min(group[r], group[s])
        return self._with_shares(group)

    def beyond_the_class(
        self, excess: float, fits: Callable[[NDArray], bool] = lambda rules: True
    ) -> Grouping:
        """Group the pairs whose correlation exceeds what the class explains.

        `excess` is a share of the most there could be. `fits` says whether some rules may join.
        """
        group = self.copies.copy()
        if not self.alike:
            return self._with_shares(group)
        witnesses, noise = self._witnesses(), 3 / np.sqrt(self.pairs.n_rows)
        rules = np.union1d([pair[:2] for pair in self.alike], witnesses)
        grid = np.repeat(rules, len(witnesses)), np.tile(witnesses, len(rules))
        toward = self._correlation(*grid).reshape(len(rules), -1)
        between = toward[np.searchsorted(rules, witnesses)]
        clear = dict(zip(rules, toward * (np.abs(toward) > noise), strict=True))
        for r, s, rho in self.alike:
            if group[r] == group[s]:
                continue
            joined, theirs = (group == group[r]) | (group == group[s]), group[witnesses]
            apart = ~joined[witnesses] & (
                np.maximum(clear[r], clear[s]) < rho - constants.WITNESS_MARGIN
            )
            products = np.outer(clear[r] * apart, clear[s] * apart) * (theirs[:, None] != theirs)
            if rho >= constants.CERTAIN or not products.any():
                linked = rho >= constants.CERTAIN
            else:
                explained = np.square(products).sum() / max((products * between).sum(), TINY)
                linked = rho - explained > max(excess * (1 - explained), noise)
            if linked and fits(np.flatnonzero(joined)):
                group[joined] = min(group[r], group[s])
        return self._with_shares(group)

    def _with_shares(self, group: NDArray) -> Grouping:
        """A share is 1 over the sum of a rule's correlations in its group. Copies split one."""
        rules = np.flatnonzero(self.distinct & (np.bincount(group, self.distinct)[group] > 1))
        r, s = (rules[side] for side in np.nonzero(group[rules, None] == group[rules]))
        rho = np.maximum(self._correlation(r, s), 0)
        alike = np.maximum(np.bincount(r, rho, len(group)), 1)
        return Grouping(group, 1 / (alike[self.copies] * np.bincount(self.copies)[self.copies]))

    def _witnesses(self) -> NDArray:
        """The busiest distinct rules. Ties go by name, so that the rules' order doesn't matter."""
        cast = self.pairs.cast_by_rule * self.distinct
        order = np.lexsort((self.pairs.schema.names, -cast))
        return order[: min(_WITNESSES, np.count_nonzero(cast))]

    def _correlation(self, r: NDArray, s: NDArray) -> NDArray:
        """Pair by pair, with a vote as its class's centred one-hot vector, and silence as 0."""
        if not len(r):
            return np.empty(0)
        pairs, k = self.pairs, len(self.pairs.schema.classes)
        coverage = pairs.cast_by_rule / pairs.n_rows
        variance = coverage * (1 - 1 / k) - self.rates.power(2).sum(axis=1) + coverage**2 / k
        chance = (self.rates[r] * self.rates[s]).sum(axis=1) - coverage[r] * coverage[s] / k
        seen = (pairs.agreement[r, s] - pairs.overlap[r, s] / k) / pairs.n_rows
        return np.divide(
            seen - chance,
            np.sqrt(np.abs(variance[r] * variance[s])),
            out=np.zeros(len(r)),
            where=np.minimum(variance[r], variance[s]) > TINY,
        )


def named_groups(group: NDArray, names: list[str]) -> list[list[str]]:
    """The groups of more than one rule, in declared order."""
    shared = np.flatnonzero(np.bincount(group) > 1)
    return [[names[rule] for rule in np.flatnonzero(group == number)] for number in shared]


def _at(matrix: Any, rows: NDArray, columns: NDArray) -> NDArray:
    return matrix[rows, columns] if len(rows) else np.empty(0)
