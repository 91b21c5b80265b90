"""Scores of predicted sets of classes. Arrays are rows × classes, and unknown cells are skipped.

A class that no row has or is given has no F1, and is left out of the macro average.
"""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score

from weakly.advice.evaluate.paired import Measure
from weakly.advice.evaluate.statistics import ConfusedPair, confused_pairs
from weakly.base.metrics import auc, exact_interval, ratio
from weakly.base.names import UNKNOWN

_DRAWS = 1_000
_GROUPS = 2_000  # more rows are resampled in this many random groups, which bounds the cost

ClassScores = TypedDict(
    "ClassScores",
    {
        "class": Any,
        "labelled": int,  # the rows that are known to have it or to lack it
        "rows": int,  # of those, the ones that have it
        "predicted": int,
        "threshold": float,
        "precision": float | None,
        "recall": float | None,
        "f1": float | None,
        "auc": float | None,
        "average_precision": float | None,
    },
)


class Scores(TypedDict):
    rows: int
    micro_f1: float | None
    micro_f1_interval: list[float]
    macro_f1: float | None
    macro_f1_interval: list[float]
    precision: float | None  # this and `recall` are over all classes, as micro F1 is
    recall: float | None
    exact_match: float
    hamming_loss: float


def scores(truth: NDArray, predicted: NDArray) -> Scores:
    counts, is_wrong = _counts(truth, predicted), (truth != UNKNOWN) & (truth != predicted)
    hits, actual, called = counts.sum(axis=(1, 2))
    values = _f1(counts.sum(axis=1))[:2]
    drawn = _f1(_resamples(counts.shape[1]) @ counts)[:, :2]
    # The bootstrap sees no doubt where there are no errors. So an interval reaches at least as
    # far as micro F1's exact one, from F1 = 2J / (1 + J), where J is hits over hits and errors.
    jaccard = np.array(exact_interval(hits, actual + called - hits))
    least = values[:, None] + 2 * jaccard / (1 + jaccard) - values[0]
    ends = np.sort(np.hstack([least, _middle(drawn, values)]))[:, [0, -1]].clip(0, 1)
    micro, macro = np.where(np.isnan(ends), [0.0, 1.0], ends).tolist()
    return Scores(
        rows=len(truth),
        micro_f1=ratio(2 * hits, actual + called),
        micro_f1_interval=micro,
        macro_f1=float(values[1]) if actual + called else None,
        macro_f1_interval=macro,
        precision=ratio(hits, called),
        recall=ratio(hits, actual),
        exact_match=float(np.mean(~is_wrong.any(axis=1))),
        hamming_loss=float(is_wrong.sum() / np.sum(truth != UNKNOWN)),
    )


def class_scores(
    name: Any, threshold: float, truth: NDArray, predicted: NDArray, proba: NDArray
) -> ClassScores:
    """From one class's column of each array."""
    is_known = truth != UNKNOWN
    has, is_called, proba = truth[is_known] == 1, predicted[is_known], proba[is_known]
    hits, actual, called = (int(each.sum()) for each in (has & is_called, has, is_called))
    return {
        "class": name,
        "labelled": len(has),
        "rows": actual,
        "predicted": called,
        "threshold": threshold,
        "precision": ratio(hits, called),
        "recall": ratio(hits, actual),
        "f1": ratio(2 * hits, actual + called),
        "auc": auc(proba, has),
        "average_precision": float(average_precision_score(has, proba)) if actual else None,
    }


def paired_f1(truth: NDArray, old: NDArray, new: NDArray) -> list[Measure | None]:
    """Micro F1, macro F1 and then each class's, or None where either model has none.

    The test swaps the two models' answers on each row at random, for all its classes at once.
    """
    first, second = _counts(truth, old), _counts(truth, new)
    before, after = _f1(first.sum(axis=1)), _f1(second.sum(axis=1))
    weights, gaps = _resamples(first.shape[1]), after - before
    intervals = _middle(_f1(weights @ second) - _f1(weights @ first), gaps)
    moved = np.random.default_rng(0).integers(2, size=weights.shape) @ (second - first)
    totals = first.sum(axis=1, keepdims=True), second.sum(axis=1, keepdims=True)
    as_far = np.abs(_f1(totals[1] - moved) - _f1(totals[0] + moved)) >= np.abs(gaps) - 1e-12
    p = (1 + as_far.sum(axis=0)) / (1 + _DRAWS)
    figures = zip(*(each.tolist() for each in (before, after, intervals, p)), strict=True)
    return [
        None if np.isnan(b - a) else Measure(old=a, new=b, difference=b - a, interval=ends, p=c)
        for a, b, ends, c in figures
    ]


def confused(truth: NDArray, predicted: NDArray, classes: Sequence[Any]) -> list[ConfusedPair]:
    """The commonest cases of a row that misses one class, and wrongly gets another."""
    missed, wrong = (truth == 1) & ~predicted, (truth == 0) & predicted
    n_rows = dict(zip(classes, np.sum(truth == 1, axis=0).tolist(), strict=True))
    pairs = confused_pairs(missed.T.astype(np.float32) @ wrong, classes)
    for each in pairs:
        each["share"] = each["rows"] / n_rows[each["true"]]
    return pairs


def _counts(truth: NDArray, predicted: NDArray) -> NDArray:
    """Hits, true classes and predicted ones × groups of rows × classes."""
    cells = np.array([(truth == 1) & predicted, truth == 1, (truth != UNKNOWN) & predicted])
    order = np.random.default_rng(0).permutation(len(truth))
    groups = np.array_split(order, min(len(order), _GROUPS))
    return np.stack([cells[:, rows].sum(axis=1, dtype=float) for rows in groups], axis=1)


def _f1(counts: NDArray) -> NDArray:
    """Micro, macro and each class's, along the last axis. NaN is none."""
    hits, either = counts[0], counts[1] + counts[2]
    with np.errstate(invalid="ignore"):
        each = 2 * hits / either
        micro = 2 * hits.sum(axis=-1) / either.sum(axis=-1)
        macro = np.nansum(each, axis=-1) / np.sum(either > 0, axis=-1)
    return np.concatenate([micro[..., None], macro[..., None], each], axis=-1)


def _resamples(n: int) -> NDArray:
    return np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), _DRAWS).astype(float)


def _middle(drawn: NDArray, values: NDArray) -> NDArray:
    """Measures × 2: 95% of the draws. One with no figure counts as the value itself."""
    return np.quantile(np.where(np.isnan(drawn), values, drawn), [0.025, 0.975], axis=0).T
