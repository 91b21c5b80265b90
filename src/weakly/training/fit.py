"""One fit: from the user's arguments to a predictor and a summary. It changes none of them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import collected_warnings, quietly
from weakly.compute.threads import at_most
from weakly.dataset.known import Arguments
from weakly.dataset.periods import cut_periods
from weakly.dataset.read import read_dataset
from weakly.dataset.sample import Sample, Target, make_sample
from weakly.predictor.predictor import Predictor
from weakly.predictor.summary import FitSummary
from weakly.rules import Rules
from weakly.settings import Settings
from weakly.training.backtest import with_backtest
from weakly.training.conclusion import conclude
from weakly.training.end_model.default import fit_default
from weakly.training.end_model.labelled import EndModel, LabelledSample
from weakly.training.end_model.own import fit_own
from weakly.training.prepare import Features, Prepared, prepare, target_of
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
        # Products with words take one core. BLAS gets only small arrays, and its threads slow it.
        encoder = prepared.features.encoded.encoder
        embeds = encoder.embedding or settings.fast
        is_sparse = encoder.has_text and not embeds and settings.end_model is None
        with at_most(1 if is_sparse else None, "blas"):
            predictor, summary, start = learn(prepared, target, settings, start)
        if periods is not None:
            summary = with_backtest(predictor, summary, prepared, target, periods, settings, learn)
    summary = replace(summary, warnings=warnings)
    return predictor, summary, dataset.rules, Checkpoint(prepared.features, start)


def learn(
    prepared: Prepared, target: Target, settings: Settings, last: Start | None = None
) -> tuple[Predictor, FitSummary, Start]:
    """Soft labels, an end model and a decision for one target."""
    encoded = prepared.features.encoded
    sample = make_sample(target, encoded, prepared.design, settings.random_state)
    combined = combine(sample.for_teacher, settings, last and last.propagated)

    key = tuple(target.classes), settings.linear, len(combined.soft.labeller.stages)
    # Weights from other folds have seen this fold's rows, and would flatter it.
    resumes = last and last.key == key and np.array_equal(last.fold, sample.fold)
    fitted = _end_model(sample, combined, settings, last.fits if last and resumes else ())
    teacher = None
    if encoded.teacher is not None:
        teacher = quietly(_end_model, sample.for_teacher.alone, combined, settings, ())
    is_own = settings.end_model is not None
    predictor, summary = conclude(fitted, teacher, combined, sample, prepared.features, is_own)
    return predictor, summary, Start(combined.propagated, sample.fold, key, fitted.fits)


def _end_model(
    sample: Sample, combined: Combined, settings: Settings, start: tuple[Any, ...]
) -> EndModel:
    if settings.end_model is not None:
        return fit_own(combined, sample, settings)
    return fit_default(LabelledSample.for_default(sample, combined.soft), settings, start)
