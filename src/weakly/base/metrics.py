"""Measures that several layers share. What is undefined is None."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def auc(scores: NDArray, is_positive: NDArray) -> float | None:
    """The chance that a positive outscores a negative. A tie counts half."""
    negatives, positives = np.sort(scores[~is_positive]), np.sort(scores[is_positive])
    below = sum(np.searchsorted(negatives, positives, side).sum() for side in ("left", "right"))
    return ratio(below / 2, len(negatives) * len(positives))


def effective_rows(weights: NDArray) -> float:
    """How many rows of equal weight would tell as much (Kish)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def weighted_rate(is_hit: NDArray, weights: NDArray, doubt: float = 0.0) -> tuple[float, float]:
    """The share of hits r, and how many rows it is worth. `doubt` is variance, over r(1 − r)."""
    return float(np.average(is_hit, weights=weights)), 1 / (1 / effective_rows(weights) + doubt)


def exact_interval(successes: float, n: float) -> list[float]:
    """Clopper and Pearson's, at 95%."""
    low = stats.beta.ppf(0.025, successes, n - successes + 1) if successes else 0
    high = stats.beta.ppf(0.975, successes + 1, n - successes) if successes < n else 1
    return [float(low), float(high)]
