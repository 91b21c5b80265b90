"""What a fit used and found."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from weakly.base.metrics import weighted_rate
from weakly.base.storage import stored
from weakly.dataset.known_rows import KnownRows
from weakly.dataset.rows import RowCounts
from weakly.positives.propensity import Propensity
from weakly.positives.scores import from_rates, rate_intervals
from weakly.predictor.decision import Decision
from weakly.predictor.drift import Profile
from weakly.predictor.periods import Backtest
from weakly.predictor.predictor import Predictor
from weakly.predictor.teacher import Teacher


@stored("ClassShares", "value interval basis")
class ClassShares(NamedTuple):
    """Each class's share of the fitted table."""

    value: NDArray
    interval: NDArray  # classes × 2, at 95%
    basis: str  # "given", "labels", "known positives" or "guess"


@stored(
    "FitSummary",
    "counts n_sampled skipped label_model rules shares warnings known table_proba "
    "centroids profile pos_label prior prior_interval prior_kind sampling "
    "recall_weights estimates backtest propensity listing listing_doubt teacher",
)
@dataclass(frozen=True)
class FitSummary:
    counts: RowCounts
    n_sampled: int | None  # the rows of the sample, if the table was larger
    skipped: dict[str, str]  # the columns that are no features, with the reasons
    label_model: Any
    rules: list[dict[str, Any]] | None  # as `Votes.summary` gives them
    shares: ClassShares
    warnings: list[str]
    known: KnownRows
    table_proba: NDArray | None = None  # out of fold, of some random rows of the table
    centroids: NDArray | None = None  # classes × dimensions: the mean embedding, of unit length
    profile: Profile | None = None  # of the table's columns, to tell when another's have changed
    backtest: Backtest | None = None  # with a time column
    teacher: Teacher | None = None  # of a fast model

    # With known positives:
    pos_label: Any = None
    prior: float | None = None  # their class's share of the table
    prior_interval: tuple[float, float] | None = None
    prior_kind: str | None = None  # "estimate", "given", or "at most" if only the upper end is sure
    sampling: str | None = None
    recall_weights: NDArray | None = None  # each sampled known row's part in measuring recall
    estimates: dict[str, float] | None = None
    propensity: Propensity | None = None  # if listing depends on some columns
    listing: list[dict[str, Any]] | None = None  # then its chance in each of their segments
    listing_doubt: float = 0.0  # the variance that its doubt adds to a recall r, over r(1 − r)

    # For each row of a table that is its own sample. A model file never holds these.
    out_of_fold: NDArray | None = None  # rows × classes
    unlabeled_proba: NDArray | None = None
    ranking: NDArray | None = None

    def residuals(self, X: Any, proba: NDArray) -> NDArray:
        """For each row, what its probabilities leave unexplained of some features."""
        mixture = self.profile and self.profile.mixture
        return mixture.residuals(X, proba) if mixture else np.empty((len(proba), 0))

    @property
    def backtested(self) -> Self:
        """With the scores and share of the later periods, if any: what figures are taken from.

        The scores of random folds stay the ones to compare the saved model's own with.
        """
        if self.backtest is None:
            return self
        later = self.backtest.later
        return replace(
            self,
            known=replace(self.known, proba=self.backtest.known_proba),
            table_proba=later.table_proba,
            prior=later.prior,
            prior_interval=later.prior_interval,
            recall_weights=later.recall_weights,
        )


