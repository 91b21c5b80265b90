"""Targets: the one form in which end models see labels, soft or not, and their weights.

`targets` is rows × classes and non-negative. Each row sums to the row's weight, which may be 0.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from weakly.base.errors import WeaklyError
from weakly.compute.arrays import by_row

NEGLIGIBLE = 1e-4  # a share of a row too small to be worth a copy of the row


class SoftClassifier(ClassifierMixin, BaseEstimator):
    """What the end models share: `y` is soft (rows × classes) or ordinary labels."""

    classes_: NDArray

    def fit_targets(self, X: Any, targets: NDArray) -> Self:
        """As `fit`, from targets."""
        weight = targets.sum(axis=1)
        shares = np.where(weight[:, None] > 0, targets, 1)
        return self.fit(X, shares / shares.sum(axis=1, keepdims=True), sample_weight=weight)

    def predict(self, X: Any) -> NDArray:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, or for soft labels its expected value."""
        if not is_soft(y):
            return super().score(X, y, sample_weight)
        likeliest = self.predict_proba(X).argmax(axis=1)
        _, targets = as_targets(y, sample_weight, len(likeliest))
        return float(targets[np.arange(len(targets)), likeliest].sum() / targets.sum())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def is_soft(y: Any) -> bool:
    shape = np.asarray(y).shape
    return len(shape) == 2 and shape[1] > 1


def as_targets(y: Any, sample_weight: Any, n_rows: int) -> tuple[NDArray, NDArray]:
    """The classes and the targets. The classes of soft labels are their columns' numbers."""
    if y is None:
        raise WeaklyError("This model requires y to be passed, but the target y is None.")
    if is_soft(y):
        shares = check_array(y, dtype=np.float64, input_name="y")
        if shares.min() < 0 or np.abs(shares.sum(axis=1) - 1).max() > 1e-3:
            raise WeaklyError("Soft labels are probabilities: none negative, each row's sum 1.")
        classes = np.arange(shares.shape[1])
    else:
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise WeaklyError(f"The labels hold only one class, {classes[0]}. Two are needed.")
        shares = codes[:, None] == np.arange(len(classes))
    if len(shares) != n_rows:
        raise WeaklyError(f"X has {n_rows:,} rows, but y has {len(shares):,}.")
    return classes, shares * _row_weights(sample_weight, n_rows)[:, None]


def _row_weights(sample_weight: Any, n_rows: int) -> NDArray:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise WeaklyError(f"sample_weight has shape {weights.shape}, but X has {n_rows:,} rows.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise WeaklyError("sample_weight must be finite, not negative, and not all zero.")
    return weights


def repeated(targets: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Rows, classes and weights that say the same in ordinary labels: a row for each class."""
    rows, codes = np.nonzero(targets > NEGLIGIBLE * targets.sum(axis=1, keepdims=True))
    return rows, codes, targets[rows, codes]


def as_pair(proba: NDArray) -> NDArray:
    """Rows × two classes, from the second one's probabilities."""
    return np.column_stack([1 - proba, proba])


def clipped(predictions: NDArray) -> NDArray:
    """Probabilities from a regression on each class, or on the second of two."""
    shares = predictions.clip(0, 1)
    if shares.shape[1] == 1:
        return as_pair(shares)
    shares[~shares.any(axis=1)] = 1
    return shares / shares.sum(axis=1, keepdims=True)


def softmax(logits: NDArray) -> NDArray:
    """Probabilities from a logit for each class, or for the second of two."""
    if logits.shape[1] == 1:
        logits = np.hstack([np.zeros_like(logits), logits])
    odds = np.exp(logits - by_row(np.maximum, logits))
    odds /= by_row(np.add, odds)
    return odds
