"""Class shares from the labels of random rows, sharpened by a model's scores.

Prediction-powered inference (Angelopoulos et al., 2023), with a tuned weight λ:

    share = the labels' mean + λ · (the table's mean score − the labelled rows' mean score)

The bracket is 0 on average, so a wrong model adds no bias, and λ is then near 0.
"""

import numpy as np
from numpy.typing import NDArray

from weakly.base.metrics import exact_interval
from weakly.predictor.prior_shift import Shares

_UNSEEN_ERRORS = 1.0  # added to the squared residuals: a model with none in 100 rows still has some


def audited_shares(proba: NDArray, labelled: NDArray, truth: NDArray, n_rows: int) -> Shares:
    """`proba` scores random rows of a table of `n_rows`, and `labelled` those with a `truth`."""
    n, is_class = len(truth), np.eye(proba.shape[1])[truth]
    counted, unlabelled = is_class.mean(axis=0), 1 - n / n_rows
    if unlabelled <= 0:
        return Shares(counted, np.column_stack([counted, counted]))
    deviations, spread = is_class - counted, labelled - labelled.mean(axis=0)
    weight = np.clip(np.vdot(deviations, spread) / max(np.vdot(spread, spread), 1e-12), 0, 1)
    value = (counted + weight * (proba.mean(axis=0) - labelled.mean(axis=0))).clip(0)
    value /= value.sum()

    # The interval is the exact one of as many plain labels as would give this variance.
    residuals = np.square(deviations - weight * spread).sum(axis=0) + _UNSEEN_ERRORS
    variance = residuals / max(n - 2, 1) / n * unlabelled
    variance += weight**2 * proba.var(axis=0) * max(1 / len(proba) - 1 / n_rows, 0)
    worth = np.maximum(value * (1 - value) / variance, n)
    intervals = []
    for share, m, plain in zip(value, worth, counted, strict=True):
        both = exact_interval(share * m, m), exact_interval(round(plain * n), n)
        intervals.append(min(both, key=np.ptp))
    return Shares(value, np.array(intervals)).reaching(value)
