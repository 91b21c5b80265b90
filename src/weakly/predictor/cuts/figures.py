"""The precision and recall to expect of a cut, and the hits to expect of a list."""

from dataclasses import replace
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from weakly.base.names import UNKNOWN
from weakly.predictor.cuts.precision import (
    Curve,
    curve_from_positives,
    precision_curve,
    precision_curves,
)
from weakly.predictor.cuts.scores import HeldOutScores
from weakly.predictor.decision import Choice, Decision, NewShare
from weakly.predictor.predictor import Predictor
from weakly.predictor.prior_shift import Shares, log_odds
from weakly.predictor.summary import FitSummary

# A list of a table's top rows. docs/decisions.md explains the keys.
Hits = TypedDict(
    "Hits",
    {
        "class": Any,
        "rows": int,
        "lowest": float | None,
        "hits": float,
        "hits_interval": list[float],
        "basis": str,
        "labels": int,
        "at_most": bool,
        "new_table": NewShare | None,
    },
)


class Estimate(NamedTuple):
    basis: str
    random: NDArray  # the probabilities of the rows that the curve is about
    curve: Curve | None  # None if there are no such rows
    is_bound: bool = False
    ends: tuple[Curve, ...] = ()  # the curve at either end of the interval of the class's share
    is_shifted: bool = False  # whether it was carried over to other shares

    def of_list(self, scores: HeldOutScores, target: int) -> "Estimate":
        if self.curve is None:
            return self
        given = np.full(len(scores.random), UNKNOWN) if scores.skipped is None else scores.skipped
        skipped, is_hit = scores.random[given != UNKNOWN, target], given[given != UNKNOWN] == target
        curves = self.curve, *(self.ends or [self.curve] * 2)
        curve, *ends = (each.of_list(len(given), skipped, is_hit, scores.drawn) for each in curves)
        return self._replace(curve=curve, ends=tuple(ends))


def estimate_precision(
    summary: FitSummary, decision: Decision, target: int | None, name: Any, scores: HeldOutScores
) -> Estimate:
    """By the target's probability or, with no target, by the confidence in any class."""
    summary, (random, labelled, truth) = summary.backtested, scores[:3]
    shift = None if scores.is_audited else scores.shares
    shares = shift or Shares(summary.shares.value, summary.shares.interval)
    weights, table = summary.recall_weights, summary.table_proba if shift is None else random
    is_listed = target is not None and name == summary.pos_label and not len(truth)
    if is_listed and summary.prior and weights is not None and table is not None:
        known = summary.known.proba[: len(weights), target]
        priors = summary.prior, *(summary.prior_interval or [summary.prior] * 2)
        if shift is not None:
            priors = shift.value[target], *shift.interval[target]
        curve, *ends = (curve_from_positives(table[:, target], known, weights, p) for p in priors)
        is_bound = summary.prior_kind == "at most"
        return Estimate("known positives", table, curve, is_bound, tuple(ends), shift is not None)
    basis = "labels" if len(truth) else "probabilities"
    if not len(random):
        return Estimate(basis, random, None)
    codes, said = (
        decision(each) if target is None else np.full(len(each), target)
        for each in (random, labelled)
    )
    ranked = _of_class(random, codes), _of_class(labelled, said), said == truth
    if len(truth) and shift is None:  # the labels' errors hold the doubt in the shares
        return Estimate(basis, random, precision_curve(*ranked))
    before = summary.shares.value
    if len(truth) and summary.backtest is not None:  # the later periods had shares of their own
        before = (np.bincount(truth, minlength=len(before)) + before) / (len(truth) + 1)
    if shares.is_guess:  # the probabilities may hold as they are, so no rise is counted on
        has_fallen = target is not None and shares.value[target] < before[target]
        shares = shares.reaching(before)._replace(value=shares.value if has_fallen else before)
    curve, *ends = precision_curves(*ranked, _offsets(random, codes, before, shares))
    return Estimate(basis, random, curve, False, tuple(ends), shift is not None)


def _of_class(values: NDArray, codes: NDArray) -> NDArray:
    return values[np.arange(len(codes)), codes]


def _offsets(proba: NDArray, codes: NDArray, fitted: NDArray, shares: Shares) -> list[NDArray]:
    """What `shares`, and either end of their interval, add to the log odds of each row's class."""
    ratios, others = shares.value.clip(1e-9) / fitted.clip(1e-9), proba.astype(float).clip(1e-12)
    others[np.arange(len(codes)), codes] = 0
    offset = np.log(ratios[codes] * others.sum(axis=1) / (others @ ratios))
    moves = log_odds(shares.interval).T - log_odds(shares.value)
    return [offset, *(offset + each[codes] for each in moves)]


