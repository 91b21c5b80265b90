"""What each feature adds to a row's score, against an average row, for many rows at once.

A row's score is `class_scores @ contrast`, such as the log odds of its class against its rival.
The amounts always add up to that score, less the average row's. They are

- for a linear model, weight × (value − average);
- for trees, what each split on the row's path changes, where the splits below it are answered as
  the average row would answer them;
- for a blend, the weighted sum of its members' amounts;
- for any other model, Shapley values from pairs of opposite orders in which features are put in.
  One pair is exact unless three features interact.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.compute.arrays import splitmix64
from weakly.models import BoostedTrees, Forest, LinearProbabilityModel, SoftLogisticRegression
from weakly.models.linear import linear_scores
from weakly.models.targets import as_pair
from weakly.models.trees import CELLS_AT_ONCE
from weakly.positives import PUClassifier
from weakly.positives.blend import Blend
from weakly.positives.members import log_odds
from weakly.predictor.predictor import Predictor


class Explainable(NamedTuple):
    X: Any
    average: NDArray  # the row to compare with; 0 for words
    group: NDArray  # for each feature, the first of those that stand or fall with it

    @property
    def differences(self) -> sparse.csr_array:
        every_row = sparse.csr_array(np.ones((self.X.shape[0], 1)))
        return sparse.csr_array(self.X, dtype=float) - every_row @ sparse.csr_array(
            self.average[None]
        )

    @property
    def average_row(self) -> Any:
        row = self.average[None]
        return sparse.csr_array(row) if sparse.issparse(self.X) else row


def unit(predictor: Predictor) -> str:
    is_ridge = isinstance(predictor.end_model, LinearProbabilityModel)
    return "probability" if is_ridge and predictor.calibration is None else "log odds"


def class_scores(predictor: Predictor, X: Any) -> NDArray:
    """Rows × classes, in the model's `unit`. Only the differences within a row mean anything."""
    if unit(predictor) == "probability":  # unclipped, so that it is linear
        scores = linear_scores(predictor.end_model, X)
        return as_pair(scores) if scores.shape[1] == 1 else scores
    logs = np.log(predictor.probabilities(X).clip(1e-15))
    return logs - logs.mean(axis=1, keepdims=True)


def contributions(
    predictor: Predictor, rows: Explainable, contrast: NDArray, pairs: int = 1
) -> sparse.csr_array:
    """Rows × features, each group's amount under its first. A row of `contrast` sums to 0."""
    amounts = _of_end_model(replace(predictor, if_unread=None), rows, contrast, pairs)
    if predictor.if_unread is None or not (unread := predictor.encoder.unread(rows.X)).any():
        return amounts
    # Their own calibration scales each amount. What is left is put down to the missing meaning.
    amounts = sparse.diags_array(np.where(unread, predictor.if_unread.scale, 1)) @ amounts
    above_average = class_scores(predictor, rows.X) - class_scores(predictor, rows.average_row)
    left = ((above_average * contrast).sum(axis=1) - amounts.sum(axis=1))[unread]
    cells = (
        np.flatnonzero(unread),
        np.full(len(left), predictor.encoder.sections["embedding"].start),
    )
    return sparse.csr_array(amounts + sparse.csr_array((left, cells), amounts.shape))


def _of_end_model(
    predictor: Predictor, rows: Explainable, contrast: NDArray, pairs: int
) -> sparse.csr_array:
    model, calibration = predictor.end_model, predictor.calibration
    scaled = contrast * (1 if calibration is None else calibration.scale)
    # With two classes the models have one output: the second class's logit, less the first's.
    by_output = scaled[:, 1:] if contrast.shape[1] == 2 else scaled
    if isinstance(model, PUClassifier) and model.encoder_ is None:
        model = Blend(model.models_, model.weights_)
    if isinstance(model, Blend):
        members = zip(model.models, model.weights, strict=True)
        parts = [_of_logits(member, rows, weight * by_output, pairs) for member, weight in members]
    elif isinstance(model, SoftLogisticRegression | BoostedTrees):
        parts = [_of_logits(model, rows, by_output, pairs)]
    else:
        return _grouped(_shapley(partial(class_scores, predictor), rows, contrast, pairs), rows)
    if calibration is not None and calibration.weights is not None:
        parts.append(_linear(calibration.weights.T, rows, contrast))
    return _grouped(sum(parts[1:], parts[0]), rows)


def _grouped(amounts: sparse.csr_array, rows: Explainable) -> sparse.csr_array:
    amounts = sparse.csr_array(
        (amounts.data, rows.group[amounts.indices], amounts.indptr), amounts.shape
    )
    amounts.sum_duplicates()
    return amounts


def _of_logits(model: Any, rows: Explainable, by_output: NDArray, pairs: int) -> sparse.csr_array:
    if isinstance(model, SoftLogisticRegression):
        return _linear(model.coef_, rows, by_output)
    if isinstance(model, BoostedTrees):
        return _trees(model, rows, by_output)
    if isinstance(model, Forest):
        return _widened(by_output * model.amounts(rows.X, rows.average), model.columns, rows)
    return _shapley(lambda X: log_odds(model, X)[:, None], rows, by_output, pairs)


