"""Rows worth labelling: one typical row from each cluster, with more clusters where doubt is.

While the class shares are a guess, the first rows also lean to those that tell most about them.
With several labels a row, each class's yes/no model has an equal say in one ranking.
"""

from itertools import compress
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from weakly.advice.data import EvaluationData, ScoredRows, check_count
from weakly.advice.multilabel.data import Data, MultiLabelData, data_for
from weakly.base.errors import WeaklyError, warn, with_warnings
from weakly.base.names import UNKNOWN
from weakly.base.wording import SETTLING_ANSWERS
from weakly.compute import progress
from weakly.compute.arrays import turns
from weakly.estimator import TableClassifier
from weakly.models.calibration import centred_logits, softened
from weakly.models.targets import softmax
from weakly.positives.posterior import Z

_DIMENSIONS = 64
_UNSURE = 0.5  # the doubt that is worth a mention
_DRAWS = 32  # of the class shares
_MOST_CLUSTERS = 500  # past this, each gives several rows


class RowToLabel(TypedDict):
    index: int
    predicted: Any  # with several labels a row, this and `probability` are lists
    probability: Any
    reason: str


class RowSuggestions(TypedDict):
    rows: list[RowToLabel]
    warnings: list[str]


class _Stage(NamedTuple):
    weight: NDArray  # of each row of the sample
    up_to: int  # rows, with those of earlier stages


@with_warnings
def suggest_rows(
    model: TableClassifier, X: Any, n: int = 50, *, y: Any = None, votes: Any = None
) -> RowSuggestions:
    """Pick the rows most worth labelling. Give their labels to `fit` as `answers`.

    The first ones settle the class shares, if those are a guess, and the rest teach the model.
    They are no random sample. None repeats another, was fitted with its label, or has one in `y`.

    Parameters
    ----------
    model : WeakClassifier or WeakMultiLabelClassifier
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
    return rows_to_label(data_for(model, X, y, votes), n)


def rows_to_label(data: Data, n: int) -> RowSuggestions:
    sample = data.sample
    progress.begin("Picking rows")
    _, firsts, group = np.unique(sample.hashes, return_index=True, return_inverse=True)
    # A row of which only some classes are known is still worth an answer.
    is_known = (sample.fitted | (sample.rows.y != UNKNOWN)).reshape(len(group), -1).all(axis=1)
    is_open = np.bincount(group, is_known) == 0
    if not is_open.any():
        raise WeaklyError("Every row has a label already, or is the same as one that has.")
    if is_open.sum() < n:
        warn(f"Only {is_open.sum():,} different rows are left to label.")
    stages = _pooled([_stages(each, n) for each in data.members])
    pool, chosen = firsts[is_open], np.empty(0, int)
    points = _embedded(sample.X[pool], data.predictor.encoder.has_text)
    for weight, up_to in stages:
        left = np.setdiff1d(np.arange(len(pool)), chosen)
        if len(left) and len(chosen) < up_to:
            with_copies = np.bincount(group, weight)[is_open]
            typical = _typical(points[left], with_copies[left], up_to - len(chosen))
            chosen = np.append(chosen, left[typical])
    if isinstance(data, MultiLabelData):
        return {"rows": [_with_classes(data, row) for row in pool[chosen]], "warnings": []}
    return {"rows": [_with_class(data, row) for row in pool[chosen]], "warnings": []}


def _stages(data: EvaluationData, n: int) -> list[_Stage]:
    """One to settle the shares, if they are a guess, and then one to teach."""
    proba, decision = data.sample.proba, data.predictor.decision
    # Doubt alone would pick only odd rows, and a fit on those misjudges the ordinary ones.
    doubts, predicted = doubt(proba * decision.weights), decision(proba)
    teaching, sizes = doubts + doubts.mean() + 1e-9, np.bincount(predicted)[predicted]
    last = _Stage(teaching / np.sqrt(sizes), n)  # so that a rare class gets its turn
    if (shares := data.summary.shares).basis != "guess":
        return [last]
    settling, evened = share_information(proba, shares.interval) ** 2, teaching / sizes
    wanted = max(SETTLING_ANSWERS - data.summary.counts.labelled, 0)
    return [_Stage(settling / settling.sum() + evened / evened.sum(), min(n, wanted)), last]


def _pooled(by_model: list[list[_Stage]]) -> list[_Stage]:
    """Each model's weights come to the same total, however rare its class."""
    if len(by_model) == 1:
        return by_model[0]
    settling = [stage for stages in by_model for stage in stages[:-1] if stage.up_to]
    return [
        _Stage(np.sum([w / w.sum() for w, _ in alike], axis=0), max(n for _, n in alike))
        for alike in (settling, [stages[-1] for stages in by_model])
        if alike
    ]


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


def doubt_of_each(proba: NDArray, cuts: NDArray) -> NDArray:
    """With several labels a row: 1 where a class's probability is at its cut."""
    no, yes = (1 - proba) * cuts, proba * (1 - cuts)
    return 1 - np.abs(yes - no) / (yes + no)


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


def _with_class(data: EvaluationData, row: int) -> RowToLabel:
    proba, decision = data.sample.proba[[row]], data.predictor.decision
    predicted = decision(proba)[0]
    return {
        "index": int(data.sample.rows.place[row]),
        "predicted": data.classes[predicted],
        "probability": float(proba[0, predicted]),
        "reason": _reason(data.sample, row, predicted, doubt(proba * decision.weights)[0]),
    }


def _with_classes(data: MultiLabelData, row: int) -> RowToLabel:
    rows, proba, cuts = data.sample.rows, data.sample.proba[row], data.predictor.thresholds
    has = data.predictor.decide(proba[None])[0]
    doubts = doubt_of_each(proba, cuts)
    reason = "typical of many rows"
    if doubts.max() > _UNSURE:
        reason = f"the classifier is unsure of {data.classes[doubts.argmax()]}"
    elif rows.votes is not None and not rows.votes[row].covered[0]:
        reason = "no rule votes"
    return {
        "index": int(rows.place[row]),
        "predicted": list(compress(data.classes, has)),
        "probability": proba[has].tolist(),
        "reason": reason,
    }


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
    return "the classifier is unsure" if closeness > _UNSURE else "typical of many rows"