def blank_choice(
    rule: str,
    decision: Decision,
    target: int | None,
    name: Any,
    estimate: Estimate,
    scores: HeldOutScores,
) -> Choice:
    """The record of a decision, with no figures yet."""
    new_table = None
    if (shares := scores.shares) is not None:
        new_table = NewShare(
            prior=None if target is None else float(shares.value[target]),
            prior_interval=None if target is None else shares.interval[target].tolist(),
            is_guess=shares.is_guess,
        )
    return {
        "rule": rule,
        "class": name,
        "threshold": None if target is None else decision.threshold_for(target),
        "min_confidence": decision.min_confidence,
        "basis": estimate.basis,
        "labels": len(scores.truth),
        "at_most": estimate.is_bound,
        "decided": None,
        "share": None,
        "precision": None,
        "precision_interval": None,
        "recall": None,
        "new_table": new_table,
    }


def add_figures(choice: Choice, estimate: Estimate, decision: Decision, target: int | None) -> None:
    """The share of rows that get the target, or any class, and how many of them are right."""
    if (curve := estimate.curve) is None:
        return
    is_taken = decision.decided(estimate.random)
    choice["decided"] = float(is_taken.mean())
    if target is not None:
        is_taken &= decision(estimate.random) == target
    choice["share"] = float(is_taken.mean())
    if not is_taken.any():
        return
    _add_precision(choice, estimate, int(np.abs(curve.shares - is_taken.mean()).argmin()))


def _add_precision(choice: Choice, estimate: Estimate, at: int) -> None:
    curve = estimate.curve
    assert curve is not None
    choice["precision"] = float(curve.precision[at])
    choice["recall"] = None if choice["class"] is None else float(curve.recall[at])
    if estimate.basis != "probabilities":
        choice["precision_interval"] = curve.interval(at, estimate.ends)


def figures_of_list(
    predictor: Predictor,
    summary: FitSummary,
    scores: HeldOutScores,
    target: int,
    listed: NDArray,
    n_rows: int,
) -> tuple[Choice | None, Hits]:
    """The model's record, if any, and the hits of the top of `n_rows`, with scores `listed`."""
    decision, name, n = predictor.decision, predictor.classes.tolist()[target], len(listed)
    share, interval = n / max(n_rows, 1), [0.0, 1.0]

    def at_end(summary: FitSummary) -> tuple[Estimate, int | None]:
        """With the cut at which the list ends, if it has one."""
        estimate = estimate_precision(summary, decision, target, name, scores).of_list(
            scores, target
        )
        if (whole := estimate.curve) is None or not n or not whole.shares.any():
            return estimate, None
        at = int(np.argmax((whole.shares > 0) & (whole.thresholds <= listed.min())))
        curve, *ends = (each.splitting(at, share, n) for each in (whole, *estimate.ends))
        return estimate._replace(curve=curve, ends=tuple(ends)), at

    estimate, at = at_end(summary)
    choice = blank_choice("fit", decision, target, name, estimate, scores)
    choice["share"] = share
    if estimate.curve is not None and at is not None:
        _add_precision(choice, estimate, at)
        interval = estimate.curve.interval(at, estimate.ends)
    if estimate.basis == "known positives":
        # A short list holds few of them. So they give the interval, and the scores the estimate.
        by_scores, at = at_end(replace(summary, recall_weights=None))
        if by_scores.curve is not None and at is not None:
            _add_precision(choice, by_scores, at)
            choice["precision"] = float(by_scores.curve.precision[at].clip(*interval))
    hits: Hits = {
        "class": name,
        "rows": n,
        "lowest": float(listed.min()) if n else None,
        "hits": n * (choice["precision"] or 0.0),
        "hits_interval": [n * each for each in interval],
        "basis": estimate.basis,
        "labels": choice["labels"],
        "at_most": estimate.is_bound,
        "new_table": choice["new_table"],
    }
    if (saved := decision.choice) is None:
        return None, hits
    choice["rule"], choice["decided"] = saved["rule"], saved["decided"]
    choice["threshold"] = saved["threshold"] if saved["class"] == name else None
    return choice, hits
