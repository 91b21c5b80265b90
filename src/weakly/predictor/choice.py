"""Choosing how a model decides: by a precision, by costs, by a threshold or by confidence."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, quoted, warn
from weakly.base.names import UNKNOWN, class_code
from weakly.base.wording import about, percent
from weakly.positives.posterior import Z
from weakly.predictor.decision import Choice, Decision, NewShare
from weakly.predictor.precision import (
    Curve,
    curve_from_positives,
    precision_curve,
    precision_curves,
)
from weakly.predictor.predictor import Predictor
from weakly.predictor.prior_shift import ASSUMPTION, BELIED, Shares, log_odds
from weakly.predictor.scores import HeldOutScores
from weakly.predictor.summary import FitSummary, estimates_under

MARGIN = 0.75  # standard errors above the wanted precision, since falling short is the worse miss
_SHORTFALL = 0.05  # of a saved cut's precision on a later table, that is worth a warning
_LEAST_RECALL = 0.05  # a cut that finds less is too far out to be judged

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


@dataclass(frozen=True)
class DecisionOptions:
    """The arguments of `WeakClassifier.with_decision`."""

    min_precision: float | None = None
    threshold: float | None = None
    false_positive_cost: float | None = None
    false_negative_cost: float | None = None
    min_confidence: float | None = None
    pos_label: Any = None

    def __post_init__(self) -> None:
        for name in ("min_precision", "threshold", "min_confidence"):
            share = getattr(self, name)
            if share is not None and not (isinstance(share, Real) and 0 <= float(share) <= 1):
                raise WeaklyError(
                    f"{_named(name)} must be from 0 to 1, such as 0.8, not {share!r}."
                )
        for name in ("false_positive_cost", "false_negative_cost"):
            cost = getattr(self, name)
            if cost is not None and not (isinstance(cost, Real) and 0 < float(cost) < np.inf):
                raise WeaklyError(f"{_named(name)} must be a number above 0, not {cost!r}.")
        if sum(each is not None for each in (self.min_precision, self.threshold, self.by_cost)) > 1:
            raise WeaklyError(
                "A least precision, a threshold and costs each set the cut: give one."
            )

    @property
    def by_cost(self) -> float | None:
        """The probability p at which both answers cost the same: (1 − p) · FP = p · FN."""
        if self.false_positive_cost is None and self.false_negative_cost is None:
            return None
        alarm, miss = self.false_positive_cost or 1, self.false_negative_cost or 1
        return alarm / (alarm + miss)


def _named(argument: str) -> str:
    return f"{argument} (--{argument.replace('_', '-')})"


def deciding_by(
    decision: Decision, predictor: Predictor, summary: FitSummary
) -> tuple[Predictor, FitSummary]:
    """A model with another decision, and with estimates that are true of that one."""
    estimates = None
    if summary.estimates is not None:
        positive = predictor.classes.tolist().index(summary.pos_label)
        estimates = estimates_under(decision, summary, positive)
    return replace(predictor, decision=decision), replace(summary, estimates=estimates)


def choose(
    predictor: Predictor, summary: FitSummary, options: DecisionOptions, scores: HeldOutScores
) -> Decision:
    """The model's decision, changed as asked, with a record of what it should give.

    A least precision is met on the rows that `scores` does not skip. The record is of all rows, as
    it is saved with the model.
    """
    target = target_class(predictor, summary, options.pos_label)
    name = None if target is None else predictor.classes.tolist()[target]
    decision, earlier = predictor.decision, predictor.decision.choice
    rule = earlier["rule"] if earlier and earlier["class"] == name else "fit"
    if options.min_confidence is not None:
        decision = replace(decision, min_confidence=float(options.min_confidence))
    threshold = options.by_cost if options.threshold is None else options.threshold
    if threshold is not None:
        decision = decision.with_threshold(required(target, predictor, "the cut"), float(threshold))
        rule = "costs" if options.threshold is None else "threshold"
    if options.min_precision is not None:
        if scores.shares is not None and not scores.is_audited:
            warn(_shift_warning(predictor, summary.shares.value, scores.shares, target))
        estimate = _estimate(summary, decision, target, name, scores)
        if scores.skipped is not None:
            estimate = estimate.of_list(scores, required(target, predictor, "the list"))
        cut, rule = _lowest_cut(estimate, options.min_precision, name), "min_precision"
        if target is None:
            decision = replace(decision, min_confidence=max(cut, options.min_confidence or 0))
        else:
            decision = decision.with_threshold(target, cut)
    if target is not None and decision.threshold_for(target) is None:
        target = name = None  # it has no cut of its own, so the figures are about all classes
    estimate = _estimate(summary, decision, target, name, scores)
    choice = _record(rule, decision, target, name, estimate, scores)
    _add_figures(choice, estimate, decision, target)
    return replace(decision, choice=choice)


def _record(
    rule: str,
    decision: Decision,
    target: int | None,
    name: Any,
    estimate: "_Estimate",
    scores: HeldOutScores,
) -> Choice:
    """With no figures yet."""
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


def _shift_warning(predictor: Predictor, before: NDArray, now: Shares, target: int | None) -> str:
    code = int(np.abs(now.value - before).argmax()) if target is None else target
    allowing = f"The precision allows for that, assuming that {ASSUMPTION}."
    if now.is_guess:
        allowing = f"That and the precision are guesses, as {BELIED}. Label random rows (--labels)."
    return (
        f"The share of {predictor.classes.tolist()[code]!r} in this table is "
        f"{about(now.value[code], now.interval[code].tolist())}, against {percent(before[code])} "
        f"in the fitted one. {allowing}"
    )


def figures_of_table(
    predictor: Predictor, summary: FitSummary, scores: HeldOutScores
) -> Choice | None:
    """The model's record, with a later table's figures unless the saved ones hold there."""
    saved = predictor.decision.choice
    if saved is None or (scores.shares is None and not saved.get("new_table")):
        return saved
    choice = choose(predictor, summary, DecisionOptions(), scores).choice
    assert choice is not None
    choice["rule"], promised, found = saved["rule"], saved["precision"], choice["precision"]
    if saved["rule"] == "min_precision" and promised and found and found < promised - _SHORTFALL:
        warn(
            f"The saved cut had a precision of about {promised:.0%}, but this table has other "
            f"class shares, and here it has about {found:.0%}. To choose a cut for this "
            "table, pass --min-precision."
        )
    return choice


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

    def at_end(summary: FitSummary) -> tuple[_Estimate, int | None]:
        """With the cut at which the list ends, if it has one."""
        estimate = _estimate(summary, decision, target, name, scores).of_list(scores, target)
        if (whole := estimate.curve) is None or not n or not whole.shares.any():
            return estimate, None
        at = int(np.argmax((whole.shares > 0) & (whole.thresholds <= listed.min())))
        curve, *ends = (each.splitting(at, share, n) for each in (whole, *estimate.ends))
        return estimate._replace(curve=curve, ends=tuple(ends)), at

    estimate, at = at_end(summary)
    choice = _record("fit", decision, target, name, estimate, scores)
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


class _Estimate(NamedTuple):
    basis: str
    random: NDArray  # the probabilities of the rows that the curve is about
    curve: Curve | None  # None if there are no such rows
    is_bound: bool = False
    ends: tuple[Curve, ...] = ()  # the curve at either end of the interval of the class's share
    is_shifted: bool = False  # whether it was carried over to other shares

    def of_list(self, scores: HeldOutScores, target: int) -> "_Estimate":
        if self.curve is None:
            return self
        given = np.full(len(scores.random), UNKNOWN) if scores.skipped is None else scores.skipped
        skipped, is_hit = scores.random[given != UNKNOWN, target], given[given != UNKNOWN] == target
        curves = self.curve, *(self.ends or [self.curve] * 2)
        curve, *ends = (each.of_list(len(given), skipped, is_hit, scores.drawn) for each in curves)
        return self._replace(curve=curve, ends=tuple(ends))


def _estimate(
    summary: FitSummary, decision: Decision, target: int | None, name: Any, scores: HeldOutScores
) -> _Estimate:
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
        return _Estimate("known positives", table, curve, is_bound, tuple(ends), shift is not None)
    basis = "labels" if len(truth) else "probabilities"
    if not len(random):
        return _Estimate(basis, random, None)
    codes, said = (
        decision(each) if target is None else np.full(len(each), target)
        for each in (random, labelled)
    )
    ranked = _of_class(random, codes), _of_class(labelled, said), said == truth
    if len(truth) and shift is None:  # the labels' errors hold the doubt in the shares
        return _Estimate(basis, random, precision_curve(*ranked))
    before = summary.shares.value
    if len(truth) and summary.backtest is not None:  # the later periods had shares of their own
        before = (np.bincount(truth, minlength=len(before)) + before) / (len(truth) + 1)
    if shares.is_guess:  # the probabilities may hold as they are, so no rise is counted on
        has_fallen = target is not None and shares.value[target] < before[target]
        shares = shares.reaching(before)._replace(value=shares.value if has_fallen else before)
    curve, *ends = precision_curves(*ranked, _offsets(random, codes, before, shares))
    return _Estimate(basis, random, curve, False, tuple(ends), shift is not None)


def _of_class(values: NDArray, codes: NDArray) -> NDArray:
    return values[np.arange(len(codes)), codes]


def _offsets(proba: NDArray, codes: NDArray, fitted: NDArray, shares: Shares) -> list[NDArray]:
    """What `shares`, and either end of their interval, add to the log odds of each row's class."""
    ratios, others = shares.value.clip(1e-9) / fitted.clip(1e-9), proba.astype(float).clip(1e-12)
    others[np.arange(len(codes)), codes] = 0
    offset = np.log(ratios[codes] * others.sum(axis=1) / (others @ ratios))
    moves = log_odds(shares.interval).T - log_odds(shares.value)
    return [offset, *(offset + each[codes] for each in moves)]


