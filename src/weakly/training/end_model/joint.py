"""The linear end models of a multi-label fit, in one pass over the rows for all the classes.

Each class has its own logistic regression. `targets` are rows × 2·classes: each no, then each yes.
"""

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from weakly.base import constants
from weakly.compute import progress
from weakly.compute.arrays import index_in
from weakly.compute.blocks import Blocks
from weakly.dataset.encoded import EncodedBlock
from weakly.dataset.rows import Rows
from weakly.dataset.sample import Sample
from weakly.models import SoftLogisticRegression
from weakly.models.calibration import Calibration, fit_calibration
from weakly.models.lbfgs import Solve, minimise
from weakly.models.linear import Batch, Moments, cost, store
from weakly.models.logistic import WIDEST, log_loss
from weakly.models.matrix import Matrix
from weakly.models.targets import softmax
from weakly.training.end_model.default import TOL
from weakly.training.end_model.labelled import EndModel, LabelledSample, tempered
from weakly.training.soft_labels import Labeller

View = Callable[[Rows], Rows]  # gives a block as one class sees it
_CENTRED = np.array([-0.5, 0.5], np.float32)  # from log odds to the logits of no and yes
_TRIGGER_PRECISION, _TRIGGER_ROWS = 0.9, 3


def fit_jointly(
    labelled: Sequence[LabelledSample], all_rows: Blocks[Rows], views: Sequence[View]
) -> list[EndModel]:
    """`all_rows` are those of a table that is larger than its sample, with all classes."""
    progress.begin("Fitting the end model")
    samples = [each.sample for each in labelled]
    sample, wanted = samples[0], [each.held_out() for each in labelled]
    folds = np.column_stack([each.fold for each in samples])
    scale = _trigger_scale(samples)
    X = sample.features.scaled(scale)
    solver = _Solver.of(Blocks.of((X, _targets(labelled, None))))

    def fit(held: int | None, C: float, start: NDArray | None = None) -> NDArray:
        targets = _targets(labelled, held)
        kept = targets.any(axis=1)
        return solver.fit(Blocks.of((X[kept], targets[kept])), C, start)

    def calibrated(weights: NDArray) -> tuple[list[Calibration], float]:
        """On the first fold: each class's calibration, and their loss."""
        odds, found, loss = X @ weights[:-1] + weights[-1], [], 0.0
        for code, rows in enumerate(folds.T == 0):
            logits, targets = np.outer(odds[rows, code], _CENTRED), wanted[code][rows]
            found.append(fit_calibration(logits, targets))
            loss += log_loss(found[-1](logits), targets)[0]
        return found, loss

    C, first = constants.END_CS[0], fit(0, constants.END_CS[0])
    least = calibrated(first)[1]
    for lower in constants.END_CS[1:]:
        candidate = fit(0, lower, first)
        if (loss := calibrated(candidate)[1]) >= least:
            break
        C, first, least = lower, candidate, loss

    odds = np.zeros(folds.shape, np.float32)
    for held in range(folds.max() + 1):
        weights = fit(held, C) if held else first  # another fold's have seen this one's rows
        odds += (folds == held) * (X @ weights[:-1] + weights[-1])
    logits = [np.outer(each, _CENTRED) for each in odds.T]
    calibrations = [*map(fit_calibration, logits, wanted)]
    out_of_fold = [softmax(each(z)) for each, z in zip(calibrations, logits, strict=True)]
    if sample.is_whole:
        weights = fit(None, C, first)
    else:
        # More rows need another scale, which only rows that the model has not seen can tell.
        progress.begin("Encoding rows")
        labellers = [each.soft.labeller for each in labelled]
        parts = sample.encoded.block_encoder, scale, labellers, labelled[0].temperature
        blocks = all_rows.map(partial(_batch, *parts, sample.rows.place, folds == 0, views)).keep()
        progress.begin("Fitting the end model")
        solver = _Solver.of(unseen := blocks.map(_without_held))
        calibrations = calibrated(weights := solver.fit(unseen, C, first))[0]
        weights = solver.fit(blocks.map(itemgetter(0, 1)), C, weights)
    coef = sample.encoded.scaler.folded(weights[:-1] * scale[:, None])
    weights = np.vstack([coef, weights[-1]], dtype=weights.dtype)
    return [*map(EndModel, map(_model, weights.T), calibrations, out_of_fold)]


