"""How good a model is by known positives, with no negatives."""

from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from weakly.advice.data import EvaluationData
from weakly.advice.model import FittedModel
from weakly.base import metrics
from weakly.base.wording import LATER
from weakly.positives.scores import from_rates, rate_intervals
from weakly.predictor.prior_shift import PriorShift
from weakly.predictor.summary import estimate_intervals


class NewTable(TypedDict):
    predicted: float  # the share of its rows that are called positive
    prior: float | None  # its share of positives, if nothing else differs from the fitted table
    prior_interval: list[float]


Estimates = TypedDict(
    "Estimates",
    {
        "class": Any,
        "source": str,
        "known": int,
        "left_out": int,
        "prior": float,  # this, `precision` and `f1` are of the fitted table
        "prior_interval": list[float] | None,
        "prior_kind": str,
        "share_interval": list[float],  # of `prior`, whatever the model was fitted on
        "share_basis": str,
        "recall": float,
        "recall_interval": list[float] | None,
        "precision": float | None,
        "precision_interval": list[float] | None,
        "f1": float | None,
        "f1_interval": list[float] | None,
        "auc": float | None,
        "listed_by": list[str],  # the columns whose bias the figures allow for
        "new_table": NewTable | None,
    },
)


def estimates(data: EvaluationData) -> Estimates | None:
    """By the positives that were not fitted, or else as the fit found out of fold."""
    summary = data.summary
    if data.positive is not None:
        proba, weight = data.held_out_positives(data.positive)
        if len(proba):
            return _held_out(data, proba, weight, data.positive)
    if summary.estimates is None or summary.prior is None:
        return None
    positive = data.classes.index(summary.pos_label)
    rates = summary.estimates | estimate_intervals(data.predictor, summary)
    if summary.backtest is not None:
        n_scored = int(np.count_nonzero(summary.backtest.later.recall_weights))
        return _record(data, positive, LATER, n_scored, rates)
    return _record(data, positive, "out of fold", summary.counts.listed, rates)


def _held_out(data: EvaluationData, proba: NDArray, weight: NDArray, positive: int) -> Estimates:
    sample, found = data.sample, data.predictor.decision(proba) == positive
    recall, n_known = metrics.weighted_rate(found, weight, data.summary.listing_doubt)
    result = _record(data, positive, "held out", len(proba), {"recall": recall})
    is_new = result["new_table"] is not None
    called = _called_in_fit(data, positive) if is_new else _called(data, sample.proba, positive)
    if called is not None:
        prior = max(result["prior"], 1e-9)
        rates = from_rates(recall, called, prior)
        result["precision"], result["f1"] = rates["precision"], rates["f1"]
        n_rows = _rows_kept(data) if is_new else len(sample.proba)
        ends = rate_intervals(recall, n_known, called, n_rows, prior, result["share_interval"])
        result["precision_interval"] = ends["precision_interval"]
        result["f1_interval"] = ends["f1_interval"]
    scores = np.append(proba[:, positive], sample.proba[~sample.rows.listed, positive])
    result["auc"] = metrics.auc(scores, np.arange(len(scores)) < len(proba))
    result["recall_interval"] = metrics.exact_interval(recall * n_known, n_known)
    result["left_out"] -= len(proba)
    return result


def _record(
    data: EvaluationData, positive: int, source: str, n_known: int, rates: dict[str, Any]
) -> Estimates:
    prior, ends = fitted_share(data, positive), data.summary.prior_interval
    return {
        "class": data.classes[positive],
        "source": source,
        "known": n_known,
        "left_out": data.n_positives,
        "prior": prior,
        "prior_interval": list(ends) if ends and _is_fitted_positive(data, positive) else None,
        "prior_kind": share_kind(data, positive),
        "share_interval": fitted_interval(data, positive),
        "share_basis": data.summary.shares.basis,
        "recall": rates["recall"],
        "recall_interval": rates.get("recall_interval"),
        "precision": rates.get("precision"),
        "precision_interval": rates.get("precision_interval"),
        "f1": rates.get("f1"),
        "f1_interval": rates.get("f1_interval"),
        "auc": None,
        "listed_by": propensity.columns if (propensity := data.summary.propensity) else [],
        "new_table": _new_table(data, positive),
    }


