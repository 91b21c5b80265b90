"""Finding rules that repeat each other.

Two good rules agree because both follow the class. If they are independent given the class, their
correlation is a product aᵣ·aₛ, and any two other rules u and v reveal it as ρᵣᵤ·ρₛᵥ / ρᵤᵥ. What
exceeds that product is dependence. No fit is needed, so copies can't pass for the truth.

A grouping is an array with a number for each rule: the first rule of its group.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.labels.pairs import Pairs
from weakly.labels.scores import TINY

_CERTAIN = 0.85  # a correlation that is dependence, whatever other rules say
PRESUMED = 0.75  # one that is taken for dependence among rules that are not independent anyway
_MARGIN = 0.1  # a witness must be this much less like the pair than they are like each other
_WITNESSES = 32
_MIN_AGREEMENTS = 10


class Likeness:
    """The pairs of rules that are correlated beyond `floor`, and the groups they may form."""

    def __init__(self, pairs: Pairs, floor: float) -> None:
        self.pairs = pairs
        schema, both, cast = pairs.schema, pairs.together.tocoo(), pairs.cast_by_rule
        code = schema.label + len(schema.classes) * schema.against
        same = code[both.row] == code[both.col]
        rules = schema.rule[both.row[same]], schema.rule[both.col[same]]
        self.agreement = sparse.csr_array((both.data[same], rules), pairs.overlap.shape)
        shape = len(cast), 2 * len(schema.classes)
        self.rates = sparse.csr_array((pairs.cast / pairs.n_rows, (schema.rule, code)), shape)

        found = self.agreement.tocoo()
        close = found.row < found.col
        close &= found.data >= floor * np.sqrt(cast[found.row] * cast[found.col])
        r, s, agreed = found.row[close], found.col[close], found.data[close]
        # Crowd workers who were merely given one batch of rows also look alike.
        occasional = pairs.is_voter & (cast < pairs.n_rows / 2)
        lasting = (agreed >= min(100, pairs.n_rows / 4)) & (
            agreed >= 0.9 * _at(pairs.overlap, r, s)
        )
        telling = lasting | ~(occasional[r] & occasional[s])

        self.copies = np.arange(len(cast))  # the grouping of rules that vote exactly alike
        exact = telling & (agreed == cast[r]) & (agreed == cast[s])
        np.minimum.at(self.copies, s[exact], r[exact])
        self.distinct = self.copies == np.arange(len(cast))

        kept = telling & self.distinct[r] & self.distinct[s] & (agreed >= _MIN_AGREEMENTS)
        r, s = r[kept], s[kept]
        rho = self._correlation(r, s)
        order = np.argsort(-rho, kind="stable")[: np.count_nonzero(rho >= floor)]
        self.alike = list(zip(r[order], s[order], rho[order], strict=True))

    def dependent(
        self,
        excess: float,
        fits: Callable[[NDArray], bool] = lambda rules: True,
        distrusted: NDArray | None = None,
    ) -> NDArray:
        """Group the pairs whose correlation exceeds what the class explains.

        `excess` is a share of the most there could be. `fits` says whether some rules may join.
        Where rules are `distrusted`, so are witnesses, and the correlation alone decides.
        """
        group = self.copies.copy()
        if not self.alike:
            return group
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
            apart = ~joined[witnesses] & (np.maximum(clear[r], clear[s]) < rho - _MARGIN)
            products = np.outer(clear[r] * apart, clear[s] * apart) * (theirs[:, None] != theirs)
            if distrusted is not None and distrusted[[r, s]].any():
                linked = rho >= PRESUMED
            elif rho >= _CERTAIN or not products.any():
                linked = rho >= _CERTAIN
            else:
                explained = np.square(products).sum() / max((products * between).sum(), TINY)
                linked = rho - explained > max(excess * (1 - explained), noise)
            if linked and fits(np.flatnonzero(joined)):
                group[joined] = min(group[r], group[s])
        return group

    def shares(self, group: NDArray) -> NDArray:
        """Each rule's part of a voice: 1 over the sum of its correlations within its group.

        Exact copies split one part.
        """
        rules = np.flatnonzero(self.distinct & (np.bincount(group, self.distinct)[group] > 1))
        r, s = (rules[side] for side in np.nonzero(group[rules, None] == group[rules]))
        rho = np.maximum(self._correlation(r, s), 0)
        alike = np.maximum(np.bincount(r, rho, len(group)), 1)
        return 1 / (alike[self.copies] * np.bincount(self.copies)[self.copies])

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
        seen = (self.agreement[r, s] - pairs.overlap[r, s] / k) / pairs.n_rows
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


def _at(matrix: sparse.csr_array, rows: NDArray, columns: NDArray) -> NDArray:
    return matrix[rows, columns] if len(rows) else np.empty(0)