def describe(predictor: Predictor, summary: FitSummary) -> dict[str, Any]:
    classes, counts, shares = predictor.classes.tolist(), summary.counts, summary.shares
    positives, teacher = None, summary.teacher
    if summary.prior_interval is not None:
        positives = {
            "class": summary.pos_label,
            "prior": summary.prior,
            "prior_interval": list(summary.prior_interval),
            "prior_kind": summary.prior_kind,
            "sampling": summary.sampling,
            "listing": summary.listing,
            "estimates": summary.estimates,
            **estimate_intervals(predictor, summary),
        }
    return {
        "classes": classes,
        "rows": counts.in_table,
        "sample": summary.n_sampled,
        "covered": counts.covered,
        "labels": counts.labelled,
        "known_positives": counts.listed,
        "known_negatives": counts.negatives,
        "columns": predictor.encoder.treatments,
        "skipped": summary.skipped,
        "rules": _rules(summary),
        "class_balance": dict(zip(classes, shares.value.tolist(), strict=True)),
        "class_balance_interval": dict(zip(classes, shares.interval.tolist(), strict=True)),
        "class_balance_basis": shares.basis,
        "class_balance_is_given": shares.basis == "given",
        "decision_weights": dict(zip(classes, predictor.decision.weights.tolist(), strict=True)),
        "positives": positives,
        "time": by_period(predictor, summary),
        "teacher": teacher and teacher.describe(*classes_given(predictor, summary), classes),
        "warnings": summary.warnings,
    }


def classes_given(predictor: Predictor, summary: FitSummary) -> tuple[NDArray, NDArray]:
    """Random rows × classes: True where a fast model gives one, and where its teacher does."""
    assert summary.teacher is not None and summary.table_proba is not None
    ours = predictor.outcomes(summary.table_proba)[:, :-1]
    return ours, summary.teacher.predicted[:, None] == np.arange(ours.shape[1])


def by_period(predictor: Predictor, summary: FitSummary) -> dict[str, Any] | None:
    """Of the known positives' class, or else the rarer of two."""
    if summary.backtest is None:
        return None
    classes = predictor.classes.tolist()
    target = int(summary.shares.value.argmin()) if len(classes) == 2 else None
    if summary.pos_label is not None:
        target = classes.index(summary.pos_label)
    known, doubt = summary.known, summary.listing_doubt
    return summary.backtest.describe(predictor.decision, known, classes, target, doubt)


def _rules(summary: FitSummary) -> list[dict[str, Any]]:
    rules = summary.rules or []
    # Version 1 files hold only the label model's estimates.
    if not hasattr(summary.label_model, "precision_") or "estimated_precision" in rules[0]:
        return rules
    estimates = (
        None if math.isnan(each) else each for each in summary.label_model.precision_.tolist()
    )
    return [row | {"estimated_precision": each} for row, each in zip(rules, estimates, strict=True)]


def estimates_under(
    decision: Decision, summary: FitSummary, positive: int
) -> dict[str, float] | None:
    """The positive class's precision, recall and F1, if the summary holds what they need."""
    rates = _rates(decision, summary, positive)
    return rates and from_rates(rates.recall, rates.called, rates.prior)


def estimate_intervals(predictor: Predictor, summary: FitSummary) -> dict[str, Any]:
    """Of `summary.estimates`. They are None for a version 1 file, which holds too little."""
    positive = predictor.classes.tolist().index(summary.pos_label)
    if (rates := _rates(predictor.decision, summary, positive)) is None:
        return dict.fromkeys(["precision_interval", "recall_interval", "f1_interval"])
    return rate_intervals(*rates, summary.backtested.prior_interval or (0, 1))


class _Rates(NamedTuple):
    recall: float
    n_known: float  # uneven weights count for fewer (Kish)
    called: float  # the share of the table that is predicted positive
    n_rows: int
    prior: float


def _rates(decision: Decision, summary: FitSummary, positive: int) -> _Rates | None:
    summary = summary.backtested
    weights, prior = summary.recall_weights, summary.prior
    if weights is None or summary.table_proba is None or not prior:
        return None
    known, table = (
        (decision(proba) == positive) & decision.decided(proba)
        for proba in (summary.known.proba[: len(weights)], summary.table_proba)
    )
    recall, n_known = weighted_rate(known, weights, summary.listing_doubt)
    return _Rates(recall, n_known, table.mean(), len(table), prior)
