"""A fit with several labels a row: the data is prepared once, and each class is a target."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from weakly.base.errors import collected_warnings, quietly
from weakly.base.names import UNKNOWN, no_and_yes
from weakly.dataset.known import Arguments
from weakly.dataset.read import read_dataset
from weakly.dataset.rows import RowCounts, Rows
from weakly.dataset.sample import Sample, Target, make_sample
from weakly.labels.balance import shares_by_class
from weakly.predictor.multilabel import MultiLabelPredictor, MultiLabelSummary
from weakly.predictor.predictor import Predictor
from weakly.predictor.summary import FitSummary
from weakly.rules import Rules
from weakly.settings import Settings
from weakly.training.conclusion import conclude
from weakly.training.diagnostics import by_class, rule_checks
from weakly.training.end_model.blend import blend_as_end_model
from weakly.training.end_model.default import fit_default
from weakly.training.end_model.joint import fit_jointly
from weakly.training.end_model.labelled import EndModel, LabelledSample
from weakly.training.end_model.own import fit_own
from weakly.training.prepare import Features, Prepared, prepare, target_of
from weakly.training.sources import Combined, combine_jointly
from weakly.training.stages.votes import stated_balance
from weakly.votes import Evidence, summarize


def fit_multilabel(
    settings: Settings, given: Arguments, last: Features | None
) -> tuple[MultiLabelPredictor, MultiLabelSummary, Rules | None, Features]:
    """The rules come back as they ran, and then the features, for a refit."""
    with collected_warnings() as warnings:
        dataset = read_dataset(settings, given)
        prepared, rows = prepare(dataset, settings, last)
        features = prepared.features
        whole = target_of(dataset, settings, rows, features.encoded.encoder)
        rules = None if rows.votes is None else _rule_summary(whole, prepared)
        members, summaries = zip(*_learn_each(prepared, whole, settings), strict=True)
        otherwise = None if dataset.rules is None else dataset.rules.otherwise
        predictor = MultiLabelPredictor.of(dataset.classes, members, otherwise)
        by_class.check_classes(predictor, summaries, whole)
    summary = MultiLabelSummary(
        dataset.counts, features.skipped, rules, features.profile, warnings, [*map(_own, summaries)]
    )
    return predictor, summary, dataset.rules, features


def _rule_summary(whole: Target, prepared: Prepared) -> list[dict[str, Any]]:
    summary, votes = summarize(whole.blocks.map(_random_evidence)), whole.sampled.votes
    assert votes is not None
    rule_checks.check_coverage(summary, votes[prepared.design.uniform])
    return summary.to_dicts()


def _random_evidence(rows: Rows) -> Evidence:
    assert rows.votes is not None
    y = np.where(rows.chosen, UNKNOWN, rows.y)
    return Evidence(rows.votes, y if (y != UNKNOWN).any() else None, counted=~rows.external)


def _learn_each(
    prepared: Prepared, whole: Target, settings: Settings
) -> Iterator[tuple[Predictor, FitSummary]]:
    """As `learn`, but for the steps that the classes take together."""
    features, targets = prepared.features, [*_targets(whole, settings)]
    if stated_balance(settings.label_model) is not None:  # it is not that of a yes and a no
        bare = clone(settings.label_model).set_params(class_balance=None)
        settings = replace(settings, label_model=bare)
    seed = settings.random_state
    samples = [make_sample(each, features.encoded, prepared.design, seed) for each in targets]
    combined = combine_jointly([each.for_teacher for each in samples], whole, settings)
    fitted = _end_models(samples, combined, whole, settings)
    teachers: Sequence[EndModel | None] = [None] * len(samples)
    if features.encoded.teacher is not None:
        embedded = [each.for_teacher.alone for each in samples]
        teachers = quietly(_end_models, embedded, combined, whole, settings)
    for each in zip(fitted, teachers, combined, samples, strict=True):
        yield conclude(*each, features, settings.end_model is not None)


def _end_models(
    samples: Sequence[Sample], combined: Sequence[Combined], whole: Target, settings: Settings
) -> list[EndModel]:
    pairs = list(zip(samples, combined, strict=True))
    if settings.end_model is not None:
        return [fit_own(each, sample, settings) for sample, each in pairs]
    labelled = [LabelledSample.for_default(sample, each.soft) for sample, each in pairs]
    if not (settings.linear or samples[0].encoded.encoder.has_text):  # trees may do better
        return [fit_default(each, settings, ()) for each in labelled]
    blends = [None if settings.linear else blend_as_end_model(each) for each in labelled]
    codes = [code for code, blend in enumerate(blends) if blend is None]
    views = [_view(whole.classes, code, samples[code].target.counts) for code in codes]
    linear = iter(fit_jointly([labelled[c] for c in codes], whole.blocks, views) if codes else ())
    return [blend or next(linear) for blend in blends]


def _targets(whole: Target, settings: Settings) -> Iterator[Target]:
    balance = settings.class_balance
    balance = stated_balance(settings.label_model) if balance is None else balance
    shares = shares_by_class(balance, whole.classes)
    for code, numbers in enumerate(whole.blocks.sum(_census_by_class).T.tolist()):
        counts = RowCounts(*numbers)
        if counts.in_table < whole.counts.in_table:
            counts = counts.scaled_to(whole.counts.in_table)
        view = _view(whole.classes, code, counts)
        yield Target(
            no_and_yes(whole.classes[code]),
            1 if counts.listed or counts.negatives else None,
            whole.blocks.map(view),
            counts,
            view(whole.sampled),
            balance=np.array([1 - shares[code], shares[code]]) if code in shares else None,
            listed_by=whole.listed_by if counts.listed else (),
            unsampled=whole.unsampled,
            multilabel=True,
        )


def _view(classes: list[Any], code: int, counts: RowCounts) -> Callable[[Rows], Rows]:
    names = no_and_yes(classes[code]) if counts.covered else None
    return partial(Rows.of_class, code=code, names=names)


def _census_by_class(rows: Rows) -> NDArray:
    """The fields of `RowCounts` × classes."""
    covered = np.zeros(rows.y.shape, bool)
    if rows.votes is not None:
        cast = rows.votes.matrix.tocoo()
        covered[cast.row, rows.votes.schema.label[cast.col]] = True
    in_table = np.broadcast_to(~rows.external[:, None], covered.shape)
    return np.sum([in_table, covered, rows.y != UNKNOWN, rows.listed, rows.negative], axis=1)


def _own(summary: FitSummary) -> FitSummary:
    """Without what all classes have in common."""
    assert summary.profile is not None
    profile = replace(summary.profile, columns={}, common={}, partners={})
    return replace(summary, skipped={}, profile=profile)
