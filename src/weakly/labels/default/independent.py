"""The model in which rules are independent given the class.

Each column has a hit rate on the class that it names, and a false rate on the others. A detector's
rates are shares of all rows. A voter's are shares of its own votes, and its propensity to vote is
kept apart. Unless the classes are very many, each other class then gets a false rate of its own.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from weakly.compute.blocks import Blocks
from weakly.labels import constants
from weakly.labels.core.block import VoteBlock
from weakly.labels.core.em import Counts, Fit, Parameters, expect, iterate
from weakly.labels.core.pairs import Pairs
from weakly.labels.core.scores import MAX_TABLE, TINY, Scorer, as_table, own

_MAX_ITER, _TOL = 100, 5e-4


class Rates(NamedTuple):
    hit: NDArray  # per column
    false: NDArray
    table: NDArray | None = None  # columns × classes, which refines those two
    propensity: Any = None  # columns × classes: how often the column's rule votes at all


@dataclass(frozen=True)
class Independent:
    pairs: Pairs
    share: NDArray  # per column, its rule's share of its group
    guess: NDArray  # per column, the weight expected before any counts
    stated: NDArray  # per column, the precision that the user expects, or NaN

    def fit(
        self,
        blocks: Blocks[VoteBlock],
        start: Scorer,
        balance: NDArray | None,
        with_propensity: bool,
    ) -> Fit:
        """EM. `with_propensity` lets a voter's abstentions depend on the class."""
        schema, k = self.pairs.schema, len(self.pairs.schema.classes)
        if len(schema) * k <= MAX_TABLE:
            start = start._replace(weights=as_table(start.weights, schema.label, k))

        def update(counts: Counts) -> Parameters:
            weights, silence = self._evidence(counts, with_propensity)
            sizes = counts.counted + 1
            shares = sizes / sizes.sum() if balance is None else balance
            listing = counts.listed / np.maximum(shares * counts.counted.sum(), 1)
            scorer = Scorer(schema.label, weights, silence + np.log(shares))
            return Parameters(scorer, np.minimum(listing, 0.999))

        counts = expect(blocks, Parameters(start), self.pairs.cast)
        return iterate(blocks, counts, update, self.pairs.cast, _MAX_ITER, _TOL, self.share)

    def rates_of(self, columns: NDArray, counts: Counts) -> tuple[NDArray, NDArray]:
        """Columns × classes: their rates, and their rules' propensities (1 for a detector)."""
        schema, (hit, false, table, propensity) = self.pairs.schema, self._rates(counts)
        if table is None:
            rates = as_table((hit - false)[columns], schema.label[columns], len(counts.rows))
            rates, propensity = rates + false[columns, None], self._coverage
        else:
            rates = table[columns]
        voter = self.pairs.is_voter[schema.rule[columns], None]
        return rates, np.where(voter, propensity[columns], np.ones_like(rates))

    def _rates(self, counts: Counts) -> Rates:
        schema, k = self.pairs.schema, len(counts.rows)
        voter = self.pairs.is_voter[schema.rule]
        hit, false = self._detector_rates(counts)
        if not len(counts.table):
            if voter.any():  # lacking a table, suppose that a voter meets the usual mix of classes
                met = (
                    counts.rows[schema.label]
                    / self.pairs.n_rows
                    * self.pairs.cast_by_rule[schema.rule]
                )
                hit, false = np.where(voter, self._voter_rates(counts.right, met), (hit, false))
            return Rates(hit, false)
        met = np.where(voter[:, None], (schema.membership @ counts.table)[schema.rule], counts.rows)
        hit, false = np.where(
            voter, self._voter_rates(counts.right, own(met, schema.label)), (hit, false)
        )
        centre = as_table(hit - false, schema.label, k) + false[:, None]
        prior = np.where(
            voter[:, None], constants.CONFUSION_VOTES * k, constants.PSEUDO_VOTES / centre
        )
        prior += constants.CONFUSION_SHARE * met
        table = (counts.table + prior * centre) / (met + prior)
        coverage = self._coverage
        prior = constants.PROPENSITY_VOTES / (coverage * (1 - coverage))
        propensity = (np.minimum(met, counts.rows) + prior * coverage) / (counts.rows + prior)
        return Rates(hit, false, np.minimum(table, self._ceiling), propensity)

    def _evidence(self, counts: Counts, with_propensity: bool) -> tuple[NDArray, NDArray]:
        """The weight of each vote, and each class's score when all rules abstain."""
        schema, (hit, false, table, propensity) = self.pairs.schema, self._rates(counts)
        voter = self.pairs.is_voter[schema.rule]
        if table is None:
            silence = ~voter * (np.log1p(-hit) - np.log1p(-false))
            weights = self.share * (np.log(hit / false) - silence)
            return weights, np.bincount(schema.label, self.share * silence, len(counts.rows))
        silence = np.where(
            voter[:, None], with_propensity * np.log1p(-propensity), np.log1p(-table)
        )
        weights = np.log(table) - silence + with_propensity * voter[:, None] * np.log(propensity)
        # A voter abstains once, however many columns it has.
        once = np.where(voter, 1 / np.bincount(schema.rule)[schema.rule], 1)
        return self.share[:, None] * weights, (self.share * once) @ silence

    @property
    def _coverage(self) -> NDArray:
        """Columns × 1: the share of rows on which the column's rule votes, never quite 0 or 1."""
        return (self.pairs.cast_by_rule[self.pairs.schema.rule, None] + 0.5) / (
            self.pairs.n_rows + 1
        )

    @property
    def _ceiling(self) -> float:
        return 1 - 0.5 / (self.pairs.n_rows + 1)

    def _detector_rates(self, counts: Counts) -> tuple[NDArray, NDArray]:
        schema, cast, n_rows = self.pairs.schema, self.pairs.cast, self.pairs.n_rows
        base = ((counts.rows + 1) / (counts.rows + 1).sum())[schema.label]
        stated = ~np.isnan(self.stated)
        expected = np.where(schema.against, 1 - self.stated, self.stated)
        expected = np.where(stated, expected, expit(logit(base) + self.guess))
        prior = np.where(stated, constants.STATED_VOTES, constants.PSEUDO_VOTES)
        purity = (counts.right + prior * expected) / (cast + prior)
        coverage = np.maximum(cast, 0.01) / n_rows
        hit, false = purity * coverage / base, (1 - purity) * coverage / (1 - base)
        return np.clip(hit, TINY, self._ceiling), np.clip(false, TINY, self._ceiling)

    def _voter_rates(self, right: NDArray, met: NDArray) -> tuple[NDArray, NDArray]:
        """From each column's right votes, among the rows of its class that its voter `met`.

        Errors are drawn toward the voter's overall rate, and that toward all voters'.
        """
        schema, cast, k = self.pairs.schema, self.pairs.cast, len(self.pairs.schema.classes)
        weight = self.share * self.pairs.is_voter[schema.rule]
        total, stated = self.pairs.cast_by_rule[schema.rule], ~np.isnan(self.stated)
        expected = np.where(stated, self.stated, (weight @ right + 1) / (weight @ cast + 2))
        prior = np.where(stated, constants.STATED_VOTES, constants.PSEUDO_VOTES)
        accuracy = (schema.by_rule(right)[schema.rule] + prior * expected) / (total + prior)
        pseudo = prior * k * (1 - accuracy) / (k - 1)
        false = (cast - right + pseudo) / (np.maximum(total - met, cast - right) + prior * k)
        unsaid = k - np.bincount(schema.rule)[schema.rule]
        errors = schema.by_rule(false)[schema.rule] - false + unsaid * pseudo / (total + prior * k)
        return np.clip(1 - errors, 0.1 / k, self._ceiling), np.clip(false, TINY, self._ceiling)
