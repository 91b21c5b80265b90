"""One fit: from the user's arguments to a predictor and a summary. It changes nothing in place."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state

from weakly.base.errors import collected_warnings, warn
from weakly.base.names import MISSING, UNKNOWN, canonical
from weakly.compute import progress
from weakly.dataset import columns
from weakly.dataset.columns import as_names
from weakly.dataset.read import Arguments, TrainingData, gather
from weakly.dataset.rows import Drawn, draw
from weakly.dataset.sample import Encoded, Sample, make_sample
from weakly.predictor.drift import Profile
from weakly.predictor.predictor import Predictor
from weakly.predictor.summary import FitSummary, estimates_under
from weakly.training.diagnostics import checks, estimates
from weakly.training.end_model.default import EndModel, LabelledSample, fit_default, with_balance
from weakly.training.end_model.own import FOR_POSITIVES, fit_own
from weakly.training.sources import Combined, combine
from weakly.training.stages.propagation import Propagated


class _Features(NamedTuple):
    key: tuple[Any, ...]  # all that they depend on, beside the frame
    frame: pl.DataFrame
    encoded: Encoded
    profile: Profile
    skipped: dict[str, str]
    warnings: list[str]


class Checkpoint(NamedTuple):
    """What a refit can start from."""

    features: _Features
    propagated: Propagated | None
    fold: NDArray
    key: tuple[Any, ...]  # what the fits depend on, beside the features and the folds
    fits: tuple[Any, ...]


def train(
    settings: Any, given: Arguments, last: Checkpoint | None = None
) -> tuple[Predictor, FitSummary, Checkpoint]:
    """`settings` are the parameters of a `WeakClassifier`."""
    with collected_warnings() as warnings:
        data = gather(settings, given)
        seed = int(check_random_state(settings.random_state).randint(2**31))
        progress.begin("Choosing features")
        drawn = draw(data.blocks, data.counts, settings.sample_size, seed)
        features = _features(settings, data, drawn, hasattr(given.X, "iloc"), last)
        sample = make_sample(data, drawn, features.encoded, seed)
        last = last if last and last.features is features else None
        combined = combine(settings, data, sample, seed, last and last.propagated)

        key = tuple(data.classes), settings.linear, len(combined.soft.labeller.stages)
        if settings.end_model is not None:
            if settings.linear:
                warn("`linear` is for the default end model, and has no effect on your own.")
            fitted = fit_own(settings.end_model, combined, sample, data)
        else:
            # Weights from other folds have seen this fold's rows, and would flatter it.
            resumes = last and last.key == key and np.array_equal(last.fold, sample.fold)
            start = last.fits if last and resumes else ()
            fitted = fit_default(LabelledSample(sample, combined.soft), data, settings, start)
        if combined.balance is not None and not isinstance(fitted.model, FOR_POSITIVES):
            fitted = with_balance(fitted, sample, combined.balance)

        is_own = settings.end_model is not None
        # A list beside rules or descriptions must not change what the decision aims at.
        sought = None if combined.propagated else data.positive
        decision = estimates.choose_decision(fitted, sample, sought, is_own)
        parts = features.encoded.encoder, fitted.model, fitted.calibration, decision
        predictor = Predictor(np.array(data.classes), *parts)
        summary = _summary(predictor, fitted, data, sample, combined, features, warnings)
    if data.positive is not None:
        scores = estimates_under(decision, summary, data.positive)
        summary = replace(summary, estimates=scores)
    checkpoint = Checkpoint(features, combined.propagated, sample.fold, key, fitted.fits)
    return predictor, summary, checkpoint


def _features(
    settings: Any, data: TrainingData, drawn: Drawn, as_pandas: bool, last: Checkpoint | None
) -> _Features:
    """Those of the last fit, if nothing has changed that they depend on."""
    rules, frame = settings.rules, drawn.rows.features
    skipped = data.skipped | columns.screened(settings, drawn.rows, data.classes)
    key = (
        [each if each is None else as_names(each) for each in (settings.features, settings.ignore)],
        repr(settings.embeddings),
        # The same object, unchanged: its own repr is cut short, and hides what a frozen one learnt.
        (settings.transformer, repr(getattr(settings.transformer, "get_params", dict)())),
        None if rules is None else (bool(rules.descriptions), rules.column, sorted(rules.columns)),
        data.embedder is None,
        (data.table.columns, skipped, data.counts.in_table, as_pandas),
        {text for text in data.not_missing if canonical(text) in MISSING},
    )
    if last and last.features.key == key and frame.equals(last.features.frame):
        for message in last.features.warnings:
            warn(message)
        return last.features
    with collected_warnings() as warnings:
        encoder, X = columns.fit_features(
            settings,
            data.table,
            drawn.rows,
            data.blocks,
            skipped=skipped,
            not_missing=data.not_missing,
            as_pandas=as_pandas,
            embedder=data.embedder,
        )
    profile = Profile.of(frame.filter(drawn.uniform), X[drawn.uniform], encoder)
    return _Features(key, frame, Encoded(encoder, X), profile, skipped, warnings)


def _summary(
    predictor: Predictor,
    fitted: EndModel,
    data: TrainingData,
    sample: Sample,
    combined: Combined,
    features: _Features,
    warnings: list[str],
) -> FitSummary:
    rows, positive, proba = sample.rows, data.positive, fitted.out_of_fold
    predicted, label_fit = predictor.decision(proba), combined.label_fit
    balance = sample.mean(proba) if combined.balance is None else combined.balance
    is_told = combined.balance is not None or (rows.listed | (sample.labels != UNKNOWN)).any()
    called = np.bincount(predicted, sample.weight, len(balance)) / sample.weight.sum()
    checks.check_predictions(called, balance if is_told else None, data.classes)

    soft_labels = combined.soft.labeller.proba(combined.soft.logits, rows)
    optional: dict[str, Any] = {}
    if (vectors := predictor.encoder.text_vectors(sample.encoded.X)) is not None:
        optional["centroids"] = normalize(soft_labels.T @ vectors).astype(np.float32)
    if sample.is_whole:
        optional |= {
            "out_of_fold": proba[~rows.external],
            "soft_labels": soft_labels[~rows.external],
        }
    if positive is not None:
        optional["pos_label"], copies = data.classes[positive], checks.copies_of_external(sample)
        if sample.is_whole:
            optional |= estimates.ranked(proba, sample, combined, positive, copies)
        if rows.listed.any():
            checks.check_dates(sample)
            # An uncalibrated model's mean probability follows its settings, and is no share.
            is_calibrated = fitted.is_calibrated or combined.balance is not None
            shares = balance if is_calibrated else combined.soft.shares(sample)
            optional |= estimates.of_positives(float(shares[positive]), sample, combined, positive)
    return FitSummary(
        counts=data.counts,
        n_sampled=None if sample.is_whole else len(proba),
        skipped=features.skipped,
        profile=features.profile,
        label_model=label_fit and label_fit.label_model,
        rules=label_fit and estimates.with_precisions(label_fit, proba, sample),
        class_balance=balance,
        warnings=warnings,
        known=estimates.known_rows(proba, sample, data),
        table_proba=estimates.table_proba(proba, sample),
        balance_is_given=combined.balance is not None,
        **optional,
    )
