"""For a biased list: learn on what its chance depends, and weigh its rows to stand for all."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit

from weakly.base import constants
from weakly.base.errors import WeaklyError, quoted
from weakly.base.metrics import effective_rows
from weakly.base.names import UNKNOWN
from weakly.dataset.sample import Sample
from weakly.features.segments import Segments
from weakly.positives.posterior import ScoredList, Share, hidden_share
from weakly.positives.propensity import Observed, Propensity, fit_propensity, summed

MOST_KNOWN, MOST_UNLABELED = 5_000, 15_000  # rows on which the chances are fitted
MISSED = 10  # a segment is large if its size promises so many known positives


@dataclass(frozen=True)
class SegmentShift:
    """What a row's segments add to its log odds of being positive."""

    propensity: Propensity
    offsets: NDArray
    usual: float  # what the listed rows would add to every row's, were the list random

    def __call__(self, frame: pl.DataFrame) -> NDArray:
        offset = summed(self.offsets, self.propensity.places(frame))
        return offset - np.log(self.propensity.unlisted(frame)) - self.usual


@dataclass(frozen=True)
class Listing:
    """A propensity on the sample. Its rates lack a common factor, until `at_share` sets it."""

    sample: Sample
    known: NDArray  # a mask of the known positives
    propensity: Propensity
    places: NDArray  # of the sample's rows, among the segments
    is_empty: NDArray  # True on the large segments with no known positive
    offsets: NDArray  # what each segment adds to the score
    draws: NDArray  # of the log rates, from their posterior
    scale: float = 1.0  # the share of positives in the table, over that in the rows `in_reach`

    @classmethod
    def blank(cls, sample: Sample) -> Self:
        """With one rate for all segments, but for those that are never listed."""
        rows, known = sample.rows, sample.rows.listed & (sample.list_label > 0)
        others = sample.uniform & ~known
        halves = known / known.sum() + others / others.sum()
        segments = [Segments.fit(rows.features[name], halves) for name in sample.target.listed_by]
        in_table = float(np.average(~rows.external[known], weights=rows.own_weight[known]))
        zeros = np.zeros(sum(map(len, segments)))
        places = Propensity(segments, zeros).places(rows.features)
        found, size = (np.bincount(places[m].ravel(), None, len(zeros)) for m in (known, others))
        is_empty = (found == 0) & (size / others.sum() * known.sum() >= MISSED)
        # Where a number is a feature, such a range more likely holds no positives.
        measures = [
            s.kind == "number" and s.column in sample.encoded.encoder.kinds for s in segments
        ]
        is_missed = is_empty & ~np.repeat(measures, [len(each) for each in segments])
        propensity = Propensity(segments, np.where(is_missed, -np.inf, 0), in_table)
        blank = cls(sample, known, propensity, places, is_empty, zeros, zeros[None])
        if len(np.unique(sample.fold[others & blank.in_reach])) < sample.n_folds:
            raise WeaklyError(
                f"The values of {quoted(propensity.columns)} set the known positives apart from "
                "all other rows, so none is left to compare them with. Leave such a column out."
            )
        return blank

    @property
    def rates(self) -> NDArray:
        return np.exp(summed(self.propensity.log_rates, self.places))

    @property
    def in_reach(self) -> NDArray:
        """A mask of the rows that could have been listed."""
        return self.rates > 0

    def fitted(self, scores: NDArray) -> Self:
        """`scores` rank the rows out of fold."""
        sample, known, own = self.sample, self.known, self.sample.rows.own_weight
        unlabeled = sample.uniform & ~known & (sample.weight > 0) & self.in_reach
        weight, order = np.zeros(len(known)), np.argsort(sample.group, kind="stable")
        for kind, most in (known, MOST_KNOWN), (unlabeled, MOST_UNLABELED):
            taken = order[kind[order]][:most]
            weight[taken] = own[taken] / own[taken].mean()
        is_labelled = (sample.labels != UNKNOWN) & ~known
        truth = is_labelled * np.where(sample.labels == sample.list_class, 1, -1)
        truth = truth + self._surest(scores, known & (weight > 0))
        used = order[((weight > 0) | is_labelled)[order]]
        seen = Observed(*(each[used] for each in (self.places, scores, known, weight, truth)))
        log_rates, draws, offsets = fit_propensity(self.propensity.segments, seen)
        log_rates[np.isinf(self.propensity.log_rates)] = -np.inf
        propensity = replace(self.propensity, log_rates=log_rates)
        return replace(self, propensity=propensity, offsets=offsets, draws=draws)._scaled(scores)

    def _surest(self, scores: NDArray, known: NDArray) -> NDArray:
        """Parts of a positive label, on the top quarter of each segment's known positives.

        Unlabeled rows that score so high are likely positive. Without that prior, a score that has
        learnt the bias would explain the list with no bias at all.
        """
        weights = np.zeros(len(known))
        for each in np.unique(self.places[known]):
            its = np.flatnonzero(known & (self.places == each).any(axis=1))
            top = its[np.argsort(-scores[its], kind="stable")[: max(1, len(its) // 4)]]
            weights[top] += 1 / len(top)
        scored = self.scored(scores)
        apart = scored.separation(hidden_share(scored.scores, scored.known, scored.weight)[0])
        return constants.PURE_LABELS * apart**constants.PURE_POWER * (weights / weights.sum())

    @property
    def known_draws(self) -> NDArray:
        """Draws × known positives: their log rates."""
        return summed(self.draws, self.places[self.known])

    def weights(self) -> NDArray:
        """These make the known positives look like the hidden ones. Other rows get 1."""
        known, weights = self.known, np.ones(len(self.known))
        weights[known] = 1 / self.rates[known]
        weights[known] /= np.average(weights[known], weights=self.sample.rows.own_weight[known])
        return weights

    def training_weights(self) -> NDArray:
        """As `weights`, but unlabeled rows count less where hardly any positive gets listed.

        A model would else learn that such rows are negative. Uneven weights count for fewer (Kish).
        """
        known, rates = self.known, self.rates
        overlap = np.minimum(rates / (constants.THIN_RATE * np.median(rates[known])), 1)
        weights = self.weights() * overlap
        weights[known] *= effective_rows(weights[known]) / weights[known].sum()
        return np.where(self.sample.list_label < 0, 1, weights)

    def scored(self, scores: NDArray) -> ScoredList:
        """The rows in reach, as if their list were random."""
        sample, scores = self.sample, scores + summed(self.offsets, self.places)
        weight = sample.rows.own_weight * self.weights()
        used = self.known | (sample.uniform & (weight > 0) & self.in_reach)
        listed = sample.mean(self.known) / sample.mean(self.in_reach)
        weight = weight[used] / weight[used].mean()
        return ScoredList(scores[used], self.known[used], weight, listed, sample.group[used])

    def _scaled(self, scores: NDArray) -> Self:
        """Rows out of reach are taken to be positive as often as others with their score."""
        if self.in_reach.all():
            return self
        scored = self.scored(scores)
        share = scored.share(True).value
        slope, intercept = scored.curve(share)
        scores = scores + summed(self.offsets, self.places)
        chance = expit(slope * scores + intercept - scored.listed_logit(share))
        return replace(self, scale=self.sample.mean(np.where(self.in_reach, 1, chance / share)))

    def widened(self, share: Share) -> Share:
        """Of the whole table, from that of the rows in reach. The doubt in the rates is added."""
        share = Share(*(min(self.scale * each, 1.0) for each in share))
        listed, value = self.sample.mean(self.known), share.value
        hidden = np.exp(-self.known_draws).sum(axis=1)
        reach = (value - listed) * (np.quantile(hidden, (0.025, 0.975)) / np.median(hidden) - 1)
        low, high = np.hypot([value - share.low, share.high - value], reach).tolist()
        return Share(value, max(value - low, listed), min(value + high, 1.0))

    def at_share(self, share: float) -> Propensity:
        """With the rates at which the known positives stand for this share of the table."""
        known, sample = self.known, self.sample
        in_reach = share / self.scale * sample.mean(self.in_reach)
        hidden = max(in_reach - sample.mean(known), 0.5 / len(known))
        weight = np.where(sample.rows.external, sample.rows.own_weight, sample.weight)[known]
        implied = weight @ (1 / self.rates[known]) / sample.weight.sum()
        return self.propensity.times(implied / hidden)
