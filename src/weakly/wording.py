"""Figures and their titles, as both the terminal and the report show them."""

import math
from collections.abc import Sequence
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


def title(key: str) -> str:
    return TITLES.get(key, key.replace("_", " "))


def percent(share: float | None) -> str:
    if share is None or math.isnan(share):
        return "–"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def figure(scores: dict[str, Any], key: str) -> str:
    if key in _NOT_SHARES and scores[key] is not None:
        return f"{scores[key]:.3f}"
    return percent(scores[key])


def interval(ends: Sequence[float]) -> str:
    return " to ".join(map(percent, ends))


def p_value(p: float | None) -> str:
    return "–" if p is None else "< 2e-16" if p < 2e-16 else f"{p:.4g}"


def overall(scores: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        ("accuracy", figure(scores, "accuracy")),
        ("95% interval", interval(scores["accuracy_interval"])),
        ("no-information rate", figure(scores, "no_information_rate")),
        ("p, accuracy above that rate", p_value(scores["no_information_p"])),
        ("Cohen's κ", figure(scores, "kappa")),
        ("p, McNemar", p_value(scores["mcnemar_p"])),
        *((title(k), figure(scores, k)) for k in ("balanced_accuracy", "macro_f1", "auc", "brier")),
    ]


def estimates(found: dict[str, Any]) -> list[tuple[str, str]]:
    """Of an evaluation's "positives"."""

    def with_interval(key: str) -> str:
        ends = found[f"{key}_interval"]
        return percent(found[key]) + (f" ({interval(ends)})" if ends else "")

    return [
        (f"known positives, {found['source']}", f"{found['known']:,}"),
        ("share of positives", with_interval("prior")),
        ("recall", with_interval("recall")),
        ("precision, given that share", percent(found["precision"])),
        ("F1, given that share", percent(found["f1"])),
        *[("AUC, known against unlabeled", figure(found, "auc"))] * (found["auc"] is not None),
    ]
