"""One fit: from the user's arguments to a predictor and a summary. It changes none of them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from weakly.base import constants
from weakly.base.errors import collected_warnings
from weakly.dataset.known import Arguments
from weakly.dataset.periods import cut_periods
from weakly.dataset.read import read_dataset
from weakly.dataset.sample import Sample, Target, make_sample
from weakly.models.calibration import centred_logits
from weakly.positives.known import PositivesClassifier
from weakly.predictor.predictor import Predictor
from weakly.predictor.summary import ClassShares, FitSummary, estimates_under
from weakly.rules import Rules
from weakly.settings import Settings
from weakly.training.backtest import with_backtest
from weakly.training.diagnostics import checks, estimates
from weakly.training.end_model.default import fit_default
from weakly.training.end_model.labelled import EndModel, LabelledSample, with_shares
from weakly.training.end_model.own import fit_own
from weakly.training.end_model.unread import allowing_for_unread
from weakly.training.prepare import Features, Prepared, prepare, target_of
from weakly.training.shares.estimate import estimate_shares
from weakly.training.sources import Combined, combine
from weakly.training.stages.propagation import Propagated


class Start(NamedTuple):
    """What a refit of one target, on the same features, can start from."""

    propagated: Propagated | None
    fold: NDArray
    key: tuple[Any, ...]  # what the fits depend on, beside the features and the folds
    fits: tuple[Any, ...]


class Checkpoint(NamedTuple):
    features: Features
    start: Start


def fit(
    settings: Settings, given: Arguments, last: Checkpoint | None
) -> tuple[Predictor, FitSummary, Rules | None, Checkpoint]:
    """The rules come back as they ran, with the replies to their prompts."""
    with collected_warnings() as warnings:
        dataset = read_dataset(settings, given)
        prepared, rows = prepare(dataset, settings, last.features if last else None)
        target = target_of(dataset, settings, rows, prepared.features.encoded.encoder)
        start = last.start if last and last.features is prepared.features else None
        column = settings.time_column
        periods = None if column is None else cut_periods(target, column)  # it may refuse, so first
        predictor, summary, start = learn(prepared, target, settings, start)
        if periods is not None:
            summary = with_backtest(predictor, summary, prepared, target, periods, settings, learn)
    summary = replace(summary, warnings=warnings)
    return predictor, summary, dataset.rules, Checkpoint(prepared.features, start)


def learn(
    prepared: Prepared, target: Target, settings: Settings, last: Start | None = None
) -> tuple[Predictor, FitSummary, Start]:
    """Soft labels, an end model and a decision for one target."""
    encoded, is_own = prepared.features.encoded, settings.end_model is not None
    sample = make_sample(target, encoded, prepared.design, settings.random_state)
    combined = combine(sample, settings, last and last.propagated)

    key = tuple(target.classes), settings.linear, len(combined.soft.labeller.stages)
    if is_own:
        fitted = fit_own(combined, sample, settings)
    else:
        # Weights from other folds have seen this fold's rows, and would flatter it.
        resumes = last and last.key == key and np.array_equal(last.fold, sample.fold)
        fits = last.fits if last and resumes else ()
        fitted = fit_default(LabelledSample(sample, combined.soft), settings, fits)
    predictor, summary = conclude(fitted, combined, sample, prepared.features, is_own)
    return predictor, summary, Start(combined.propagated, sample.fold, key, fitted.fits)


def conclude(
    fitted: EndModel, combined: Combined, sample: Sample, features: Features, is_own: bool
) -> tuple[Predictor, FitSummary]:
    """The class shares, the decision and the figures of an end model. `is_own` if the user's."""
    target, encoded = sample.target, sample.encoded
    # Rows are suggested by an end model's scores, so those are what answers are judged against.
    logits = combined.soft.held_out(sample) if is_own else centred_logits(fitted.out_of_fold)
    shares = estimate_shares(combined.evidence, logits, sample)
    scale = 1.0 if is_own else _scale(combined)
    if not is_own or (
        combined.evidence.is_stated and not isinstance(fitted.model, PositivesClassifier)
    ):
        fitted = with_shares(fitted, sample, shares, scale)
    if not is_own and encoded.encoder.embedding:
        fitted = allowing_for_unread(fitted, LabelledSample(sample, combined.soft))

    if target.multilabel:
        decision = estimates.choose_cut(fitted, sample, shares)
    else:
        # A list beside rules or descriptions must not change what the decision aims at.
        sought = None if combined.is_propagated else target.positive
        power = 0 if is_own else constants.DECISION_POWER / scale
        decision = estimates.choose_decision(fitted, sample, sought, power)
    parts = encoded.encoder, fitted.model, fitted.calibration, decision, fitted.if_unread
    predictor = Predictor(np.array(target.classes), *parts)
    summary = _summary(predictor, fitted, sample, combined, shares, features)
    if target.positive is not None:
        summary = replace(summary, estimates=estimates_under(decision, summary, target.positive))
    return predictor, summary


def _scale(combined: Combined) -> float:
    """Self-training grows sure of its own guesses, and only known rows can check them."""
    if not combined.is_propagated or combined.list_scores is not None:
        return 1.0
    n_labels = combined.evidence.n_labels
    return constants.UNCHECKED_SCALE ** (constants.CHECKS / (constants.CHECKS + n_labels))


def _summary(
    predictor: Predictor,
    fitted: EndModel,
    sample: Sample,
    combined: Combined,
    shares: ClassShares,
    features: Features,
) -> FitSummary:
    target, rows, proba = sample.target, sample.rows, fitted.out_of_fold
    predicted, label_fit = predictor.decision(proba), combined.label_fit
    is_told = shares.basis != "guess" or combined.evidence.n_labels or rows.listed.any()
    called = np.bincount(predicted, sample.weight, len(shares.value)) / sample.weight.sum()
    if not target.multilabel:  # there it is done once, for all classes
        checks.check_predictions(called, shares.value if is_told else None, target.classes)

    optional: dict[str, Any] = {}
    if predictor.encoder.embedding is not None:
        vectors = sample.encoded.dense[:, predictor.encoder.sections["embedding"]]
        soft_labels = combined.soft.labeller.proba(combined.soft.logits, rows)
        optional["centroids"] = normalize(soft_labels.T.astype(vectors.dtype) @ vectors).astype(
            np.float32
        )
    if sample.is_whole:
        optional["out_of_fold"] = proba[~rows.external]
    if (positive := target.positive) is not None:
        optional["pos_label"], copies = target.classes[positive], checks.copies_of_external(sample)
        if sample.is_whole:
            optional |= estimates.ranked(fitted, sample, combined, positive, copies)
        if rows.listed.any():
            checks.check_dates(sample)
            is_picked = predicted == positive
            optional |= estimates.of_positives(sample, combined, shares, positive, is_picked)
    return FitSummary(
        counts=target.counts,
        n_sampled=None if sample.is_whole else len(proba),
        skipped=features.skipped,
        profile=features.profile.under(predictor, features.frame, sample.encoded, sample.uniform),
        label_model=label_fit and label_fit.label_model,
        rules=label_fit and estimates.with_precisions(label_fit, proba, sample),
        shares=shares,
        warnings=[],
        known=estimates.known_rows(proba, sample),
        table_proba=estimates.table_proba(proba, sample),
        **optional,
    )