class _Solver(NamedTuple):
    """All folds and classes have much the same curvature, which is dear to invert."""

    moments: Moments
    inverses: dict[float, Solve]  # by C

    @classmethod
    def of(cls, blocks: Blocks[Batch]) -> "_Solver":
        return cls(Moments.of(blocks, True, WIDEST), {})

    def fit(self, blocks: Blocks[Batch], C: float, start: NDArray | None) -> NDArray:
        no, yes = np.split(blocks.sum(lambda batch: batch[1].sum(axis=0, dtype=float)), 2)
        shares = ((yes + 0.5) / (no + yes + 1)).astype(np.float32)
        if start is None:
            start = np.zeros((len(self.moments.centre) + 1, len(shares)), np.float32)
            start[-1] = special.logit(shares)
        if C not in self.inverses:
            curvature = max(float(np.mean(shares * (1 - shares))), 1e-3) / 2
            self.inverses[C] = self.moments.solver(curvature / len(shares), 1 / C)
        objective = partial(cost, blocks, _loss, 1 / C, self.moments.total)
        return minimise(objective, start, self.inverses[C], TOL, 1000)[0]


def _loss(odds: NDArray, targets: NDArray) -> tuple[float, NDArray]:
    loss, slopes = log_loss(odds.reshape(-1, 1), np.stack(np.hsplit(targets, 2), 2).reshape(-1, 2))
    return loss, slopes.reshape(odds.shape)


def _side_by_side(by_class: Sequence[NDArray]) -> NDArray:
    return np.stack(by_class, axis=2).reshape(len(by_class[0]), -1).astype(np.float32)


def _targets(labelled: Sequence[LabelledSample], held: int | None) -> NDArray:
    return _side_by_side([each.targets(held) for each in labelled])


def _batch(
    encode: Callable[[Rows], EncodedBlock],
    scale: NDArray,
    labellers: list[Labeller],
    temperature: float,
    sampled: NDArray,
    is_held: NDArray,
    views: Sequence[View],
    rows: Rows,
) -> tuple[Matrix, NDArray, tuple[NDArray, ...]]:
    """With the cells of its targets that `is_held` marks, on the rows at the `sampled` places."""
    encoded = encode(rows)
    rows, X = encoded.taken(rows), encoded.scaled
    pairs = zip(labellers, views, strict=True)
    by_class = (each(encoded.for_labeller, view(rows)) for each, view in pairs)
    proba = _side_by_side([tempered(each, temperature) for each in by_class])
    at = index_in(rows.place, sampled)
    held = np.nonzero(np.tile(is_held[at] & (at >= 0)[:, None], 2))
    return X.scaled(scale), proba * rows.own_weight[:, None].astype(proba.dtype), held


def _without_held(block: tuple[Matrix, NDArray, tuple[NDArray, ...]]) -> Batch:
    X, targets, held = block
    (targets := targets.copy())[held] = 0
    return X, targets


def _trigger_scale(samples: Sequence[Sample]) -> NDArray:
    """A factor for each feature, which is large on terms that all but imply a vote for a class.

    A class often is its keyword. Under an even penalty, the model would miss that in a long text.
    """
    X = samples[0].features
    hits = np.zeros((X.shape[0], len(samples)), np.float32)
    for code, votes in enumerate(each.rows.votes for each in samples):
        if votes is not None:
            hits[:, code] = votes.matrix @ (votes.schema.label == 1) > 0
    has_term = (X.rest != 0).astype(np.float32)
    least = np.maximum(_TRIGGER_PRECISION * has_term.sum(axis=0), _TRIGGER_ROWS)
    is_trigger = np.zeros(len(least), bool)
    for left in hits.T:
        (terms,) = np.nonzero(has_term.T @ left >= least)
        found = has_term[left > 0][:, terms].toarray()
        # The fewest that cover the votes: the other words of a text that recurs are no triggers.
        while found.size and (counts := found.sum(axis=0)).max() >= _TRIGGER_ROWS:
            is_trigger[terms[best := counts.argmax()]] = True
            found = found[found[:, best] == 0]
    usual = abs(X.rest).sum(axis=0).clip(1e-9) / has_term.sum(axis=0).clip(1)
    factors = np.where(is_trigger, constants.TRIGGER_VALUE / usual, 1).clip(1)
    return np.append(np.ones(X.dense.shape[1]), factors).astype(np.float32)


def _model(weights: NDArray) -> SoftLogisticRegression:
    store(model := SoftLogisticRegression(), weights[:, None].copy())
    model.classes_ = np.arange(2)
    return model
