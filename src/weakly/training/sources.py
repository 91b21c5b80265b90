"""The one path from every source to soft labels.

    votes, descriptions ─► known positives and negatives ─► labels and answers

Each stage revises the logits of the last, and is skipped if its source is absent. Those that need
the class shares ask `estimate_shares`, with all that is known by then. With several labels a row,
the classes take the first stage together, and then each goes on alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from weakly.base import constants
from weakly.base.errors import WeaklyError, naming_warnings, quoted, warn
from weakly.base.names import UNKNOWN
from weakly.compute import progress
from weakly.dataset.sample import Sample, Target
from weakly.models.folds import out_of_fold
from weakly.models.targets import softmax
from weakly.positives.known import check_counts
from weakly.settings import Settings
from weakly.training.diagnostics import checks
from weakly.training.shares.estimate import ShareEvidence, estimate_shares
from weakly.training.shares.guess import Guess, guess_shares
from weakly.training.shares.picked import unpicked_labels
from weakly.training.soft_labels import SoftLabels
from weakly.training.stages.correction import correct
from weakly.training.stages.descriptions import fit_descriptions
from weakly.training.stages.joint import FirstStage, propagate_jointly
from weakly.training.stages.lists import ListScores, is_long_enough, learn_from_lists
from weakly.training.stages.propagation import Propagated, propagate
from weakly.training.stages.votes import LabelModelFit, fit_votes


class Combined(NamedTuple):
    soft: SoftLabels
    label_fit: LabelModelFit | None
    evidence: ShareEvidence
    is_propagated: bool  # whether the first stage spread what it was told to other rows
    list_scores: ListScores | None = None
    propagated: Propagated | None = None  # for a refit


def combine(sample: Sample, settings: Settings, last: Propagated | None) -> Combined:
    target, rows, evidence = sample.target, sample.rows, ShareEvidence.of(sample)
    soft = SoftLabels.blank(sample, len(target.classes), target.positive)

    label_fit = propagated = None
    descriptions = fit_descriptions(sample, target) if target.descriptions else None
    if rows.votes is not None:
        label_fit = fit_votes(settings.label_model, sample)
    elif settings.label_model is not None and evidence.balance is None:
        warn("There are no rules or votes, so the label model is not used.")
    if label_fit or descriptions:
        progress.begin("Labelling rows")
        vote_logits = label_fit and label_fit.logits
        informed = descriptions.informed(sample) if descriptions else sample
        spread = partial(propagate, informed, vote_logits, descriptions)
        guess = guess_shares(informed, vote_logits, descriptions)
        if evidence.balance is not None:
            guess = guess.settled(evidence.balance)
        propagated = latest = spread(guess, last)
        labels = unpicked_labels(softmax(propagated.by_features), sample)
        evidence = evidence._replace(guess=guess.settled(propagated.shares), labels=labels)
        if evidence.balance is None and (evidence.n_labels or evidence.prior is not None):
            # The centroids follow the shares, so a shift afterwards would gain far less.
            shares = estimate_shares(evidence, propagated.by_features, sample)
            latest = spread(guess.settled(shares.value), propagated)
        soft = soft.then(latest.stage, latest.logits)
    so_far = Combined(soft, label_fit, evidence, propagated is not None, None, propagated)
    combined = with_known_rows(so_far, sample, settings)
    if label_fit and not descriptions and combined.evidence.basis(sample) == "guess":
        checks.check_guess(label_fit.logits, sample)
    return combined


def combine_jointly(samples: Sequence[Sample], whole: Target, settings: Settings) -> list[Combined]:
    """For each of several labels a row. `whole` is the target that has them all as its classes."""
    fits = [None if s.rows.votes is None else fit_votes(settings.label_model, s) for s in samples]
    descriptions = fit_descriptions(samples[0], whole) if whole.descriptions else None
    progress.begin("Labelling rows")
    vote_logits = [each and each.logits for each in fits]
    found = propagate_jointly(samples, vote_logits, descriptions, whole.otherwise)
    started = map(_started, found, fits, samples)
    revised = (with_known_rows(*each, settings) for each in zip(started, samples, strict=True))
    return naming_warnings(whole.classes, revised)


def _started(first: FirstStage, label_fit: LabelModelFit | None, sample: Sample) -> Combined:
    evidence, soft = ShareEvidence.of(sample), SoftLabels.blank(sample, 2, sample.target.positive)
    if not first.is_told and sample.list_class is not None and is_long_enough(sample):
        # The list says more, and is used best with nothing before it.
        return Combined(soft, label_fit, evidence, False)
    labels = unpicked_labels(softmax(out_of_fold(first.by_fold, sample.fold)), sample)
    evidence = evidence._replace(guess=Guess(first.shares, np.zeros(2, bool)), labels=labels)
    if evidence.balance is None and evidence.n_labels:
        first = first.at(estimate_shares(evidence, first.by_features, sample).value, sample)
    return Combined(soft.then(*first[:3]), label_fit, evidence, True)


def with_known_rows(so_far: Combined, sample: Sample, settings: Settings) -> Combined:
    """What the votes and descriptions say, revised by the lists and then by the labels."""
    soft, label_fit, evidence, is_propagated, list_scores, _ = so_far
    target, rows = sample.target, sample.rows
    if sample.list_class is not None and is_long_enough(sample):
        soft, evidence, list_scores = learn_from_lists(
            soft, sample, evidence, settings.random_state
        )
        if checks.is_list_biased(evidence.by_list, list_scores, sample):
            evidence = evidence._replace(by_list=None)
    elif not soft.labeller.stages and (sample.labels == UNKNOWN).all():
        _refuse_short_lists(sample)
    if target.listed_by and not (list_scores and list_scores.listing):
        warn("There are too few known positives to learn how they were listed (--listed-by).")
    if not is_propagated:
        proba = np.tile(soft.shares(sample), (len(rows.y), 1))
        evidence = evidence._replace(labels=unpicked_labels(proba, sample))
        _check_classes_are_seen(sample)

    labels = np.where(sample.labels == UNKNOWN, UNKNOWN, evidence.labels)  # a list has had its say
    counts = np.bincount(labels[labels != UNKNOWN], minlength=2)
    is_enough = counts.min() >= constants.LEAST_CORRECTING if target.multilabel else counts.any()
    if is_enough and (rows.y == UNKNOWN).any():
        soft = correct(soft, replace(sample, labels=labels), label_fit and label_fit.logits.schema)
    if sample.list_label.any():
        soft = soft.allowing_for_lists(sample)
    return so_far._replace(soft=soft, evidence=evidence, list_scores=list_scores)


def _refuse_short_lists(sample: Sample) -> None:
    """For when the lists are all there is to learn from."""
    if not sample.list_label.any():
        raise WeaklyError(
            "There is nothing to learn from: no row has a known class and a weight above zero."
        )
    known, unlabeled = (
        len(np.unique(sample.group[r])) for r in (sample.list_label != 0, sample.list_label == 0)
    )
    note = " Copies of a row, and rows of one group, count as one."
    note *= known + unlabeled != len(sample.group)
    if (sample.list_label >= 0).all():
        check_counts(known, unlabeled, sample.n_folds, note)
    elif not unlabeled:
        raise WeaklyError("Every row is on a list. Give a table's true classes as its labels.")
    raise WeaklyError(
        f"Too few known or unlabeled rows: each of {sample.n_folds} folds needs some of both.{note}"
    )


def _check_classes_are_seen(sample: Sample) -> None:
    seen = {*sample.rows.y, sample.target.positive}
    missing = [name for code, name in enumerate(sample.target.classes) if code not in seen]
    if len(missing) > (sample.list_class is not None):  # a list stands against the one class left
        warn(f"No row is labelled {quoted(missing)}. Label a few.")
