"""The default end model: linear or trees, fitted in each fold and on all rows, and calibrated."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import xlogy
from sklearn.base import clone

from weakly.base import constants
from weakly.base.errors import WeaklyError
from weakly.compute import progress
from weakly.dataset.sample import Sample
from weakly.models import BoostedTrees, SoftLogisticRegression
from weakly.models.calibration import centred_logits, fit_calibration
from weakly.models.logistic import log_loss
from weakly.models.targets import softmax
from weakly.settings import Settings
from weakly.training.end_model.blend import blend_as_end_model
from weakly.training.end_model.labelled import EndModel, LabelledSample, cross_fit, warn_if_sampled

TOL = 1e-2  # the calibration takes up what a tighter fit would add
LEFT_TO_GAIN = 5e-4  # where a fit on words may stop, as a part of the class shares' entropy
LARGE_SCALE = 3  # of a calibration, past which that stop is too early
CLOSE_ENOUGH = 0.003  # a divergence per row at which trees could add nothing


def fit_default(labelled: LabelledSample, settings: Settings, start: tuple[Any, ...]) -> EndModel:
    """`start` holds the `fits` of an earlier call with the same features and folds, or nothing."""
    progress.begin("Fitting the end model")
    X = labelled.sample.encoded.X
    if not np.isfinite(X.data if sparse.issparse(X) else X).all():
        raise WeaklyError(
            "The transformer's features hold NaN or infinity. Fill them in, as SimpleImputer does, "
            "or use the built-in encoding, or an end model that takes them."
        )
    if not settings.linear and (blend := blend_as_end_model(labelled)):
        return blend
    sample, wanted, fits = labelled.sample, labelled.held_out(), list[Any]()
    model: Any = None

    def fit(held: int | None) -> Any:
        nonlocal model
        if start:
            model = _fitted(copy(start[len(fits)]), labelled, held)
        elif model is None:
            model = _best_on_first_fold(labelled, settings.linear)
        else:  # another fold's weights have seen this one's rows, so only the last fit takes them
            model = _fitted(copy(model) if held is None else clone(model), labelled, held)
        fits.append(model if settings.warm_start or held == 0 else None)
        return model

    logits = cross_fit(sample, fit, partial(_logits, sample))
    model = fit(None)
    calibration = fit_calibration(logits, wanted)
    out_of_fold = softmax(calibration(logits))
    if isinstance(model, BoostedTrees):
        warn_if_sampled(sample)
        return EndModel(model, calibration, out_of_fold, tuple(fits))
    if not sample.is_whole:
        # More rows need another scale, which only rows that the model has not seen can tell.
        held, all_rows = sample.fold == 0, labelled.all_rows(is_scaled=True)
        model = copy(fits[0]).fit_blocks(all_rows(sample.rows.place[held]))
        calibration = fit_calibration(_logits(sample, model, held), wanted[held])
        model.fit_blocks(all_rows(()))
    if not (scaler := sample.encoded.scaler).is_identity:
        model = copy(model)
        model.coef_ = scaler.folded(model.coef_.T).T
        model.n_features_in_ = model.coef_.shape[1]
    return EndModel(model, calibration, out_of_fold, tuple(fits))


def _best_on_first_fold(labelled: LabelledSample, is_linear: bool) -> Any:
    """The best of the linear models; or trees, if they follow the soft labels far better."""
    wanted = labelled.held_out()[labelled.sample.fold == 0]
    entropy = -xlogy(wanted, wanted / wanted.sum(axis=1, keepdims=True).clip(1e-12)).sum()

    def calibrated(model: Any) -> tuple[float, float]:
        """Its divergence from the soft labels once calibrated, and the calibration's scale."""
        logits = _logits(labelled.sample, model, labelled.sample.fold == 0)
        calibration = fit_calibration(logits, wanted)
        return log_loss(calibration(logits), wanted)[0] - entropy, calibration.scale

    tol, shares = TOL, wanted.sum(axis=0) / wanted.sum().clip(1e-12)
    # Without text a fit ends in a few passes anyway, and with known rows a close fit scores better.
    if labelled.sample.encoded.encoder.has_text and not labelled.sample.rows.is_known.any():
        tol = max(tol, float(2 * LEFT_TO_GAIN * abs(xlogy(shares, shares).sum())) ** 0.5)
    best = _fitted(
        SoftLogisticRegression(constants.END_CS[0], tol=tol, warm_start=True), labelled, 0
    )
    least, scale = calibrated(best)
    for C in constants.END_CS[1:]:
        candidate = _fitted(copy(best).set_params(C=C), labelled, 0)
        left, new_scale = calibrated(candidate)
        if left >= least:
            break
        best, least, scale = candidate, left, new_scale
    # A calibration multiplies what the solver leaves, and a strong penalty needs a large scale.
    if scale > LARGE_SCALE:
        best.set_params(tol=TOL)
    if (
        is_linear
        or labelled.sample.encoded.encoder.has_text
        or least <= CLOSE_ENOUGH * wanted.sum()
    ):
        return best
    folds = range(labelled.sample.n_folds)
    if any(np.count_nonzero(labelled.targets(held).sum(axis=0)) < 2 for held in folds):
        return best  # trees need two classes, and a fold may hold a rare one's only row
    trees = _fitted(
        BoostedTrees(80, learning_rate=0.2, max_depth=7, max_leaf_nodes=31), labelled, 0
    )
    # Trees can copy a rule's thresholds, errors and all. Only known rows could show that up.
    gain = 1 if labelled.sample.list_label.any() else constants.TREE_GAIN
    return trees if gain * calibrated(trees)[0] < least else best


def _fitted(model: Any, labelled: LabelledSample, held: int | None) -> Any:
    return model.fit_targets(*labelled.training_set(_features(labelled.sample, model), held))


def _logits(sample: Sample, model: Any, rows: NDArray) -> NDArray:
    return centred_logits(model.predict_proba(_features(sample, model)[rows])).astype(np.float32)


def _features(sample: Sample, model: Any) -> Any:
    return sample.features if isinstance(model, SoftLogisticRegression) else sample.encoded.X
