"""The end of a fit: from an end model to a predictor, and the figures of that predictor."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from weakly.base import constants
from weakly.dataset.sample import Sample
from weakly.models.calibration import centred_logits
from weakly.models.targets import softmax
from weakly.positives.known import PositivesClassifier
from weakly.predictor.decision import Decision
from weakly.predictor.predictor import Predictor
from weakly.predictor.summary import ClassShares, FitSummary, estimates_under
from weakly.predictor.teacher import Teacher
from weakly.training.diagnostics import checks, estimates
from weakly.training.end_model.labelled import EndModel, LabelledSample, with_shares
from weakly.training.end_model.unread import allowing_for_unread
from weakly.training.prepare import Features
from weakly.training.shares.estimate import estimate_shares
from weakly.training.sources import Combined


def conclude(
    fitted: EndModel,
    teacher: EndModel | None,
    combined: Combined,
    sample: Sample,
    features: Features,
    is_own: bool,
) -> tuple[Predictor, FitSummary]:
    """The class shares, the decision and the figures of an end model. `is_own` if the user's.

    A fast model is compared with its `teacher`: the end model that it would otherwise have had.
    """
    target, encoded = sample.target, sample.encoded
    fitted, shares, decision = _decided(fitted, combined, sample, is_own)
    parts = encoded.encoder, fitted.model, fitted.calibration, decision, fitted.if_unread
    predictor = Predictor(np.array(target.classes), *parts)
    summary = _summary(predictor, fitted, sample, combined, shares, features, is_own)
    if target.positive is not None:
        summary = replace(summary, estimates=estimates_under(decision, summary, target.positive))
    if teacher is not None:
        taught = sample.for_teacher
        teacher, _, decision = _decided(teacher, combined, taught, is_own)
        predicted = decision(estimates.table_proba(teacher.out_of_fold, sample)).astype(np.int16)
        embedder = taught.encoded.encoder.embedder
        assert embedder is not None
        summary = replace(summary, teacher=Teacher(embedder, len(sample.fold), predicted))
    return predictor, summary


def _decided(
    fitted: EndModel, combined: Combined, sample: Sample, is_own: bool
) -> tuple[EndModel, ClassShares, Decision]:
    """The end model comes back with the shares imposed."""
    # Rows are suggested by an end model's scores, so those are what answers are judged against.
    logits = combined.soft.held_out(sample) if is_own else centred_logits(fitted.out_of_fold)
    shares = estimate_shares(combined.evidence, logits, sample)
    scale = _scale(combined, is_own)
    if not is_own or (
        combined.evidence.is_stated and not isinstance(fitted.model, PositivesClassifier)
    ):
        fitted = with_shares(fitted, sample, shares, scale)
    if not is_own and sample.encoded.encoder.embedding:
        fitted = allowing_for_unread(fitted, LabelledSample(sample, combined.soft))
    if sample.target.multilabel:
        return fitted, shares, estimates.choose_cut(fitted, sample, shares)
    # A list beside rules or descriptions must not change what the decision aims at.
    sought = None if combined.is_propagated else sample.target.positive
    power = 0 if is_own else constants.DECISION_POWER / scale
    return fitted, shares, estimates.choose_decision(fitted, sample, sought, power)


def _scale(combined: Combined, is_own: bool) -> float:
    """Self-training grows sure of its own guesses, and only known rows can check them."""
    if is_own or not combined.is_propagated or combined.list_scores is not None:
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
    is_own: bool,
) -> FitSummary:
    target, rows, proba = sample.target, sample.rows, fitted.out_of_fold
    predicted, label_fit = predictor.decision(proba), combined.label_fit
    is_told = shares.basis != "guess" or combined.evidence.n_labels or rows.listed.any()
    called = np.bincount(predicted, sample.weight, len(shares.value)) / sample.weight.sum()
    if not target.multilabel:  # there it is done once, for all classes
        checks.check_predictions(called, shares.value if is_told else None, target.classes)

    rules = None
    if label_fit:
        # The scale allows for rows that no rule reaches, and would make each rule look too weak.
        prior = np.log(shares.value.clip(1e-30))
        unscaled = softmax((np.log(proba.clip(1e-30)) - prior) / _scale(combined, is_own) + prior)
        rules = estimates.with_precisions(label_fit, unscaled, sample)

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
        rules=rules,
        shares=shares,
        warnings=[],
        known=estimates.known_rows(proba, sample),
        table_proba=estimates.table_proba(proba, sample),
        **optional,
    )
