"""Scores that need no negatives.

Each assumes that the known positives are a random sample of the positives. `known` is true on
them, `predicted` on the rows called positive, and all rows together are the population.
"""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from weakly.base import metrics
from weakly.base.errors import WeaklyError, nearest
from weakly.positives.known import check_counts, known_flags

NAMES = ("auc", "lee_liu", "neg_c_prime", "precision", "recall", "f1")


def c_prime(predicted: Any, known: Any) -> float:
    """C′ = P(h = 0 | known) + P(h = 1 | unlabeled), which ranks as the true error rates' sum does.

    Lower is better, and 1 is chance.
    """
    predicted, known = _flags(predicted, known)
    return float(1 - predicted[known].mean() + predicted[~known].mean())


def lee_liu(predicted: Any, known: Any) -> float:
    """recall² / P(h = 1), which is precision × recall over the share of positives.

    Higher is better. Calling every row positive scores 1, and calling none scores 0.
    """
    predicted, known = _flags(predicted, known)
    return float(predicted[known].mean() ** 2 / predicted.mean()) if predicted.any() else 0.0


def auc(scores: Any, known: Any) -> float:
    """The chance that a known positive outscores an unlabeled row. It rises with the true AUC."""
    _, known = _flags(scores, known)
    return cast(float, metrics.auc(np.asarray(scores), known))


def estimate(predicted: Any, known: Any, prior: float) -> dict[str, float]:
    """Estimates of the true precision, recall and F1, given the share of positives.

    Recall is measured on the known positives, so they must not have been trained on. Precision is
    prior × recall / P(h = 1), and is as wrong as `prior` is.
    """
    predicted, known = _flags(predicted, known)
    return from_rates(predicted[known].mean(), predicted.mean(), prior)


def from_rates(recall: float, called: float, prior: float) -> dict[str, float]:
    """`estimate`, from the shares of known positives and of all rows that are called positive."""
    check_prior(prior)
    hits = min(prior * recall, called)
    return {
        "precision": float(hits / called) if called else 0.0,
        "recall": float(recall),
        "f1": float(2 * hits / (prior + called)),
    }


def check_prior(prior: float, listed_share: float = 0.0) -> None:
    if not 0 < prior <= 1:
        raise WeaklyError(f"prior is the share of positives, above 0 and at most 1, not {prior!r}.")
    if prior < listed_share - 1e-9:
        raise WeaklyError(
            f"prior is {prior:g}, but the known positives alone are {listed_share:.3g} of the rows."
        )


def _flags(predicted: Any, known: Any) -> tuple[NDArray, NDArray]:
    predicted = np.asarray(predicted, dtype=bool)
    _, known = known_flags(known, len(predicted))
    check_counts(known.sum(), (~known).sum())
    return predicted, known


@dataclass(frozen=True)
class _Scorer:
    name: str
    prior: float | None

    def __call__(self, model: Any, X: Any, y: Any) -> float:
        if self.name == "auc":
            if hasattr(model, "decision_function"):
                return auc(model.decision_function(X), y)
            return auc(model.predict_proba(X)[:, 1], y)
        predicted = model.predict(X) == model.classes_[1]
        if self.name == "lee_liu":
            return lee_liu(predicted, y)
        if self.name == "neg_c_prime":
            return -c_prime(predicted, y)
        return estimate(predicted, y, self.prior or 1.0)[self.name]


def pu_scorer(name: str, *, prior: float | None = None) -> _Scorer:
    """A scorer for `GridSearchCV` and its kin, where `y` marks known positives. Higher is better.

    Parameters
    ----------
    name : str
        One of "auc" (known against unlabeled rows), "lee_liu" (recall² / P(h = 1)), "neg_c_prime"
        (−C′), or an estimate of the true "precision", "recall" or "f1".
    prior : float, optional
        The share of positives among all rows, which "precision" and "f1" need.

    Returns
    -------
    callable
        The scorer, which takes a fitted estimator, `X` and `y`.
    """
    if name not in NAMES:
        raise WeaklyError(f"There is no score named {name!r}. {nearest(name, NAMES)}")
    if prior is not None:
        check_prior(prior)
    elif name in ("precision", "f1"):
        raise WeaklyError(
            f"Estimating {name} needs the share of positives: use pu_scorer({name!r}, prior=...). "
            "PUClassifier's prior_ estimates it."
        )
    return _Scorer(name, prior)
