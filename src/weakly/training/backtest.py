"""A rolling-origin backtest: each period is scored by a fit on the rows before it.

The figures of a fit then come from those scores, in place of the random folds'. The model itself
is not touched.
"""

import warnings
from collections.abc import Callable
from contextvars import Context
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, first_line
from weakly.compute import progress
from weakly.compute.blocks import Blocks
from weakly.dataset.periods import Periods
from weakly.dataset.rows import Design, census
from weakly.dataset.sample import Sample, Target, make_sample
from weakly.positives.posterior import Z
from weakly.predictor.periods import Backtest, Period
from weakly.predictor.predictor import Predictor
from weakly.predictor.summary import FitSummary, estimates_under
from weakly.settings import Settings
from weakly.training.diagnostics import checks, estimates
from weakly.training.prepare import Prepared

Learn = Callable[[Prepared, Target, Settings], tuple[Predictor, FitSummary, Any]]
MOST_PURGED = 0.2  # of the earlier rows, for sharing a group with a row that is scored


def with_backtest(
    predictor: Predictor,
    summary: FitSummary,
    prepared: Prepared,
    target: Target,
    periods: Periods,
    settings: Settings,
    learn: Learn,
) -> FitSummary:
    """The summary, with its figures from later rows than those learnt from."""
    progress.begin("Scoring later periods")
    sample = make_sample(target, prepared.features.encoded, prepared.design, settings.random_state)
    rows, known = sample.rows, sample.rows.is_known
    periods, proba = _Fits(prepared, sample, periods, settings, learn).forward()
    # Each fit has its own cut. This puts them all at the saved model's.
    proba /= predictor.decision.weights.clip(1e-12)
    proba /= proba.sum(axis=1, keepdims=True)
    if rows.listed.any():
        checks.check_list_times(sample, periods.column)

    keep = _Keeper(summary, sample, prepared.design, periods, proba)
    is_scored = ~np.isnan(proba[:, 0])
    is_checked = is_scored & periods.is_reached
    later = keep(is_checked if is_checked.any() else is_scored)
    assert summary.table_proba is not None
    folds = keep(np.ones(len(proba), bool), is_scored=False)._replace(
        table_proba=summary.table_proba,
        recall_weights=keep.recall_weights[known],
        label_weights=keep.label_weights[known],
        prior=None if summary.recall_weights is None else summary.prior,
        prior_interval=summary.prior_interval,
    )
    each = [keep(mask, is_scored=at > 0) for at, mask in enumerate(periods.masks())]

    forward = np.full_like(summary.known.proba, np.nan)
    forward[: known.sum()] = proba[known]
    summary = replace(summary, backtest=Backtest(periods.column, each, later, folds, forward))
    if (positive := target.positive) is None:
        return summary
    return replace(summary, estimates=estimates_under(predictor.decision, summary, positive))


