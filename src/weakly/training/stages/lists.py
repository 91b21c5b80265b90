"""What known positives and negatives add to the soft labels: one class's odds against the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from weakly.base import constants
from weakly.compute import progress
from weakly.dataset.rows import Rows
from weakly.dataset.sample import Sample
from weakly.models.matrix import Matrix
from weakly.positives.blend import Blend, CrossFit, cross_fit
from weakly.positives.members import Lists
from weakly.positives.posterior import ScoredList, Share
from weakly.training.shares.estimate import ShareEvidence, estimate_shares
from weakly.training.soft_labels import SoftLabels
from weakly.training.stages.listing import Listing, SegmentShift


@dataclass(frozen=True)
class ListStage:
    """The listed class's log odds become slope · (blend + kept · what they were) + intercept."""

    list_class: int
    blend: Blend
    kept: float
    slope: float
    intercept: float
    shift: SegmentShift | None = None  # added too, for a biased list

    def __call__(self, logits: NDArray, X: Matrix, rows: Rows) -> NDArray:
        score = self.blend(X.joined()) + self.kept * _odds(logits, self.list_class)
        return self.revised(logits, score, rows)

    def revised(self, logits: NDArray, score: NDArray, rows: Rows) -> NDArray:
        logits = logits.copy()
        logits[:, self.list_class] += (
            self.slope * score + self.intercept - _odds(logits, self.list_class)
        )
        if self.shift is not None:
            logits[:, self.list_class] += self.shift(rows.features)
        return logits


class ListScores(NamedTuple):
    fitted: CrossFit  # on all the sample's rows
    scored: ScoredList  # the main list, among the unlabeled rows
    used: NDArray  # a mask of those
    sign: int  # 1 if that list is of positives, and −1 if of negatives
    listing: Listing | None = None  # if the list is biased; `scored` then allows for that


class ListFit(NamedTuple):
    soft: SoftLabels
    evidence: ShareEvidence  # with what the list says of its share
    scores: ListScores


def is_long_enough(sample: Sample) -> bool:
    """Whether every fold holds rows of one list, and unlabeled ones to tell them from."""
    is_unlabeled = sample.uniform & (sample.list_label == 0) & (sample.weight > 0)
    spans = (len(np.unique(sample.fold[rows])) for rows in (_main_list(sample), is_unlabeled))
    return min(spans) == sample.n_folds


def score_lists(
    sample: Sample,
    X: Any,
    seed: int,
    estimator: Any = None,
    earlier: NDArray | None = None,
    earlier_odds: float = 1.0,
    emphasis: NDArray | float = 1.0,
) -> ListScores:
    """Blend models that tell the listed rows from the rest.

    `emphasis` multiplies the weights that they learn with. `cross_fit` explains the rest.
    """
    weight = sample.rows.own_weight * (sample.uniform | (sample.list_label != 0))
    weight /= weight[weight > 0].mean()
    # In an order of their own, so that the order of the table can't change what members draw.
    order, random = np.argsort(sample.group, kind="stable"), np.random.RandomState(seed)
    seen = X[order], Lists(sample.list_label, weight * emphasis).take(order), sample.fold[order]
    earlier = None if earlier is None else earlier[order]
    blend, kept, *scores = cross_fit(*seen, random, estimator, earlier, earlier_odds)
    fitted = CrossFit(blend, kept, *(each[..., np.argsort(order)] for each in scores))

    # A list of negatives is one of positives, with the score and the share turned round.
    known = _main_list(sample)
    sign, used = int(sample.list_label[known][0]), known | (sample.uniform & (weight > 0))
    score, share = sign * fitted.out_of_fold[used], sample.mean(known)
    scored = ScoredList(score, known[used], weight[used], share, sample.group[used])
    return ListScores(fitted, scored, used, sign)


def learn_from_lists(
    soft: SoftLabels, sample: Sample, evidence: ShareEvidence, seed: int
) -> ListFit:
    progress.begin("Learning from the known rows")
    rows, code = sample.rows, sample.list_class
    assert code is not None
    earlier = _odds(soft.logits, code) if soft.labeller.stages else None
    odds = _earlier_odds(sample.list_label, soft.shares(sample)[code])
    score = partial(score_lists, sample, sample.features.joined(), seed, None, earlier, odds)
    is_biased = sample.target.listed_by and rows.listed[_main_list(sample)].all()
    scores = _allowing_for_bias(score, Listing.blank(sample)) if is_biased else score()
    fitted, scored, _, sign, listing = scores

    is_alone = earlier is None and not evidence.is_stated
    bound = scored.share(not is_alone or scored.beats_chance())
    if listing is not None:
        bound = listing.widened(bound)
    if is_alone or (rows.listed | rows.negative)[_main_list(sample)].all():  # unlike answers
        by_list = bound if sign > 0 else Share(1 - bound.value, 1 - bound.high, 1 - bound.low)
        evidence = evidence._replace(by_list=by_list)
    share = float(estimate_shares(evidence, soft.logits, sample).value[code])
    as_sharp = None if earlier is None else earlier.std() / (fitted.out_of_fold.std() or 1)
    of_scored = (share if sign > 0 else 1 - share) / (listing.scale if listing else 1)
    slope, intercept = scored.curve(of_scored, as_sharp)

    stage = ListStage(code, fitted.blend, fitted.earlier_weight, slope, sign * intercept)
    if listing is not None:
        propensity, usual = listing.at_share(share), scored.listed_logit(of_scored)
        stage = replace(stage, shift=SegmentShift(propensity, slope * listing.offsets, usual))
        soft = replace(soft, labeller=replace(soft.labeller, propensity=propensity))
    logits = stage.revised(soft.logits, fitted.by_fold.mean(axis=0), rows)
    by_fold = [stage.revised(soft.logits, each, rows) for each in fitted.by_fold]
    return ListFit(soft.then(stage, logits, by_fold), evidence, scores)


def _allowing_for_bias(score: Callable[[NDArray], ListScores], listing: Listing) -> ListScores:
    # The first score learns the bias with the class. The second is spared most of it.
    for _ in range(2):
        scores = score(listing.training_weights())
        listing = listing.fitted(scores.fitted.out_of_fold)
    return scores._replace(scored=listing.scored(scores.fitted.out_of_fold), listing=listing)


def _earlier_odds(list_label: NDArray, share: float) -> float:
    """The unlabeled rows are much like a list of their commonest class, which so teaches little."""
    rows = (list_label > 0).sum() * (1 - share) ** 2 + (list_label < 0).sum() * share**2
    return 1 + constants.EARLIER_ROWS / max(rows, 1e-3)


def _main_list(sample: Sample) -> NDArray:
    """The rows that set the scale: the first of these that spans the folds."""
    rows, list_label = sample.rows, sample.list_label
    choices = [
        rows.listed & (list_label > 0),
        rows.negative & (list_label < 0),
        list_label > 0,
        list_label < 0,
    ]
    return max(choices, key=lambda each: len(np.unique(sample.fold[each])))


def _odds(logits: NDArray, list_class: int) -> NDArray:
    return logits[:, list_class] - logsumexp(np.delete(logits, list_class, axis=1), axis=1)
