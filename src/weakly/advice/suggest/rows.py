"""Rows worth labelling: one typical row from each cluster, with more clusters where doubt is.

While the class shares are a guess, the first rows also lean to those that tell most about them.
"""

from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from weakly.advice.data import EvaluationData, ScoredRows, check_count
from weakly.base.errors import WeaklyError, warn, with_warnings
from weakly.base.names import UNKNOWN
from weakly.base.wording import SETTLING_ANSWERS
from weakly.classifier import WeakClassifier
from weakly.compute import progress
from weakly.compute.arrays import turns
from weakly.models.calibration import centred_logits, softened
from weakly.models.targets import softmax
from weakly.positives.posterior import Z

_DIMENSIONS = 64
_DRAWS = 32  # of the class shares
_MOST_CLUSTERS = 500  # past this, each gives several rows


class RowToLabel(TypedDict):
    index: int
    predicted: Any
    probability: float
    reason: str


class RowSuggestions(TypedDict):
    rows: list[RowToLabel]
    warnings: list[str]


@with_warnings
def suggest_rows(
    model: WeakClassifier, X: Any, n: int = 50, *, y: Any = None, votes: Any = None
) -> RowSuggestions:
    """Pick the rows most worth labelling. Give their labels to `fit` as `answers`.

    The first ones settle the class shares, if those are a guess, and the rest teach the model.
    They are no random sample. None repeats another, was fitted with its label, or has one in `y`.

    Parameters
    ----------
    model : WeakClassifier
        Fitted.
    X : table
        A data frame or a path.
    n : int
        How many rows to pick.
    y : array-like or str, optional
        True labels, null where unknown, or the name of their column.
    votes : Votes, optional
        On the rows of `X`, for a model that was fitted with `votes`.

    Returns
    -------
    dict
        Plain data, with the keys that docs/advice.md lists.
    """
    check_count(n)
    return rows_to_label(EvaluationData(model, X, y, votes), n)


def rows_to_label(data: EvaluationData, n: int) -> RowSuggestions:
    sample = data.sample
    progress.begin("Picking rows")
    _, firsts, group = np.unique(sample.hashes, return_index=True, return_inverse=True)
    is_open = np.bincount(group, sample.fitted | (sample.rows.y != UNKNOWN)) == 0
    if not is_open.any():
        raise WeaklyError("Every row has a label already, or is the same as one that has.")
    if is_open.sum() < n:
        warn(f"Only {is_open.sum():,} different rows are left to label.")
    # Doubt alone would pick only odd rows, and a fit on those misjudges the ordinary ones.
    doubts = doubt(sample.proba * data.predictor.decision.weights)
    predicted = data.predictor.decision(sample.proba)
    teaching, sizes = doubts + doubts.mean() + 1e-9, np.bincount(predicted)[predicted]
    stages = [(teaching / np.sqrt(sizes), n)]  # so that a rare class gets its turn
    if (shares := data.summary.shares).basis == "guess":
        settling = share_information(sample.proba, shares.interval) ** 2
        evened = teaching / sizes
        wanted = max(SETTLING_ANSWERS - data.summary.counts.labelled, 0)
        stages.insert(0, (settling / settling.sum() + evened / evened.sum(), min(n, wanted)))
    pool, chosen = firsts[is_open], np.empty(0, int)
    points = _embedded(sample.X[pool], data.predictor.encoder.has_text)
    for weight, up_to in stages:
        left = np.setdiff1d(np.arange(len(pool)), chosen)
        if len(left) and len(chosen) < up_to:
            with_copies = np.bincount(group, weight)[is_open]
            typical = _typical(points[left], with_copies[left], up_to - len(chosen))
            chosen = np.append(chosen, left[typical])
    return {
        "rows": [
            {
                "index": int(sample.rows.place[row]),
                "predicted": data.classes[predicted[row]],
                "probability": float(sample.proba[row, predicted[row]]),
                "reason": _reason(sample, row, predicted[row], doubts[row]),
            }
            for row in pool[chosen]
        ],
        "warnings": [],
    }


def share_information(proba: NDArray, interval: NDArray) -> NDArray:
    """The mutual information between each row's class and shares that lie in these intervals."""
    low, high = special.logit(interval.clip(1e-3, 1 - 1e-3)).T
    shifts = np.random.default_rng(0).normal(0, (high - low) / (2 * Z), (_DRAWS, len(low)))
    logits = softened(centred_logits(proba))
    mean, entropy = np.zeros_like(logits), np.zeros(len(logits))
    for shift in shifts:
        shifted = softmax(logits + shift)
        mean += shifted / _DRAWS
        entropy += special.entr(shifted).sum(axis=1) / _DRAWS
    return (special.entr(mean).sum(axis=1) - entropy).clip(1e-6)


def doubt(standing: NDArray) -> NDArray:
    """1 where the two leading classes tie, and 0 where one is certain."""
    second, first = np.partition(standing, -2, axis=1)[:, -2:].T
    return 1 - (first - second) / standing.sum(axis=1)


def _embedded(X: Any, is_text: bool) -> NDArray:
    X = X.astype(float) if sparse.issparse(X) else np.nan_to_num(X.astype(float))
    if X.shape[1] > _DIMENSIONS:
        directions, sizes, _ = randomized_svd(X, min(_DIMENSIONS, X.shape[0]), random_state=0)
        X = directions * sizes
    X = X.toarray() if sparse.issparse(X) else X
    return normalize(X) if is_text else X


def _typical(points: NDArray, weight: NDArray, n: int) -> NDArray:
    """The points nearest the centres of weighted k-means, those of the heaviest clusters first."""
    k = min(n, _MOST_CLUSTERS, len(np.unique(points.round(4), axis=0)))
    means = KMeans(k, n_init=1, max_iter=20, random_state=0).fit(points, sample_weight=weight)
    cluster = means.labels_
    distance = np.linalg.norm(points - means.cluster_centers_[cluster], axis=1)
    return np.lexsort((-np.bincount(cluster, weight)[cluster], turns(cluster, distance)))[:n]


def _reason(sample: ScoredRows, row: int, predicted: int, closeness: float) -> str:
    if sample.rows.votes is not None:
        votes = sample.rows.votes[row]
        supported = set(votes.schema.voted_for[votes.matrix.indices]) - {-1}
        if not votes.covered[0]:
            return "no rule votes"
        if len(supported) > 1:
            return "the rules conflict"
        if supported - {predicted}:
            return "the classifier overrules the rules"
    return "the classifier is unsure" if closeness > 0.5 else "typical of many rows"