@dataclass(frozen=True)
class _Fits:
    prepared: Prepared
    sample: Sample
    periods: Periods
    settings: Settings
    learn: Learn

    def forward(self) -> tuple[Periods, NDArray]:
        """Each row's probabilities times its fit's decision weights, or NaN if it has no fit.

        A period whose earlier rows are too few to learn from joins the one before it.
        """
        periods, why = self.periods, ""
        proba = np.full((len(periods.time), len(self.sample.target.classes)), np.nan)
        at = 1
        while at <= len(periods.edges):
            here = periods.masks()[at]
            try:
                self._score(periods.time < periods.edges[at - 1], here, proba)
                at += 1
            except ValueError as error:  # ours, or that of a user's own model
                proba[here], why = np.nan, first_line(error)
                periods, at = periods.without_edge(at - 1), max(at - 1, 1)
        if not len(periods.edges):
            raise WeaklyError(
                f"By {periods.column!r}, no earlier rows are enough to learn from, so no later "
                f"ones can be scored. Fit without the time. The last try said: {why}"
            )
        return periods, proba

    def _score(self, earlier: NDArray, here: NDArray, proba: NDArray) -> None:
        """No fit sees the group of a row that it scores. If many recur, each half has its fit."""
        group = self.sample.rows.group
        group = np.zeros(len(here), np.uint64) if group is None else group

        def purged(scored: NDArray) -> NDArray:
            return earlier & (group != 0) & np.isin(group, group[scored])

        is_odd = self.sample.group % 2 == 1
        is_split = purged(here).sum() > MOST_PURGED * earlier.sum()
        for scored in filter(np.any, [here & is_odd, here & ~is_odd] if is_split else [here]):
            part = self._part(earlier & ~purged(scored))
            with warnings.catch_warnings(action="ignore"):
                # A context of its own has no one collecting warnings, or watching progress.
                predictor = Context().run(self.learn, *part, self.settings)[0]
            X = self.sample.encoded.X[scored]
            proba[scored] = predictor.probabilities(X) * predictor.decision.weights

    def _part(self, mask: NDArray) -> tuple[Prepared, Target]:
        """Some rows of the sample, as if they were a whole table."""
        (features, design), target = self.prepared, self.sample.target
        rows, weight, prior = self.sample.rows.take(mask), design.weight[mask], target.prior
        if not weight.any():
            raise WeaklyError(
                "No earlier row of the table is left, once the later rows' groups are out."
            )
        if prior is not None and target.balance is None and rows.listed.any():
            among = self.sample.weight * self.periods.is_reached
            ratio = _ratio(self.sample.rows.listed * self.sample.rows.own_weight, among, mask)
            prior = min(prior * (ratio or 1), max(prior, 0.99))
        encoded = features.encoded.take(mask)
        design = Design(weight / weight[~rows.external].mean(), design.uniform[mask])
        return Prepared(features._replace(frame=rows.features, encoded=encoded), design), replace(
            target, blocks=Blocks.of(rows), counts=census(rows), sampled=rows, prior=prior
        )


def _ratio(found: NDArray, among: NDArray, mask: NDArray) -> float:
    """How many times as common `found` is in `mask` as in all rows. Both are weights."""
    if not (found[mask].any() and among[mask].any()):
        return 0.0
    return float(found[mask].sum() / among[mask].sum() * among.sum() / found.sum())


class _Keeper:
    """Makes the record of any of the sample's rows."""

    def __init__(
        self, summary: FitSummary, sample: Sample, design: Design, periods: Periods, proba: NDArray
    ) -> None:
        self.summary, self.sample, self.periods, self.proba = summary, sample, periods, proba
        self.n_rows = design.weight * summary.counts.in_table / design.weight.sum()
        self.label_weights = (sample.weight * checks.random_labels(sample)).astype(np.float32)
        self.recall_weights = np.zeros(len(proba), np.float32)
        if summary.recall_weights is not None:
            self.recall_weights[sample.rows.is_known] = summary.recall_weights

    def __call__(self, mask: NDArray, is_scored: bool = True) -> Period:
        sample, known, scored = self.sample, self.sample.rows.is_known, mask & is_scored
        return Period(
            *self.periods.span(mask),
            round(self.n_rows[mask].sum()),
            int(known[mask].sum()),
            estimates.table_proba(self.proba, replace(sample, uniform=sample.uniform & scored)),
            (self.recall_weights * scored)[known],
            (self.label_weights * scored)[known],
            *self._share(scored),
        )

    def _share(self, mask: NDArray) -> tuple[Any, Any]:
        """Of positives, and its interval: the table's, scaled by how common the known ones are.

        So a list is taken to be equally complete at all times that it reaches.
        """
        prior, ends = self.summary.prior, self.summary.prior_interval
        found = self.recall_weights * self.sample.rows.listed
        among = self.sample.weight * self.periods.is_reached
        if not found.any():  # the figures follow the labels
            found, among = self.label_weights * (self.recall_weights > 0), self.label_weights
        if not (prior and ends and (ratio := _ratio(found, among, mask))):
            return None, None
        n_here, n_all = np.count_nonzero(found[mask]), np.count_nonzero(found)
        luck = Z * (1 / n_here - 1 / n_all) ** 0.5
        reach = np.hypot(np.log(np.clip(ends, 1e-9, 1) / prior), luck) * [-1, 1]
        value, low, high = (prior * ratio * np.exp([0, *reach])).clip(max=1).tolist()
        return value, (low, high)
