"""Scores of predictions against true labels. Classes are codes; what is undefined is None."""

from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from weakly.base.metrics import auc, exact_interval, ratio

_BINS, _PAIRS = 10, 5

ClassScores = TypedDict(
    "ClassScores",
    {
        "class": Any,
        "rows": int,
        "sensitivity": float | None,
        "specificity": float | None,
        "positive_predictive_value": float | None,
        "negative_predictive_value": float | None,
        "prevalence": float,
        "detection_rate": float,
        "detection_prevalence": float,
        "f1": float | None,
        "auc": float | None,
    },
)


class Scores(TypedDict):
    rows: int
    confusion: list[list[int]]
    accuracy: float
    accuracy_interval: list[float]
    no_information_rate: float
    no_information_p: float
    kappa: float | None
    mcnemar_p: float | None
    balanced_accuracy: float
    macro_f1: float
    auc: float | None
    brier: float
    per_class: list[ClassScores]


class CalibrationBin(TypedDict):
    rows: int
    probability: float
    observed: float
    observed_interval: list[float]


class ConfusedPair(TypedDict):
    true: Any
    predicted: Any
    rows: int
    share: float  # of the true class's rows


def scores(truth: NDArray, predicted: NDArray, proba: NDArray, classes: Sequence[Any]) -> Scores:
    n, k = len(truth), len(classes)
    confusion = np.bincount(truth.astype(np.int64) * k + predicted, minlength=k * k).reshape(k, k)
    hits, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    right, commonest, by_chance = int(hits.sum()), actual.max() / n, (actual / n) @ (called / n)
    per_class = [
        _one_class(name, hits[c], actual[c], called[c], n, auc(proba[:, c], truth == c))
        for c, name in enumerate(classes)
    ]
    return Scores(
        rows=n,
        confusion=confusion.tolist(),
        accuracy=right / n,
        accuracy_interval=exact_interval(right, n),
        no_information_rate=float(commonest),
        no_information_p=float(stats.binom.sf(right - 1, n, commonest)),
        kappa=ratio(right / n - by_chance, 1 - by_chance),
        mcnemar_p=_symmetry_p(confusion),
        balanced_accuracy=_mean(each["sensitivity"] for each in per_class) or 0.0,
        macro_f1=_mean(each["f1"] for each in per_class) or 0.0,
        auc=_mean(each["auc"] for each in per_class),
        brier=float((np.vdot(proba, proba) - 2 * proba[np.arange(n), truth].sum()) / n + 1),
        per_class=per_class,
    )


def _one_class(
    name: Any, hits: int, actual: int, called: int, n: int, area: float | None
) -> ClassScores:
    """The class against all others."""
    rejected = n - actual - called + hits
    return {
        "class": name,
        "rows": int(actual),
        "sensitivity": ratio(hits, actual),
        "specificity": ratio(rejected, n - actual),
        "positive_predictive_value": ratio(hits, called),
        "negative_predictive_value": ratio(rejected, n - called),
        "prevalence": float(actual / n),
        "detection_rate": float(hits / n),
        "detection_prevalence": float(called / n),
        "f1": ratio(2 * hits, actual + called),
        "auc": area,
    }


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [each for each in values if each is not None]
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


def confused_pairs(
    confusion: NDArray, classes: Sequence[Any], most: int = _PAIRS
) -> list[ConfusedPair]:
    """The commonest errors."""
    errors = confusion - np.diag(confusion.diagonal())
    worst = np.argsort(-errors, axis=None, kind="stable")[: min(most, np.count_nonzero(errors))]
    return [
        ConfusedPair(
            true=classes[i],
            predicted=classes[j],
            rows=int(errors[i, j]),
            share=float(errors[i, j] / confusion[i].sum()),
        )
        for i, j in zip(*np.unravel_index(worst, errors.shape), strict=True)
    ]


def calibration(truth: NDArray, proba: NDArray) -> list[CalibrationBin]:
    """By tenths of probability: the second class's of two, or else each row's likeliest class's."""
    judged = np.ones(len(truth), int) if proba.shape[1] == 2 else proba.argmax(axis=1)
    stated, came_true = proba[np.arange(len(truth)), judged], truth == judged
    tenth = np.minimum(stated * _BINS, _BINS - 1).astype(int)
    return [
        CalibrationBin(
            rows=int(here.sum()),
            probability=float(stated[here].mean()),
            observed=float(came_true[here].mean()),
            observed_interval=exact_interval(came_true[here].sum(), here.sum()),
        )
        for here in (tenth == each for each in np.unique(tenth))
    ]
