"""What each cut through a ranking of labelled rows would give."""

from collections.abc import Iterator
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from weakly.base.metrics import exact_interval, ratio


class Cut(TypedDict):
    """Of the rows whose score is `threshold` or more."""

    threshold: float
    rows: int
    share: float
    precision: float
    precision_interval: list[float]
    recall: float | None
    lift: float | None  # precision, over that of rows picked at random


class Decided(TypedDict):
    """Of the rows whose confidence is `min_confidence` or more."""

    min_confidence: float
    rows: int
    share: float
    accuracy: float
    accuracy_interval: list[float]


def by_cut(scores: NDArray, is_positive: NDArray, points: int = 100) -> list[Cut]:
    """Precision, recall and lift, from the highest cut down to the one that takes every row."""
    n_rows, n_positives = len(scores), int(is_positive.sum())
    return [
        Cut(
            threshold=threshold,
            rows=rows,
            share=rows / n_rows,
            precision=hits / rows,
            precision_interval=exact_interval(hits, rows),
            recall=ratio(hits, n_positives),
            lift=ratio(hits / rows, n_positives / n_rows),
        )
        for threshold, rows, hits in _leading(scores, is_positive, points)
    ]


def by_confidence(confidence: NDArray, is_right: NDArray, points: int = 100) -> list[Decided]:
    """Accuracy against the share of rows that are decided, from the surest rows to all."""
    return [
        Decided(
            min_confidence=least,
            rows=rows,
            share=rows / len(confidence),
            accuracy=hits / rows,
            accuracy_interval=exact_interval(hits, rows),
        )
        for least, rows, hits in _leading(confidence, is_right, points)
    ]


def _leading(scores: NDArray, is_hit: NDArray, points: int) -> Iterator[tuple[float, int, int]]:
    """At even steps down the ranking: the score, and the rows and hits so far. Ties never part."""
    if not len(scores):
        return
    order = np.argsort(-scores)
    ranked, hits = scores[order], is_hit[order].cumsum()
    steps = -(-np.arange(1, points + 1) * len(ranked) // points)
    for rows in np.unique(np.searchsorted(-ranked, -ranked[steps - 1], "right")).tolist():
        yield float(ranked[rows - 1]), rows, int(hits[rows - 1])
