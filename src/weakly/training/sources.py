"""The one path from every source to soft labels.

    votes, descriptions ─► known positives and negatives ─► labels and answers ─► class balance

Each stage revises the logits of the last, and is skipped if its source is absent.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, quoted, warn
from weakly.base.names import UNKNOWN
from weakly.compute import progress
from weakly.dataset.sample import Sample
from weakly.positives.known import check_counts
from weakly.positives.posterior import Share
from weakly.positives.scores import check_prior
from weakly.settings import Settings
from weakly.training.diagnostics import checks
from weakly.training.soft_labels import SoftLabels, with_chance
from weakly.training.stages.correction import correct
from weakly.training.stages.descriptions import fit_descriptions
from weakly.training.stages.lists import ListScores, is_long_enough, learn_from_lists
from weakly.training.stages.propagation import Propagated, propagate
from weakly.training.stages.votes import LabelModelFit, fit_votes


class Combined(NamedTuple):
    soft: SoftLabels
    label_fit: LabelModelFit | None
    balance: NDArray | None  # the shares that the user gave, by a class balance or a prior
    list_share: Share | None  # what the known positives say of their share, unless they are biased
    propagated: Propagated | None  # for a refit
    list_scores: ListScores | None


def combine(sample: Sample, settings: Settings, last: Propagated | None) -> Combined:
    target, rows, positive = sample.target, sample.rows, sample.target.positive
    prior, balance = _stated_shares(sample)
    soft = SoftLabels.blank(sample, len(target.classes), positive)

    label_fit = descriptions = propagated = None
    if target.descriptions:
        descriptions = fit_descriptions(sample)
    if rows.votes is not None:
        label_fit = fit_votes(settings.label_model, sample)
    elif settings.label_model is not None and balance is None:
        warn("There are no rules or votes, so the label model is not used.")
    doubt = None
    if label_fit or descriptions:
        progress.begin("Labelling rows")
        vote_logits = label_fit and label_fit.logits
        propagated = propagate(soft.logits, sample, vote_logits, descriptions, balance, last)
        soft = soft.then(propagated.stage, propagated.logits)
        if label_fit and descriptions is None and not target.votes_are_sampled:
            doubt = checks.doubt_of_shares(label_fit.logits, sample)

    list_share = list_scores = None
    if sample.list_class is not None and is_long_enough(sample):
        share = prior if balance is None else float(balance[sample.list_class])
        is_firm = share is not None
        if not is_firm and soft.labeller.stages:
            share = float(soft.shares(sample)[sample.list_class])
        fitted = learn_from_lists(soft, sample, share, is_firm, settings.random_state)
        soft, list_share, list_scores = fitted
        if list_share is not None and checks.is_list_biased(
            list_share, list_scores.fitted.out_of_fold, sample
        ):
            list_share = None
        doubt = None if fitted.share and len(target.classes) == 2 else doubt
    elif not soft.labeller.stages and (sample.labels == UNKNOWN).all():
        _refuse_short_lists(sample)

    if checks.are_labels_usable(soft, sample):
        soft = correct(soft, sample, label_fit and label_fit.logits.schema)
    if doubt and balance is None and (sample.labels != UNKNOWN).sum() < checks.ENOUGH_LABELS:
        warn(doubt)
    if not (label_fit or descriptions):
        _check_classes_are_seen(sample)

    if prior is not None and balance is None and positive is not None:
        logs = np.log(soft.shares(sample).clip(1e-9))[None]
        balance = with_chance(logs, positive, np.array([prior]))[0]
    if balance is not None:
        soft = soft.shifted_to(balance, sample)
    if sample.list_label.any():
        soft = soft.allowing_for_lists(sample)
    return Combined(soft, label_fit, balance, list_share, propagated, list_scores)


def _stated_shares(sample: Sample) -> tuple[float | None, NDArray | None]:
    """The share of positives and the class balance. Of two classes, the first gives the second."""
    target = sample.target
    prior, balance = target.prior, target.balance
    if prior is None or target.positive is None:
        return None, balance
    check_prior(prior, sample.mean(sample.rows.listed))
    if balance is not None and abs(balance[target.positive] - prior) > 0.02:
        raise WeaklyError(
            f"prior is {prior:g}, but the class balance gives {balance[target.positive]:g}."
        )
    if len(target.classes) == 2:
        balance = np.where(np.arange(2) == target.positive, prior, 1 - prior).clip(1e-9)
    return prior, balance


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
