"""Choosing how a model decides: by a precision, by costs, by a threshold or by confidence."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from weakly.decision import Choice, Decision
from weakly.errors import WeaklyError, warn
from weakly.positives.scores import from_rates
from weakly.predictions.precision import Curve, precision_curve
from weakly.predictions.scores import Scores, scores_of_fit, scores_of_table
from weakly.predictions.target import required, target_class
from weakly.predictor import Predictor
from weakly.training.known_rows import Source
from weakly.training.summary import FitSummary

MARGIN = 1 / 3  # standard errors above the wanted precision, since falling short is the worse miss
_FEWEST_SHARE = 0.05  # of the class's rows: a cut that finds fewer is too far out to be judged


@dataclass(frozen=True)
class Request:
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
    estimates, known = None, summary.known
    if summary.estimates is not None and summary.table_proba is not None and summary.prior:
        code = predictor.classes.tolist().index(summary.pos_label)
        listed = (known.sources == Source.LIST) & (known.labels == code)
        recall, share = (
            np.mean((decision(proba) == code) & decision.decided(proba))
            for proba in (known.proba[listed & ~np.isnan(known.proba[:, 0])], summary.table_proba)
        )
        estimates = from_rates(recall, share, summary.prior)
    return replace(predictor, decision=decision), replace(summary, estimates=estimates)


def choose(predictor: Predictor, summary: FitSummary, request: Request, X: Any, y: Any) -> Decision:
    """The model's decision, changed as asked, with a record of what it should give."""
    if X is None and y is not None:
        raise WeaklyError("Labels need their rows: pass `X` too.")
    scores = scores_of_fit(summary) if X is None else scores_of_table(predictor, summary, X, y)
    decision, earlier = predictor.decision, predictor.decision.choice
    target = target_class(predictor, summary, request.pos_label)
    rule = earlier["rule"] if earlier and request.pos_label is None else "fit"
    if request.min_confidence is not None:
        decision = replace(decision, min_confidence=float(request.min_confidence))
    threshold = request.by_cost if request.threshold is None else request.threshold
    if threshold is not None:
        code = required(target, predictor, "the cut")
        decision = decision.with_threshold(code, float(threshold))
        rule = "costs" if request.threshold is None else "threshold"
    basis = _basis(summary, scores)
    curve = _curve(decision, target, scores)
    if request.min_precision is not None:
        if curve is None:
            raise WeaklyError("This older model holds no scores to choose a cut on. Pass `X`.")
        what = "the decided rows" if target is None else repr(predictor.classes.tolist()[target])
        cut, rule = _lowest_cut(curve, request.min_precision, what), "min_precision"
        if basis == "probabilities":
            warn(
                "No true label has checked this precision, and it may be far off. Label 200 random "
                "rows, and give them to the fit or here (--labels)."
            )
        if target is None:
            decision = replace(decision, min_confidence=max(cut, request.min_confidence or 0))
        else:
            decision = decision.with_threshold(target, cut)
    threshold = None if target is None else decision.threshold_for(target)
    if threshold is None and target is not None:  # no cut of its own: speak of all classes
        target, curve = None, _curve(decision, None, scores)
    choice: Choice = {
        "rule": rule,
        "class": None if target is None else predictor.classes.tolist()[target],
        "threshold": threshold,
        "min_confidence": decision.min_confidence,
        "basis": basis,
        "labels": len(scores.truth),
        "at_most": basis == "known positives" and summary.prior_kind == "at most",
        "decided": None if scores.random is None else float(decision.decided(scores.random).mean()),
        **_expected(curve, decision, target, scores),
    }
    return replace(decision, choice=choice)


def _basis(summary: FitSummary, scores: Scores) -> str:
    if len(scores.truth):
        return "labels"
    return "probabilities" if summary.prior is None else "known positives"


def _curve(decision: Decision, target: int | None, scores: Scores) -> Curve | None:
    """Over the target's probability or, with no target, over the confidence in any class."""
    random, labelled, truth = scores
    if random is None or not len(random):
        return None
    if target is None:
        is_right = decision(labelled) == truth
        return precision_curve(decision.confidence(random), decision.confidence(labelled), is_right)
    return precision_curve(random[:, target], labelled[:, target], truth == target)


def _lowest_cut(curve: Curve, wanted: float, what: str) -> float:
    sure = np.where(curve.recall >= _FEWEST_SHARE, curve.precision - MARGIN * curve.errors, -1)
    if (sure >= wanted).any():
        return float(curve.thresholds[sure >= wanted][-1])
    best = sure.argmax()
    found = f"about {curve.precision[best]:.0%}, on {curve.shares[best]:.1%} of the rows"
    if curve.precision[best] + curve.errors[best] < wanted:
        raise WeaklyError(
            f"No cut gives a precision of {wanted:.0%} for {what}. The best is {found}. "
            "Ask for less, or take the best rows with --top."
        )
    warn(f"The labels can't show that any cut gives {wanted:.0%}. This is the best one: {found}.")
    return float(curve.thresholds[best])


def _expected(curve: Curve | None, decision: Decision, target: int | None, scores: Scores) -> Any:
    """The share of rows that get the target, or any class, and how many of them are right."""
    unknown = dict.fromkeys(["share", "precision", "precision_interval", "recall"])
    if curve is None or scores.random is None:
        return unknown
    is_taken = decision.decided(scores.random)
    if target is not None:
        is_taken &= decision(scores.random) == target
    if not is_taken.any():
        return unknown | {"share": 0.0, "recall": 0.0}
    at = np.abs(curve.shares - is_taken.mean()).argmin()
    ends = (curve.precision[at] + 1.96 * curve.errors[at] * np.array([-1, 1])).clip(0, 1)
    return {
        "share": float(is_taken.mean()),
        "precision": float(curve.precision[at]),
        "precision_interval": ends.tolist() if len(scores.truth) else None,
        "recall": None if target is None else float(curve.recall[at]),
    }