def _is_fitted_positive(data: EvaluationData | FittedModel, code: int) -> bool:
    return data.summary.prior is not None and data.classes[code] == data.summary.pos_label


def fitted_share(data: EvaluationData, code: int) -> float:
    """A class's share of the fitted table."""
    prior, is_positive = data.summary.prior, _is_fitted_positive(data, code)
    if prior is not None and (is_positive or len(data.classes) == 2):
        return prior if is_positive else 1 - prior
    return float(data.summary.shares.value[code])


def fitted_interval(data: EvaluationData, code: int) -> list[float]:
    """Of `fitted_share`, at 95%."""
    ends, is_positive = data.summary.prior_interval, _is_fitted_positive(data, code)
    if ends is not None and (is_positive or len(data.classes) == 2):
        return list(ends) if is_positive else [1 - ends[1], 1 - ends[0]]
    return data.summary.shares.interval[code].tolist()


def share_kind(data: EvaluationData | FittedModel, code: int) -> str:
    """What `fitted_share` is: "given", an "estimate", or one bounded on one side alone.

    The last is "at most" if only its interval's upper end is sure, and else "at least".
    """
    kind = data.summary.prior_kind or "at most"  # version 1 files don't say
    if _is_fitted_positive(data, code):
        return kind
    if data.summary.prior is not None and len(data.classes) == 2:
        return "at least" if kind == "at most" else kind
    return "given" if data.summary.shares.basis == "given" else "estimate"


def _called(data: EvaluationData, proba: NDArray, positive: int) -> float:
    return float(np.mean(data.predictor.decision(proba) == positive))


def _called_in_fit(data: EvaluationData, positive: int) -> float | None:
    """The share of the fitted table that is predicted positive, out of fold."""
    summary = data.summary
    if summary.table_proba is not None and len(summary.table_proba):
        return _called(data, summary.table_proba, positive)
    if summary.estimates and summary.estimates["precision"] and _is_fitted_positive(data, positive):
        rates = summary.estimates
        return fitted_share(data, positive) * rates["recall"] / rates["precision"]
    return None


def _rows_kept(data: EvaluationData) -> int:
    """Those behind `_called_in_fit`."""
    kept = data.summary.table_proba
    return data.summary.counts.in_table if kept is None or not len(kept) else len(kept)


def _new_table(data: EvaluationData, positive: int) -> NewTable | None:
    called, summary = _called(data, data.sample.proba, positive), data.summary
    if _is_fitted_table(data, called, _called_in_fit(data, positive)):
        return None
    proba = summary.known.out_of_fold(data.sample.entry, data.sample.proba)
    residuals = summary.residuals(data.sample.X, data.sample.proba)
    shares = PriorShift.of(data.predictor, summary).shares(proba, residuals, data.table.height)
    # A mere bound on the fitted share gives only a bound on this one.
    is_bound = share_kind(data, positive) in ("at most", "at least")
    return NewTable(
        predicted=called,
        prior=None if is_bound else float(shares.value[positive]),
        prior_interval=shares.interval[positive].tolist(),
    )


def _is_fitted_table(data: EvaluationData, called: float, before: float | None) -> bool:
    """By its height, and its known rows or else the share that is predicted positive."""
    known, sample = data.summary.known, data.sample
    if data.table.height != data.summary.counts.in_table:
        return False
    if (expected := np.isin(sample.rows.place, known.places)).any():
        return bool(sample.fitted[expected].all())
    n_rows = min(len(sample.proba), 2000)  # the fit keeps the probabilities of no more
    return before is None or abs(called - before) <= 3 * (before * (1 - before) / n_rows) ** 0.5
