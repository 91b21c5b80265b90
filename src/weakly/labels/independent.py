"""The model in which rules are independent given the class.

Each column has a hit rate on the class that it names, and a false rate on the others. A detector's
rates are shares of all rows. A voter's are shares of its own votes, and its turnout is kept apart.
Unless the classes are very many, each other class then gets a false rate of its own.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from weakly.labels.em import Counts
from weakly.labels.misfit import busiest_columns, misfit
from weakly.labels.pairs import Pairs
from weakly.labels.scores import TINY, as_table, own

PRIOR_VOTES = 2.0  # imagined votes of ordinary quality that each rule starts with
STATED_VOTES = 30.0  # likewise, at a precision that the user states
TURNOUT_VOTES = 20.0  # imagined votes of a voter whose turnout ignores the class
CONFUSION_VOTES = 0.8  # per class: imagined votes whose errors ignore the true class
CONFUSION_SHARE = 0.1  # and more of them, as a share of the real ones


class Rates(NamedTuple):
    hit: NDArray  # per column
    false: NDArray
    table: NDArray | None = None  # columns × classes, which refines those two
    turnout: Any = None  # columns × classes: how often the column's rule votes at all


@dataclass(frozen=True)
class Independent:
    pairs: Pairs
    group: NDArray  # per column, the group of its rule
    share: NDArray  # per column, its part of its group's voice
    guess: NDArray  # per column, the weight expected before any counts
    stated: NDArray  # per column, the precision that the user expects, or NaN

    def rates(self, counts: Counts) -> Rates:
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
        met = np.where(
            voter[:, None], (self.pairs.membership @ counts.table)[schema.rule], counts.rows
        )
        hit, false = np.where(
            voter, self._voter_rates(counts.right, own(met, schema.label)), (hit, false)
        )
        centre = as_table(hit - false, schema.label, k) + false[:, None]
        prior = np.where(voter[:, None], CONFUSION_VOTES * k, PRIOR_VOTES / centre)
        prior += CONFUSION_SHARE * met
        table = (counts.table + prior * centre) / (met + prior)
        coverage = self._coverage
        prior = TURNOUT_VOTES / (coverage * (1 - coverage))
        turnout = (np.minimum(met, counts.rows) + prior * coverage) / (counts.rows + prior)
        return Rates(hit, false, np.minimum(table, self._ceiling), turnout)

    def evidence(self, counts: Counts, trust: NDArray, heed: float) -> tuple[NDArray, NDArray]:
        """The weight of each vote and each class's score for silence, scaled by each column's
        `trust`. Voters' turnout is scaled by `heed` as well."""
        schema, (hit, false, table, turnout) = self.pairs.schema, self.rates(counts)
        voter, voice = self.pairs.is_voter[schema.rule], self.share * trust
        if table is None:
            silence = ~voter * (np.log1p(-hit) - np.log1p(-false))
            weights = voice * (np.log(hit / false) - silence)
            return weights, np.bincount(schema.label, voice * silence, len(counts.rows))
        silence = np.where(voter[:, None], heed * np.log1p(-turnout), np.log1p(-table))
        weights = np.log(table) - silence + heed * voter[:, None] * np.log(turnout)
        once = np.where(
            voter, 1 / np.bincount(schema.rule)[schema.rule], 1
        )  # a voter has one silence
        return voice[:, None] * weights, (voice * once) @ silence

    def misfit(self, counts: Counts) -> float:
        """How far the model is from the pairs' counts: 0 if it fits, about 1 if it says nothing."""
        pairs, tested = self.pairs, busiest_columns(self.pairs)
        hit, false, table, turnout = self.rates(counts)
        voter, balance = pairs.is_voter[pairs.schema.rule[tested]], counts.rows / counts.rows.sum()
        if table is None:
            rates = as_table((hit - false)[tested], pairs.schema.label[tested], len(balance))
            rates, turnout = rates + false[tested, None], self._coverage[tested]
        else:
            rates, turnout = table[tested], turnout[tested]
        turnout = np.where(voter[:, None], turnout, np.ones_like(rates))
        test = partial(misfit, pairs, tested, self.share[tested], self.group[tested], balance)
        overall = test(rates * turnout, np.ones_like(rates))
        # Voters who work in batches can pass that test with the batches for classes, but not this.
        return max(overall, test(rates, turnout)) if voter.any() else overall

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
        prior = np.where(stated, STATED_VOTES, PRIOR_VOTES)
        purity = (counts.right + prior * expected) / (cast + prior)
        coverage = np.maximum(cast, 0.01) / n_rows
        hit, false = purity * coverage / base, (1 - purity) * coverage / (1 - base)
        return np.clip(hit, TINY, self._ceiling), np.clip(false, TINY, self._ceiling)

    def _voter_rates(self, right: NDArray, met: NDArray) -> tuple[NDArray, NDArray]:
        """From each column's right votes, among the rows of its class that its voter `met`.

        Errors are drawn toward the voter's overall rate, and that toward all voters'.
        """
        schema, cast, k = self.pairs.schema, self.pairs.cast, len(self.pairs.schema.classes)
        voice = self.share * self.pairs.is_voter[schema.rule]
        total, stated = self.pairs.cast_by_rule[schema.rule], ~np.isnan(self.stated)
        expected = np.where(stated, self.stated, (voice @ right + 1) / (voice @ cast + 2))
        prior = np.where(stated, STATED_VOTES, PRIOR_VOTES)
        accuracy = (schema.by_rule(right)[schema.rule] + prior * expected) / (total + prior)
        imagined = prior * k * (1 - accuracy) / (k - 1)
        false = (cast - right + imagined) / (np.maximum(total - met, cast - right) + prior * k)
        unsaid = k - np.bincount(schema.rule)[schema.rule]
        errors = (
            schema.by_rule(false)[schema.rule] - false + unsaid * imagined / (total + prior * k)
        )
        return np.clip(1 - errors, 0.1 / k, self._ceiling), np.clip(false, TINY, self._ceiling)