def _linear(weights: NDArray, rows: Explainable, by_output: NDArray) -> sparse.csr_array:
    """`weights` is outputs × features."""
    amounts = rows.differences
    slopes = np.zeros(amounts.nnz)
    row = _row_of_entries(amounts)
    # A contrast names two classes, so this is two rounds however many there are.
    for output in np.argsort(by_output == 0, axis=1).T[: (by_output != 0).sum(axis=1).max()]:
        slopes += by_output[row, output[row]] * weights[output[row], amounts.indices]
    amounts.data *= slopes
    return amounts


def _row_of_entries(matrix: sparse.csr_array) -> NDArray:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def _trees(model: BoostedTrees, rows: Explainable, by_output: NDArray) -> sparse.csr_array:
    X, average = rows.X[:, model.columns_], rows.average[model.columns_]
    X = X.toarray() if sparse.issparse(X) else X
    amounts = np.zeros(X.shape)
    for output, factors in enumerate(by_output.T):
        features, thresholds = model.features_[output], model.thresholds_[output]
        values = _node_values(average[features] > thresholds, model.leaves_[output])
        wanted = np.flatnonzero(factors)
        step = max(1, CELLS_AT_ONCE // max(1, len(features)))
        for some in (wanted[start : start + step] for start in range(0, len(wanted), step)):
            amounts[some] += factors[some, None] * _walk(X[some], features, thresholds, values)
    return _widened(amounts, model.columns_, rows)


def _widened(amounts: NDArray, columns: NDArray, rows: Explainable) -> sparse.csr_array:
    found = sparse.csr_array(amounts)
    return sparse.csr_array((found.data, columns[found.indices], found.indptr), rows.X.shape)


def _node_values(goes_right: NDArray, leaves: NDArray) -> NDArray:
    """Trees × nodes: the leaf that the average row would reach from each node."""
    levels = [leaves]
    while (width := levels[0].shape[1] // 2) >= 1:
        turns = goes_right[:, width - 1 : 2 * width - 1]
        levels.insert(0, np.where(turns, levels[0][:, 1::2], levels[0][:, ::2]))
    return np.hstack(levels)


def _walk(X: NDArray, features: NDArray, thresholds: NDArray, values: NDArray) -> NDArray:
    """Rows × columns: the changes of value along each row's paths, by the column split on."""
    (n_trees, n_splits), cells = features.shape, X.ravel()
    trees, row_starts = np.arange(n_trees), np.arange(len(X))[:, None] * X.shape[1]
    nodes, value = np.zeros((len(X), n_trees), np.intp), values[:, 0]
    amounts = np.zeros(X.size)
    for _ in range(n_splits.bit_length()):
        at = nodes + trees * n_splits
        cell = row_starts + features.take(at)
        nodes = 2 * nodes + 1 + (cells.take(cell) > thresholds.take(at))
        value, before = values.take(nodes + trees * values.shape[1]), value
        amounts += np.bincount(cell.ravel(), (value - before).ravel(), X.size)
    return amounts.reshape(X.shape)


def _shapley(
    scores: Callable[[Any], NDArray], rows: Explainable, contrast: NDArray, pairs: int
) -> sparse.csr_array:
    """Step s of an order puts in the s-th group of every row that has as many, and scores those."""
    differences = rows.differences
    n_features, row = differences.shape[1], _row_of_entries(differences)
    players, player = np.unique(
        row * n_features + rows.group[differences.indices], return_inverse=True
    )
    owner, group = np.divmod(players, n_features)
    sizes = np.bincount(owner, minlength=len(contrast))
    start = contrast @ scores(rows.average_row)[0]
    actual = np.asarray(rows.X[row, differences.indices], float) if len(row) else np.empty(0)

    def score(is_in: NDArray, active: NDArray) -> NDArray:
        kept = np.where(is_in[player], actual, rows.average[differences.indices])
        X = _with_entries(rows, differences, kept)[active]
        return (scores(X) * contrast[active]).sum(axis=1)

    amounts = np.zeros(len(players))
    for pair in range(pairs):
        # The order comes from the features alone, so no row's amounts depend on another row.
        order = np.lexsort((splitmix64(group + pair * n_features), owner))
        forward = np.argsort(order) - (sizes.cumsum() - sizes)[owner]
        for turn in (forward, sizes[owner] - 1 - forward):
            last = start.copy()
            for step in range(sizes.max(initial=0)):
                active = sizes > step
                now = score(turn <= step, active)
                amounts[turn == step] += (now - last[active]) / (2 * pairs)
                last[active] = now
    return sparse.csr_array((amounts, (owner, group)), differences.shape)


def _with_entries(rows: Explainable, where: sparse.csr_array, values: NDArray) -> Any:
    """`rows.X`, with other values in the places of the entries of `where`."""
    X = rows.X.astype(float)
    X[_row_of_entries(where), where.indices] = values
    return X
