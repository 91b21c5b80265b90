"""The correction by labels:  z′ = a·z + b + x·W + v·U,  for logits z, features x and votes v.

The priors are normal, and centred on changing nothing. a and b are fitted first. W and U are then
fitted at each of several prior spreads, and those fits and no correction at all are averaged by
their held-out likelihood: sound sources are left alone, and biased ones overruled.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from weakly.base import constants
from weakly.base.names import UNKNOWN
from weakly.compute import progress
from weakly.compute.blocks import Blocks
from weakly.dataset.rows import Rows
from weakly.dataset.sample import Sample
from weakly.models.calibration import Calibration, fit_calibration
from weakly.models.lbfgs import minimise
from weakly.models.linear import Moments, cost
from weakly.models.logistic import log_loss
from weakly.models.matrix import Matrix
from weakly.models.targets import softmax
from weakly.training.soft_labels import SoftLabels
from weakly.votes import VoteSchema

ANCHORS = 300
MOST_NARROWED = 600  # labels; with more, the dense products cost more than they save
STOPPING_GAP = 5.0  # a spread whose held-out log-likelihood trails by this ends the search


@dataclass(frozen=True)
class Correction:
    schema: VoteSchema | None
    calibration: Calibration
    columns: NDArray  # of the features and then the votes: those that labelled rows have
    weights: NDArray  # those columns × classes

    def __call__(self, logits: NDArray, X: Matrix, rows: Rows) -> NDArray:
        return self.of(logits, _with_votes(X, rows, self.schema).select(self.columns))

    def of(self, logits: NDArray, selected: Matrix) -> NDArray:
        return self.calibration(logits) + selected @ self.weights


def correct(soft: SoftLabels, sample: Sample, schema: VoteSchema | None) -> SoftLabels:
    progress.begin("Correcting by labels")
    rows, targets, n_labels = _examples(soft, sample)
    logits, fold = soft.held_out(sample)[rows], sample.fold[rows]

    X = _with_votes(sample.features, sample.rows, schema)
    scale = _unit_variance(
        X, [*sample.encoded.sections, slice(sample.features.shape[1], None)], sample
    )
    columns = np.union1d(np.arange(X.dense.shape[1]), X.dense.shape[1] + X.rest[rows].indices)
    X, scale = X.select(columns), scale[columns]
    centre = sample.mean(X.dense).astype(np.float32)
    # A constant column lets the bias keep up: sharper logits need another for the same shares.
    # It is small if there are many classes, as each then has few labels to tell its share.
    constant = 1 / (logits.shape[1] - 1)
    dense = np.column_stack([np.full(len(rows), constant, X.dtype), X.dense[rows] - centre])
    labelled, expand = _narrowed(Matrix(dense, X.rest[rows]).scaled(np.insert(scale, 0, 1)))

    def averaged(fits: list[tuple[Calibration, NDArray]], odds: NDArray) -> Correction:
        mean = expand(np.tensordot(odds, [weights for _, weights in fits], 1))
        bias = constant * mean[0] + odds @ np.array([each.bias for each, _ in fits])
        weights = scale[:, None] * mean[1:]
        a = float(odds @ [each.scale for each, _ in fits])
        calibration = Calibration(a, bias - centre @ weights[: len(centre)])
        return Correction(schema, calibration, columns, weights)

    trains = [fold != held for held in range(sample.n_folds)] + [np.ones(len(rows), bool)]
    log_shares = np.log(soft.shares(sample).clip(1e-6))
    paths = [_path(logits[t], labelled[t], targets[t], log_shares) for t in trains]
    steps, losses = [], []
    for fits in zip(*paths, strict=True):
        held_out = np.empty_like(logits)
        for train, (calibration, weights) in zip(trains[:-1], fits, strict=False):
            held_out[~train] = calibration(logits[~train]) + labelled[~train] @ weights
        steps.append(fits)
        losses.append(log_loss(held_out[:n_labels], targets[:n_labels])[0])
        if losses[-1] > min(losses) + STOPPING_GAP:
            break
    odds = special.softmax(-np.array(losses, np.float32))
    *by_fold, whole = (averaged(list(fits), odds) for fits in zip(*steps, strict=True))
    corrected = [each.of(z, X) for each, z in zip(by_fold, soft.by_fold, strict=True)]
    return soft.then(whole, whole.of(soft.logits, X), corrected)


def _examples(soft: SoftLabels, sample: Sample) -> tuple[NDArray, NDArray, int]:
    """The labelled rows and then any anchors, their targets, and the number of the former.

    Answers tend to be picked where the logits mislead, and alone would overturn them everywhere.
    So beside answers, some random rows keep the logits that they have.
    """
    rows = np.flatnonzero(sample.labels != UNKNOWN)
    weight = sample.weight[rows, None]
    targets = np.eye(soft.logits.shape[1])[sample.labels[rows]] * weight / weight.mean()
    n_labels, n_answers = len(rows), sample.rows.chosen[rows].sum()
    others = np.flatnonzero(sample.uniform & ~sample.rows.is_known)
    if n_answers and soft.labeller.stages and len(others):
        anchors = others[np.argsort(sample.group[others], kind="stable")[:ANCHORS]]
        weight = constants.ANCHOR_WEIGHT * n_answers / len(anchors)
        rows = np.append(rows, anchors)
        targets = np.vstack([targets, weight * softmax(soft.held_out(sample)[anchors])])
    return rows, targets.astype(np.float32), n_labels


def _narrowed(X: Matrix) -> tuple[Matrix, Callable[[NDArray], NDArray]]:
    """Fewer columns with the same inner products between rows, and the way back for their weights.

    Penalised weights lie in the span of the rows, so a hundred labels need a hundred columns.
    """
    if X.shape[0] >= min(X.shape[1], MOST_NARROWED):
        return X, lambda weights: weights
    values, vectors = np.linalg.eigh(X.dense @ X.dense.T + (X.rest @ X.rest.T).toarray())
    roots, vectors = np.sqrt(values[values > 1e-4]), vectors[:, values > 1e-4]
    narrow = Matrix.of(vectors * roots, dtype=X.dtype)
    return narrow, lambda weights: X.transposed_times(vectors / roots @ weights)


def _path(
    logits: NDArray, X: Matrix, targets: NDArray, log_shares: NDArray
) -> Iterator[tuple[Calibration, NDArray]]:
    """No correction, then a and b alone, then with weights at each spread."""
    weights = np.zeros((X.shape[1] + 1, logits.shape[1]), np.float32)
    yield Calibration(1.0, weights[-1]), weights[:-1]
    calibration = fit_calibration(
        logits, targets, constants.SCALE_SD, constants.BIAS_SD, log_shares
    )
    yield calibration, weights[:-1]
    blocks, offset = Blocks.of((X, targets)), calibration(logits)
    moments = Moments.of(blocks, fit_intercept=False, widest=0) if len(targets) else None
    for spread in constants.SPREADS:
        if moments is not None:
            objective = partial(cost, blocks, partial(_loss, offset), spread**-2, moments.total)
            solve = moments.solver(0.5 / logits.shape[1], spread**-2)
            weights = minimise(objective, weights, solve, tol=5e-3, max_iter=1000)[0]
        yield calibration, weights[:-1]


def _loss(offset: NDArray, scores: NDArray, targets: NDArray) -> tuple[float, NDArray]:
    return log_loss(offset + scores, targets)


def _with_votes(X: Matrix, rows: Rows, schema: VoteSchema | None) -> Matrix:
    if schema is None or rows.votes is None:
        return X
    votes = rows.votes.on(schema).matrix.astype(X.dtype)
    return Matrix(X.dense, sparse.hstack([X.rest, votes], "csr"))


def _unit_variance(X: Matrix, spans: list[slice], sample: Sample) -> NDArray:
    """For each column, the factor that gives its span a total variance of 1."""
    mass = (sample.weight / sample.weight.sum()).astype(X.dtype)
    variance = X.squared().transposed_times(mass) - X.transposed_times(mass) ** 2
    scale = np.empty_like(variance)
    for span in spans:
        scale[span] = max(variance[span].sum(), 1e-2) ** -0.5
    return scale
