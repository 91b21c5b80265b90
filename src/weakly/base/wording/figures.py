"""Single figures and their titles."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

TITLES = {
    "auc": "AUC",
    "brier": "Brier",
    "micro_f1": "micro F1",
    "macro_f1": "macro F1",
    "threshold": "cut",
    "hamming_loss": "Hamming loss",
    "rules_f1": "rules' F1",
    "f1": "F1",
    "positive_predictive_value": "positive predictive value (precision)",
    "sensitivity": "sensitivity (recall)",
}
_NOT_SHARES = ("auc", "average_precision", "threshold", "brier", "kappa")


def title(key: str) -> str:
    return TITLES.get(key, key.replace("_", " "))


def as_text(value: Any) -> str:
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def percent(share: float | None) -> str:
    if share is None or math.isnan(share):
        return "–"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def coverage(n_rules: int, share: float | None) -> str:
    return f"{counted(n_rules, 'rule')} that cover{'s' * (n_rules == 1)} {percent(share)}"


def figure(scores: Mapping[str, Any], key: str) -> str:
    if key in _NOT_SHARES and scores[key] is not None:
        return f"{scores[key]:.3f}"
    return percent(scores[key])


def interval(ends: Sequence[float]) -> str:
    return " to ".join(map(percent, ends))


def telling(ends: Sequence[float] | None) -> str:
    """The interval, or nothing for a given share's, and for the 0 to 1 of an older file."""
    return interval(ends) if ends and 0 < ends[1] - ends[0] < 1 else ""


def within(ends: Sequence[float] | None, name: str = "") -> str:
    return f" ({name}{text})" if (text := telling(ends)) else ""


def about(share: float | None, ends: Sequence[float] | None = None) -> str:
    return percent(share) if share is None else f"about {percent(share)}{within(ends)}"


def p_value(p: float | None) -> str:
    return "–" if p is None else "< 2e-16" if p < 2e-16 else f"{p:.4g}"
