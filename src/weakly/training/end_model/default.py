"""The end model: fitted to the soft labels in each fold and on all rows, then calibrated.

A fold's model learns soft labels that were made without that fold's known rows. So its scores on
that fold are as a new row's would be.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import xlogy
from sklearn.base import clone

from weakly.base import constants
from weakly.base.errors import WeaklyError, warn
from weakly.compute import progress
from weakly.compute.blocks import Blocks
from weakly.dataset.read import TrainingData
from weakly.dataset.rows import Rows
from weakly.dataset.sample import Sample, Scaler
from weakly.features import Encoder
from weakly.models import BoostedTrees, SoftLogisticRegression
from weakly.models.calibration import Calibration, bias_for_shares, centred_logits, fit_calibration
from weakly.models.linear import Batch
from weakly.models.logistic import log_loss
from weakly.models.targets import softmax
from weakly.training.soft_labels import Labeller, SoftLabels

TOL = 1e-2  # the calibration takes up what a tighter fit would add
CLOSE_ENOUGH = 0.003  # a divergence per row at which trees could add nothing


class EndModel(NamedTuple):
    model: Any
    calibration: Calibration | None
    out_of_fold: NDArray  # the sample's probabilities
    fits: tuple[Any, ...] = ()  # of each fold and then of all rows, for a refit to start from
    is_calibrated: bool = True


@dataclass(frozen=True)
class LabelledSample:
    """The sample with its soft labels."""

    sample: Sample
    soft: SoftLabels

    def targets(self, held: int | None = None) -> NDArray:
        """For all rows, or without the known rows of the fold `held`."""
        logits = self.soft.logits if held is None else self.soft.by_fold[held]
        rows = self.sample.rows
        weight = np.where(rows.external, 1, self.sample.weight)
        return self.soft.labeller.proba(logits, rows) * weight[:, None].astype(logits.dtype)

    def held_out(self) -> NDArray:
        """What the out-of-fold scores should match, weighted to stand for the table."""
        proba = self.soft.labeller.proba(self.soft.held_out(self.sample), self.sample.rows)
        return proba * self.sample.weight[:, None].astype(proba.dtype)

    def training_rows(self, held: int) -> NDArray:
        """All but one fold; or all, if the table is too small to spare it."""
        rows = self.sample.fold != held
        return rows if np.count_nonzero(self.sample.weight[rows]) >= 10 else np.ones_like(rows)

    def fit(self, model: Any, held: int | None = None) -> Any:
        rows = slice(None) if held is None else self.training_rows(held)
        return model.fit_targets(self._X(model)[rows], self.targets(held)[rows])

    def logits(self, model: Any, held: int | None = None) -> NDArray:
        rows = slice(None) if held is None else self.sample.fold == held
        return centred_logits(model.predict_proba(self._X(model)[rows])).astype(np.float32)

    def _X(self, model: Any) -> Any:
        is_linear = isinstance(model, SoftLogisticRegression)
        return self.sample.features if is_linear else self.sample.encoded.X


def fit_default(
    labelled: LabelledSample, data: TrainingData, settings: Any, start: tuple[Any, ...]
) -> EndModel:
    """`start` holds the `fits` of an earlier call with the same features and folds, or nothing."""
    progress.begin("Fitting the end model")
    X = labelled.sample.encoded.X
    if not np.isfinite(X.data if sparse.issparse(X) else X).all():
        raise WeaklyError(
            "The transformer's features hold NaN or infinity. Fill them in, as SimpleImputer does, "
            "or use the built-in encoding, or an end model that takes them."
        )
    sample, wanted, fits = labelled.sample, labelled.held_out(), list[Any]()
    logits = np.empty_like(wanted)
    model: Any = None
    for held in [*range(sample.n_folds), None]:
        if start:
            model = labelled.fit(copy(start[len(fits)]), held)
        elif model is None:
            model = _best_on_first_fold(labelled, settings.linear)
        else:  # another fold's weights have seen this one's rows, so only the last fit takes them
            model = copy(model) if held is None else clone(model)
            model = labelled.fit(model, held)
        if held is not None:
            logits[sample.fold == held] = labelled.logits(model, held)
        fits.append(model if settings.warm_start else None)

    calibration = fit_calibration(logits, wanted)
    out_of_fold = softmax(calibration(logits))
    if isinstance(model, BoostedTrees):
        warn_if_sampled(sample, data)
        return EndModel(model, calibration, out_of_fold, tuple(fits))
    if not sample.is_whole:
        encoded = sample.encoded
        batch = partial(_batch, encoded.encoder, encoded.scaler, labelled.soft.labeller)
        model = copy(model).fit_blocks(batches(data, batch))
        # Among so many rows, any one has little effect on its own score.
        calibration = fit_calibration(labelled.logits(model), wanted)
    if (units := sample.encoded.scaler.units) is not None:
        model = copy(model)
        model.coef_ = model.coef_ / units
    return EndModel(model, calibration, out_of_fold, tuple(fits))


def with_balance(fitted: EndModel, sample: Sample, balance: NDArray) -> EndModel:
    """Shifted, so that its mean probabilities over the table are the given shares."""
    was = fitted.calibration or Calibration(1.0, np.zeros(len(balance)))
    logits = was(centred_logits(fitted.model.predict_proba(sample.encoded.X)))
    calibration = Calibration(was.scale, was.bias + bias_for_shares(logits, balance, sample.weight))
    held_out = centred_logits(fitted.out_of_fold)
    out_of_fold = softmax(held_out + bias_for_shares(held_out, balance, sample.weight))
    return fitted._replace(calibration=calibration, out_of_fold=out_of_fold)


def batches(data: TrainingData, batch: Callable[[Rows], Batch]) -> Blocks[Batch]:
    progress.begin("Encoding rows")
    blocks = data.blocks.map(batch).keep()
    progress.begin("Fitting the end model")
    return blocks


def warn_if_sampled(sample: Sample, data: TrainingData) -> None:
    if not sample.is_whole:
        warn(
            f"The end model can't learn a block at a time, so it learnt from a sample of "
            f"{len(sample.fold):,} of {data.counts.in_table:,} rows. "
            "See --sample-size and --linear."
        )


def _batch(encoder: Encoder, scaler: Scaler, labeller: Labeller, rows: Rows) -> Batch:
    X = scaler(encoder(rows.features))
    return X, labeller(X, rows) * rows.own_weight[:, None].astype(X.dtype)


def _best_on_first_fold(labelled: LabelledSample, is_linear: bool) -> Any:
    """The best of the linear models; or trees, if they follow the soft labels far better."""
    wanted = labelled.held_out()[labelled.sample.fold == 0]
    entropy = -xlogy(wanted, wanted / wanted.sum(axis=1, keepdims=True).clip(1e-12)).sum()

    def divergence(model: Any) -> float:
        logits = labelled.logits(model, 0)
        return log_loss(fit_calibration(logits, wanted)(logits), wanted)[0] - entropy

    best = labelled.fit(SoftLogisticRegression(constants.END_CS[0], tol=TOL, warm_start=True), 0)
    least = divergence(best)
    for C in constants.END_CS[1:]:
        candidate = labelled.fit(copy(best).set_params(C=C), 0)
        if (left := divergence(candidate)) >= least:
            break
        best, least = candidate, left
    if (
        is_linear
        or labelled.sample.encoded.encoder.has_text
        or least <= CLOSE_ENOUGH * wanted.sum()
    ):
        return best
    trees = labelled.fit(BoostedTrees(80, learning_rate=0.2, max_depth=7, max_leaf_nodes=31), 0)
    # Trees can copy a rule's thresholds, errors and all. Only known rows could show that up.
    gain = 1 if labelled.sample.list_label.any() else constants.TREE_GAIN
    return trees if gain * divergence(trees) < least else best
