"""Figures and their titles, as both the terminal and the report show them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

TITLES = {
    "auc": "AUC",
    "brier": "Brier",
    "macro_f1": "macro F1",
    "f1": "F1",
    "positive_predictive_value": "positive predictive value (precision)",
    "sensitivity": "sensitivity (recall)",
}
PER_CLASS = (
    "sensitivity",
    "specificity",
    "positive_predictive_value",
    "negative_predictive_value",
    "f1",
    "auc",
    "prevalence",
    "detection_rate",
    "detection_prevalence",
)
COMPARED = ("accuracy", "balanced_accuracy", "macro_f1", "auc", "brier")
_NOT_SHARES = ("auc", "brier", "kappa")
_EXACT = ("given", "estimate")


def title(key: str) -> str:
    return TITLES.get(key, key.replace("_", " "))


def percent(share: float | None) -> str:
    if share is None or math.isnan(share):
        return "–"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def figure(scores: Mapping[str, Any], key: str) -> str:
    if key in _NOT_SHARES and scores[key] is not None:
        return f"{scores[key]:.3f}"
    return percent(scores[key])


def interval(ends: Sequence[float]) -> str:
    return " to ".join(map(percent, ends))


def p_value(p: float | None) -> str:
    return "–" if p is None else "< 2e-16" if p < 2e-16 else f"{p:.4g}"


def overall(scores: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [
        ("accuracy", figure(scores, "accuracy")),
        ("95% interval", interval(scores["accuracy_interval"])),
        ("no-information rate", figure(scores, "no_information_rate")),
        ("p, accuracy above that rate", p_value(scores["no_information_p"])),
        ("Cohen's κ", figure(scores, "kappa")),
        ("p, McNemar", p_value(scores["mcnemar_p"])),
        *((title(k), figure(scores, k)) for k in ("balanced_accuracy", "macro_f1", "auc", "brier")),
    ]


def bounded(share: float | None, kind: str) -> str:
    """A share, with the words that say so if it is only a bound."""
    return percent(share) if share is None or kind in _EXACT else f"{kind} {percent(share)}"


def is_uneven(scores: Mapping[str, Any]) -> bool:
    """Whether the commonest class is so common that accuracy is mostly about it."""
    counts = [each["rows"] for each in scores["per_class"] if each["rows"]]
    return len(counts) > 1 and max(counts) > 2 * (sum(counts) - max(counts)) / (len(counts) - 1)


def rarest(scores: Mapping[str, Any]) -> int:
    counts = [each["rows"] for each in scores["per_class"]]
    return counts.index(min(counts))


def headline(scores: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The figures that suit the class balance."""
    if is_uneven(scores) and len(scores["per_class"]) == 2:
        rare = scores["per_class"][rarest(scores)]
        return [
            (f"recall of {rare['class']}", figure(rare, "sensitivity")),
            (f"precision of {rare['class']}", figure(rare, "positive_predictive_value")),
            ("AUC", figure(scores, "auc")),
        ]
    first = "macro_f1" if is_uneven(scores) else "accuracy"
    return [(title(key), figure(scores, key)) for key in (first, "balanced_accuracy", "auc")]


def estimates(found: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Of an evaluation's "positives"."""
    kind, new = found["prior_kind"], found["new_table"]

    def within(ends: Sequence[float] | None) -> str:
        return f" ({interval(ends)})" if ends else ""

    source = " (given)" if kind == "given" else within(found["prior_interval"])
    rows = [
        (f"known positives, {found['source']}", f"{found['known']:,}"),
        ("recall", percent(found["recall"]) + within(found["recall_interval"])),
        ("share of positives in the fitted table", bounded(found["prior"], kind) + source),
        ("precision there", bounded(found["precision"], kind)),
        ("F1 there", bounded(found["f1"], kind)),
    ]
    if new:
        rows.append(("predicted positive in this table", percent(new["predicted"])))
    if new and new["prior"] is not None:
        rows.append(("share of positives here, if only that changed", percent(new["prior"])))
    if found["auc"] is not None:
        rows.append(("AUC, known against unlabeled", figure(found, "auc")))
    return rows


def at_shares(points: Sequence[Any], shares: Sequence[float]) -> list[Any]:
    """Of a curve's points, the first that reaches each of these shares of the rows."""
    found = (next(at for at, p in enumerate(points) if p["share"] >= s - 1e-9) for s in shares)
    return [points[at] for at in dict.fromkeys(found)]


def cut_table(cuts: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    rows = [
        [
            *(percent(each["share"]), f"{each['threshold']:.3f}"),
            *(percent(each["precision"]), percent(each["recall"]), f"{each['lift']:.1f}×"),
        ]
        for each in at_shares(cuts["points"], (0.02, 0.06, 0.1, 0.2, 0.3, 0.5, 1))
    ]
    return ["top rows", "cut", "precision", "recall", "lift"], rows


def confidence_table(points: Sequence[Any]) -> tuple[list[str], list[list[str]]]:
    rows = [
        [percent(each["share"]), f"{each['min_confidence']:.3f}", percent(each["accuracy"])]
        for each in at_shares(points, (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 1))
    ]
    return ["rows decided", "least confidence", "accuracy"], rows