def _lowest_cut(estimate: _Estimate, wanted: float, name: Any) -> float:
    if (curve := estimate.curve) is None:
        raise WeaklyError("There are no rows to choose a cut on. Pass a table as `X`.")
    if estimate.is_bound or estimate.basis == "probabilities":
        warn(
            "No true label has checked this precision, and it may be far lower. Label 200 random "
            "rows, and give them to the fit or here (--labels)."
        )
    errors = curve.errors
    if estimate.is_shifted:  # a lower share than the estimate would lower every precision
        errors = np.hypot(errors, (curve.precision - estimate.ends[0].precision) / Z)
    sure = np.where(curve.recall >= _LEAST_RECALL, curve.precision - MARGIN * errors, -1)
    if (sure >= wanted).any():
        return float(curve.thresholds[sure >= wanted][-1])
    best, what = int(sure.argmax()), "the decided rows" if name is None else repr(name)
    found = f"about {curve.precision[best]:.1%}, on {curve.shares[best]:.1%} of the rows"
    if curve.precision[best] + errors[best] < wanted:
        raise WeaklyError(
            f"No cut gives a precision of {wanted:g} for {what}. The best is {found}. "
            "Ask for less, or take the best rows with --top."
        )
    low = curve.interval(best, estimate.ends)[0]
    warn(
        f"No cut surely gives a precision of {wanted:g}. This is the best: {found}, but it may be "
        f"as low as {low:.0%}."
    )
    return float(curve.thresholds[best])


