"""Scores that need no negatives, if the known positives are a random sample of the positives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from weakly.base import metrics
from weakly.base.errors import WeaklyError, nearest
from weakly.positives.known import check_counts, known_flags

NAMES = ("auc", "lee_liu", "neg_c_prime", "precision", "recall", "f1")


def auc(scores: NDArray, known: NDArray) -> float:
    """The chance that a known positive outscores an unlabeled row. It rises with the true AUC."""
    check_counts(known.sum(), (~known).sum())
    return cast(float, metrics.auc(scores, known))


def from_rates(recall: float, called: float, prior: float) -> dict[str, float]:
    """The true precision, recall and F1, from the shares that are called positive.

    `recall` is the share of held-out known positives, and `called` that of all rows. Precision is
    prior × recall / called, and is as wrong as `prior` is.
    """
    check_prior(prior)
    hits = min(prior * recall, called)
    return {
        "precision": float(hits / called) if called else 0.0,
        "recall": float(recall),
        "f1": float(2 * hits / (prior + called)),
    }


def rate_intervals(
    recall: float, n_known: float, called: float, n_rows: int, prior: float, ends: Sequence[float]
) -> dict[str, list[float]]:
    """95% intervals for `from_rates`, by the keys "precision_interval" and so on.

    `ends` is the interval of `prior`. Each of the three inputs is moved to the ends of its own
    interval in turn, and the falls that this causes add in squares, as do the rises.
    """
    inputs = [
        (recall, called, prior),
        *((each, called, prior) for each in metrics.exact_interval(recall * n_known, n_known)),
        *((recall, each, prior) for each in metrics.exact_interval(called * n_rows, n_rows)),
        *((recall, called, each) for each in ends),
    ]
    r, c, p = np.array(inputs).clip(1e-12).T
    # With no cap on the hits, which would hide what the inputs' doubt does near a precision of 1.
    moved = {"precision": p * r / c, "recall": r, "f1": 2 * p * r / (p + c)}
    intervals = {}
    for name, value in from_rates(recall, called, prior).items():
        shifts = moved[name] - moved[name][0]
        fall, rise = np.linalg.norm([shifts.clip(max=0), shifts.clip(min=0)], axis=1)
        intervals[f"{name}_interval"] = np.clip(
            [value - fall, moved[name][0] + rise], 0, 1
        ).tolist()
    return intervals


def check_prior(prior: float, listed_share: float = 0.0) -> None:
    if not 0 < prior <= 1:
        raise WeaklyError(f"prior is the share of positives, above 0 and at most 1, not {prior!r}.")
    if prior < listed_share - 1e-9:
        raise WeaklyError(
            f"prior is {prior:g}, but the known positives alone are {listed_share:.3g} of the rows."
        )


@dataclass(frozen=True)
class _Scorer:
    name: str
    prior: float | None

    def __call__(self, model: Any, X: Any, y: Any) -> float:
        if self.name == "auc":
            has_logits = hasattr(model, "decision_function")
            scores = model.decision_function(X) if has_logits else model.predict_proba(X)[:, 1]
            return auc(np.asarray(scores), known_flags(y, len(scores))[1])
        called = np.asarray(model.predict(X)) == model.classes_[1]
        _, known = known_flags(y, len(called))
        check_counts(known.sum(), (~known).sum())
        recall = called[known].mean()
        if self.name == "lee_liu":  # precision × recall, over the share of positives
            return float(recall**2 / called.mean()) if called.any() else 0.0
        if self.name == "neg_c_prime":  # C′ = P(h = 0 | known) + P(h = 1 | unlabeled)
            return -float(1 - recall + called[~known].mean())
        return from_rates(recall, called.mean(), self.prior or 1.0)[self.name]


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
