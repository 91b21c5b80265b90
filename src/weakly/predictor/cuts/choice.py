"""Choosing how a model decides: by a precision, by costs, by a threshold or by confidence."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, quoted, warn
from weakly.base.names import class_code
from weakly.base.wording import about, percent
from weakly.positives.posterior import Z
from weakly.predictor.cuts.figures import Estimate, add_figures, blank_choice, estimate_precision
from weakly.predictor.cuts.scores import HeldOutScores
from weakly.predictor.decision import Choice, Decision
from weakly.predictor.predictor import AnyPredictor, Predictor
from weakly.predictor.prior_shift import ASSUMPTION, BELIED, Shares
from weakly.predictor.summary import FitSummary, estimates_under

MARGIN = 0.75  # standard errors above the wanted precision, since falling short is the worse miss
_SHORTFALL = 0.05  # of a saved cut's precision on a later table, that is worth a warning
_LEAST_RECALL = 0.05  # a cut that finds less is too far out to be judged

Doubt = Literal["unreachable", "unsure", "unchecked", "fallen", "shifted"]
Note = Callable[[Doubt, str], None]  # takes a warning, with its kind


class UnreachableError(WeaklyError):
    """No cut gives the precision."""


def _warn(doubt: Doubt, message: str) -> None:
    warn(message)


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
    predictor: Predictor,
    summary: FitSummary,
    options: DecisionOptions,
    scores: HeldOutScores,
    note: Note = _warn,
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
            note("shifted", _shift_warning(predictor, summary.shares.value, scores.shares, target))
        estimate = estimate_precision(summary, decision, target, name, scores)
        if scores.skipped is not None:
            estimate = estimate.of_list(scores, required(target, predictor, "the list"))
        cut, rule = _lowest_cut(estimate, options.min_precision, name, note), "min_precision"
        if target is None:
            decision = replace(decision, min_confidence=max(cut, options.min_confidence or 0))
        else:
            decision = decision.with_threshold(target, cut)
    if target is not None and decision.threshold_for(target) is None:
        target = name = None  # it has no cut of its own, so the figures are about all classes
    estimate = estimate_precision(summary, decision, target, name, scores)
    choice = blank_choice(rule, decision, target, name, estimate, scores)
    add_figures(choice, estimate, decision, target)
    return replace(decision, choice=choice)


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
    predictor: Predictor, summary: FitSummary, scores: HeldOutScores, note: Note = _warn
) -> Choice | None:
    """The model's record, with a later table's figures unless the saved ones hold there."""
    saved = predictor.decision.choice
    if saved is None or (scores.shares is None and not saved.get("new_table")):
        return saved
    choice = choose(predictor, summary, DecisionOptions(), scores).choice
    assert choice is not None
    choice["rule"], promised, found = saved["rule"], saved["precision"], choice["precision"]
    if saved["rule"] == "min_precision" and promised and found and found < promised - _SHORTFALL:
        note(
            "fallen",
            f"The saved cut had a precision of about {promised:.0%}, but this table has other "
            f"class shares, and here it has about {found:.0%}. To choose a cut for this "
            "table, pass --min-precision.",
        )
    return choice


def _lowest_cut(estimate: Estimate, wanted: float, name: Any, note: Note) -> float:
    if (curve := estimate.curve) is None:
        raise WeaklyError("There are no rows to choose a cut on. Pass a table as `X`.")
    if estimate.is_bound or estimate.basis == "probabilities":
        note(
            "unchecked",
            "No true label has checked this precision, and it may be far lower. Label 200 random "
            "rows, and give them to the fit or here (--labels).",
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
        raise UnreachableError(
            f"No cut gives a precision of {wanted:g} for {what}. The best is {found}. "
            "Ask for less, or take the best rows with --top."
        )
    low = curve.interval(best, estimate.ends)[0]
    note(
        "unsure",
        f"No cut surely gives a precision of {wanted:g}. This is the best: {found}, but it may be "
        f"as low as {low:.0%}.",
    )
    return float(curve.thresholds[best])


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


def required(target: int | None, predictor: AnyPredictor, purpose: str) -> int:
    if target is None:
        raise WeaklyError(
            f"Say which of {quoted(predictor.classes)} {purpose} is for: pos_label, or --pos-label."
        )
    return target