def _add_figures(
    choice: Choice, estimate: _Estimate, decision: Decision, target: int | None
) -> None:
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


def _add_precision(choice: Choice, estimate: _Estimate, at: int) -> None:
    curve = estimate.curve
    assert curve is not None
    choice["precision"] = float(curve.precision[at])
    choice["recall"] = None if choice["class"] is None else float(curve.recall[at])
    if estimate.basis != "probabilities":
        choice["precision_interval"] = curve.interval(at, estimate.ends)


def target_class(predictor: Predictor, summary: FitSummary, pos_label: Any = None) -> int | None:
    """The code of `pos_label`, else of a saved cut's class, else of the known positives' class.

    Failing those it is 1 of classes 0 and 1, the rarer of any other two, and None of more.
    """
    classes, choice = predictor.classes.tolist(), predictor.decision.choice
    names = pos_label, choice and choice["class"], summary.pos_label
    if (name := next((each for each in names if each is not None), None)) is not None:
        return class_code(name, classes)
    if len(classes) > 2:
        return None
    return 1 if classes == [0, 1] else int(summary.shares.value[1] <= summary.shares.value[0])


def required(target: int | None, predictor: Predictor, purpose: str) -> int:
    if target is None:
        raise WeaklyError(
            f"Say which of {quoted(predictor.classes)} {purpose} is for: pos_label, or --pos-label."
        )
    return target
