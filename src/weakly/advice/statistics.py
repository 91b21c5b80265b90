"""Scores of predictions against true labels. Classes are codes; what is undefined is None."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from weakly.metrics import auc, exact_interval, ratio

_BINS = 10


def scores(
    truth: NDArray, predicted: NDArray, proba: NDArray, classes: Sequence[Any]
) -> dict[str, Any]:
    n, k = len(truth), len(classes)
    confusion = np.bincount(truth.astype(np.int64) * k + predicted, minlength=k * k).reshape(k, k)
    hits, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    right, commonest, by_chance = int(hits.sum()), actual.max() / n, (actual / n) @ (called / n)
    per_class = [
        {"class": name, **_one_class(hits[c], actual[c], called[c], n)}
        | {"auc": auc(proba[:, c], truth == c)}
        for c, name in enumerate(classes)
    ]
    return {
        "rows": n,
        "confusion": confusion.tolist(),
        "accuracy": right / n,
        "accuracy_interval": exact_interval(right, n),
        "no_information_rate": float(commonest),
        "no_information_p": float(stats.binom.sf(right - 1, n, commonest)),
        "kappa": ratio(right / n - by_chance, 1 - by_chance),
        "mcnemar_p": _symmetry_p(confusion),
        "balanced_accuracy": _mean(per_class, "sensitivity"),
        "macro_f1": _mean(per_class, "f1"),
        "auc": _mean(per_class, "auc"),
        "brier": float((np.vdot(proba, proba) - 2 * proba[np.arange(n), truth].sum()) / n + 1),
        "per_class": per_class,
    }


def _one_class(hits: int, actual: int, called: int, n: int) -> dict[str, Any]:
    """The class against all others."""
    rejected = n - actual - called + hits
    return {
        "rows": int(actual),
        "sensitivity": ratio(hits, actual),
        "specificity": ratio(rejected, n - actual),
        "positive_predictive_value": ratio(hits, called),
        "negative_predictive_value": ratio(rejected, n - called),
        "prevalence": ratio(actual, n),
        "detection_rate": ratio(hits, n),
        "detection_prevalence": ratio(called, n),
        "f1": ratio(2 * hits, actual + called),
    }


def _mean(per_class: list[dict[str, Any]], key: str) -> float | None:
    defined = [each[key] for each in per_class if each[key] is not None]
    return ratio(sum(defined), len(defined))


def _symmetry_p(confusion: NDArray) -> float | None:
    """McNemar's test, corrected for continuity. With more classes, Bowker's."""
    upper = np.triu_indices(len(confusion), 1)
    gap, total = np.abs(confusion - confusion.T)[upper], (confusion + confusion.T)[upper]
    if not total.any():
        return None
    if len(confusion) == 2:
        gap = (gap - 1).clip(0)
    return float(stats.chi2.sf((gap**2 / total.clip(1)).sum(), np.count_nonzero(total)))


def calibration(truth: NDArray, proba: NDArray) -> list[dict[str, Any]]:
    """By tenths of probability: the second class's of two, or else each row's likeliest class's."""
    judged = np.ones(len(truth), int) if proba.shape[1] == 2 else proba.argmax(axis=1)
    stated, came_true = proba[np.arange(len(truth)), judged], truth == judged
    tenth = np.minimum(stated * _BINS, _BINS - 1).astype(int)
    return [
        {
            "rows": int(here.sum()),
            "probability": float(stated[here].mean()),
            "observed": float(came_true[here].mean()),
            "observed_interval": exact_interval(came_true[here].sum(), here.sum()),
        }
        for here in (tenth == each for each in np.unique(tenth))
    ]
