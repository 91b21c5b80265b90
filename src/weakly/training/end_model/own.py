"""A user's own end model. It learns the soft labels as they are, and is not calibrated."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from weakly.base.errors import WeaklyError, warn
from weakly.compute import progress
from weakly.dataset.rows import Rows
from weakly.dataset.sample import Sample
from weakly.features import Encoder
from weakly.models import SoftLabelClassifier
from weakly.models.calibration import Calibration
from weakly.models.linear import Batch
from weakly.models.targets import SoftClassifier, softmax
from weakly.positives import LeeLiuClassifier, PUClassifier
from weakly.positives.classifier import matrix
from weakly.positives.known import PositivesClassifier, check_counts
from weakly.settings import Settings
from weakly.training.end_model.labelled import (
    EndModel,
    LabelledSample,
    batches,
    cross_fit,
    warn_if_sampled,
)
from weakly.training.sources import Combined
from weakly.training.stages.lists import ListScores, score_lists


def fit_own(combined: Combined, sample: Sample, settings: Settings) -> EndModel:
    progress.begin("Fitting the end model")
    if settings.linear:
        warn("`linear` is for the default end model, and has no effect on your own.")
    given, soft, rows, X = settings.end_model, combined.soft, sample.rows, sample.encoded.X
    if isinstance(given, PositivesClassifier):
        return _fit_on_positives(clone(given), combined, sample, settings.random_state)
    given = clone(given) if isinstance(given, SoftClassifier) else SoftLabelClassifier(given)
    if isinstance(given, SoftLabelClassifier) and given.class_names is None:
        given.set_params(class_names=sample.target.classes)
    labelled = LabelledSample(sample, soft)
    if (
        combined.label_fit
        and combined.evidence.basis(sample) == "guess"
        and not rows.is_known.any()
    ):
        # Nothing betters the label model's own probabilities on the rows with a vote.
        labelled = LabelledSample(sample, soft, combined.label_fit.label_model)

    def fit(held: int | None) -> Any:
        return clone(given).fit_targets(*labelled.training_set(X, held))

    if sample.is_whole or not hasattr(given, "fit_blocks"):
        warn_if_sampled(sample)
        model = fit(None)
    else:
        model = given.fit_blocks(labelled.all_rows(is_scaled=False)(()))
    return EndModel(model, None, _out_of_fold(sample, fit))


def _out_of_fold(sample: Sample, fit: Callable[[int], Any]) -> NDArray:
    return cross_fit(sample, fit, lambda model, rows: model.predict_proba(sample.encoded.X[rows]))


def _fit_on_positives(model: Any, combined: Combined, sample: Sample, seed: int) -> EndModel:
    name, rows, target = type(model).__name__, sample.rows, sample.target
    if combined.is_propagated or not rows.listed.any() or len(target.classes) > 2:
        raise WeaklyError(f"{name} learns two classes from known positives alone, with no rules.")
    if target.listed_by:
        raise WeaklyError(f"{name} needs a random list. With `listed_by`, use another end model.")
    if has_more := (rows.is_known & ~rows.listed).any() or rows.weight is not None:
        warn(f"{name} learns from the known positives alone. The default end model uses the rest.")
    if isinstance(model, PUClassifier):
        if combined.evidence.balance is not None:
            model.set_params(prior=float(combined.evidence.balance[target.positive]))
        proba = _fit_pu(model, None if has_more else combined.list_scores, sample, seed)
    else:
        if combined.evidence.balance is not None:
            warn(f"{name} takes no share of positives, so only the estimates use the one given.")
        proba = _fit_lee_liu(model, sample)
    swap = None
    if target.positive == 0:  # the model's second column is the positive class
        proba, swap = proba[:, ::-1], Calibration(-1.0, np.zeros(2))
    return EndModel(model, swap, proba)


def _fit_pu(model: PUClassifier, scores: ListScores | None, sample: Sample, seed: int) -> NDArray:
    """Gives out-of-fold probabilities. The list stage's `scores` serve, if it would learn those."""
    warn_if_sampled(sample)
    X, rows = sample.encoded.X, sample.rows._replace(weight=None)
    if scores is None or model.estimator is not None or not sample.encoded.scaler.is_identity:
        n_known, n_unlabeled = (len(set(sample.group[r])) for r in (rows.listed, ~rows.listed))
        check_counts(n_known, n_unlabeled, sample.n_folds)
        alone = replace(
            sample, target=replace(sample.target, sampled=rows), list_label=rows.listed * 1
        )
        scores = score_lists(alone, matrix(model, X, reset=True), seed, model.estimator)
    model.classes_, model.n_features_in_, model.encoder_ = np.arange(2), X.shape[1], None
    model.fit_scores(scores.fitted.blend, scores.scored, sample.uniform[scores.used])
    slope, intercept = scores.scored.curve(model.prior_)
    return softmax(slope * scores.fitted.out_of_fold[:, None] + intercept)


def _fit_lee_liu(model: Any, sample: Sample) -> NDArray:
    X, listed, by_fold = sample.encoded.X, sample.rows.listed * 1, clone(model)
    if isinstance(model, LeeLiuClassifier):
        model.fit_blocks(batches(sample, partial(_flagged, sample.encoded.encoder)))
    else:  # the folds take its choice, and don't search again
        warn_if_sampled(sample)
        model.fit(X, listed)
        by_fold = LeeLiuClassifier(model.rho_, model.l2_, model.fit_intercept)
    kept = sample.fold != np.arange(sample.n_folds)[:, None]
    return _out_of_fold(sample, lambda held: clone(by_fold).fit(X[kept[held]], listed[kept[held]]))


def _flagged(encoder: Encoder, rows: Rows) -> Batch:
    return encoder(rows.features), rows.listed
