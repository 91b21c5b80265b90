"""A user's own end model. It learns the soft labels as they are, and is not calibrated."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from weakly.base.errors import WeaklyError, warn
from weakly.compute import progress
from weakly.dataset.read import TrainingData
from weakly.dataset.rows import Rows
from weakly.dataset.sample import Sample, Scaler
from weakly.features import Encoder
from weakly.models import SoftLabelClassifier
from weakly.models.calibration import Calibration
from weakly.models.linear import Batch
from weakly.models.matrix import Matrix
from weakly.models.targets import SoftClassifier
from weakly.positives import LeeLiuClassifier, LeeLiuClassifierCV, PUClassifier
from weakly.training.end_model.default import EndModel, LabelledSample, batches, warn_if_sampled
from weakly.training.sources import Combined

FOR_POSITIVES = (PUClassifier, LeeLiuClassifier, LeeLiuClassifierCV)


def fit_own(given: Any, combined: Combined, sample: Sample, data: TrainingData) -> EndModel:
    progress.begin("Fitting the end model")
    if isinstance(given, FOR_POSITIVES):
        return _fit_on_positives(given, combined, sample, data)
    given = clone(given) if isinstance(given, SoftClassifier) else SoftLabelClassifier(given)
    if isinstance(given, SoftLabelClassifier) and given.class_names is None:
        given.set_params(class_names=data.classes)
    soft, rows, X = combined.soft, sample.rows, sample.encoded.X
    # With nothing to better them, a row with a vote keeps the label model's own probabilities.
    is_plain = combined.label_fit and len(soft.labeller.stages) == 1 and not rows.is_known.any()
    label_model = combined.label_fit.label_model if combined.label_fit and is_plain else None
    weight, labelled = (
        np.where(rows.external, 1, sample.weight)[:, None],
        LabelledSample(sample, soft),
    )

    def fit(held: int | None) -> Any:
        proba = soft.labeller.proba(soft.logits if held is None else soft.by_fold[held], rows)
        train = slice(None) if held is None else labelled.training_rows(held)
        targets = weight * _plain(label_model, proba, rows)
        return clone(given).fit_targets(X[train], targets[train])

    if sample.is_whole or not hasattr(given, "fit_blocks"):
        warn_if_sampled(sample, data)
        model = fit(None)
    else:
        parts = sample.encoded.encoder, sample.encoded.scaler, soft.labeller, label_model
        model = given.fit_blocks(batches(data, partial(_batch, *parts)))
    # With no known row there is nothing to hold out, and the user's model may be slow.
    proba = _cross_fit(fit, sample) if rows.is_known.any() else model.predict_proba(X)
    return EndModel(model, None, proba, is_calibrated=False)


def _plain(label_model: Any, proba: NDArray, rows: Rows) -> NDArray:
    if label_model is None:
        return proba
    return np.where(rows.covered[:, None], label_model.predict_proba(rows.votes), proba)


def _batch(
    encoder: Encoder,
    scaler: Scaler,
    labeller: Callable[[Matrix, Rows], NDArray],
    label_model: Any,
    rows: Rows,
) -> Batch:
    X = encoder(rows.features)
    return X, _plain(label_model, labeller(scaler(X), rows), rows) * rows.own_weight[:, None]


def _cross_fit(fit: Callable[[int], Any], sample: Sample) -> NDArray:
    parts = [
        fit(held).predict_proba(sample.encoded.X[sample.fold == held])
        for held in np.unique(sample.fold)
    ]
    return np.concatenate(parts)[np.argsort(np.argsort(sample.fold, kind="stable"))]


def _fit_on_positives(
    given: Any, combined: Combined, sample: Sample, data: TrainingData
) -> EndModel:
    name, rows, X = type(given).__name__, sample.rows, sample.encoded.X
    if combined.propagated or not rows.listed.any() or len(data.classes) > 2:
        raise WeaklyError(f"{name} learns two classes from known positives alone, with no rules.")
    if (rows.is_known & ~rows.listed).any() or rows.weight is not None:
        warn(f"{name} learns from the known positives alone. The default end model uses the rest.")
    if combined.balance is not None:
        if isinstance(given, PUClassifier):
            given = clone(given).set_params(prior=float(combined.balance[data.positive]))
        else:
            warn(f"{name} takes no share of positives, so only the estimates use the one given.")

    def fit(held: int | None) -> Any:
        train = sample.fold != held
        if not isinstance(given, PUClassifier):
            return clone(given).fit(X[train], rows.listed[train] * 1)
        inside, external = train & sample.uniform, train & rows.listed & ~sample.uniform
        positives = X[external] if external.any() else None
        return clone(given).fit(X[inside], rows.listed[inside] * 1, positives=positives)

    if isinstance(given, LeeLiuClassifier):
        model = clone(given).fit_blocks(batches(data, partial(_flagged, sample.encoded.encoder)))
    else:
        warn_if_sampled(sample, data)
        model = fit(None)
    if isinstance(model, LeeLiuClassifierCV):  # the folds take its choice, and don't search again
        given = LeeLiuClassifier(model.rho_, model.l2_, model.fit_intercept)
    proba, swap = _cross_fit(fit, sample), None
    if data.positive == 0:  # the model's second column is the positive class
        proba, swap = proba[:, ::-1], Calibration(-1.0, np.zeros(2))
    return EndModel(model, swap, proba, is_calibrated=isinstance(model, PUClassifier))


def _flagged(encoder: Encoder, rows: Rows) -> Batch:
    return encoder(rows.features), rows.listed
